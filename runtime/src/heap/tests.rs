//! The allocator and collector against a model, with no scheduler.

use std::collections::{HashMap, HashSet};

use super::classes::{CLASSES, PAGE, slot_size, span_pages, usable_size};
use super::finalizers::Call;
use super::mark::{Marker, Pool};
use super::*;

struct Fixture {
    heap: Heap,
    caches: CachesBox,
}

impl Fixture {
    fn new(debug: &str) -> Fixture {
        let heap = Heap::new(|name| (name == "GODEBUG").then(|| debug.to_owned()));
        Fixture { heap, caches: Caches::new() }
    }

    fn allocate(&self, layout: &Layout) -> usize {
        // SAFETY: the test is the only P.
        unsafe { (*self.caches.as_ptr()).allocate(&self.heap, layout, 0).unwrap() as usize }
    }

    /// Returns how many objects survive.
    fn collect(&self, roots: &[usize], threads: usize) -> usize {
        let mut history = self.heap.history();
        let mark = |index: &_| {
            let pool = Pool::default();
            std::thread::scope(|scope| {
                for thread in 0..threads {
                    let mut marker = Marker::new(index, (threads > 1).then_some(&pool));
                    scope.spawn(move || {
                        roots.iter().filter(|_| thread == 0).for_each(|&root| marker.root(root));
                        marker.finish();
                    });
                }
            });
            0
        };
        // SAFETY: the test is the only P.
        unsafe {
            (*self.caches.as_ptr()).flush();
            self.heap.mark_and_sweep(&mut history, mark);
        }
        history.survived.objects
    }
}

fn words<'a>(object: usize, count: usize) -> &'a mut [usize] {
    // SAFETY: tests pass a live object of at least this size.
    unsafe { std::slice::from_raw_parts_mut(object as *mut usize, count) }
}

#[test]
fn exactly_the_reachable_objects_survive_intact() {
    for (seed, debug, threads) in [(1, "", 1), (2, "", 3), (3, "gcstress=1", 1)] {
        let fixture = Fixture::new(debug);
        let mut layouts = Layouts::default();
        let mut chance = fastrand::Rng::with_seed(seed);
        // Each object's words, and the objects that it keeps alive.
        let mut model: HashMap<usize, (Vec<usize>, Vec<usize>)> = HashMap::new();
        let mut objects: Vec<usize> = Vec::new();
        for _ in 0..8 {
            for _ in 0..600 {
                let period = chance.usize(1..6);
                let pointers: Vec<_> = (0..period).filter(|_| chance.bool()).collect();
                let most = if chance.usize(..60) == 0 { 5000 } else { 20 };
                let size = period * chance.usize(1..most);
                let object = fixture.allocate(layouts.get(size * 8, period * 8, &pointers));
                let contents = words(object, size);
                assert!(contents.iter().all(|&word| word == 0) && !model.contains_key(&object));
                let mut kept = Vec::new();
                contents.fill(seed as usize);
                for word in HashSet::<usize>::from_iter((0..3).map(|_| chance.usize(..size))) {
                    let Some(&target) = chance.choice(&objects) else { continue };
                    contents[word] = target + chance.usize(..model[&target].0.len() * 8);
                    kept.extend(pointers.contains(&(word % period)).then_some(target));
                }
                model.insert(object, (contents.to_vec(), kept));
                objects.push(object);
            }
            let roots = chance.choose_multiple(objects.iter().copied(), 60);
            let mut reached = HashSet::new();
            let mut pending = roots.clone();
            while let Some(object) = pending.pop() {
                pending.extend(model[&object].1.iter().filter(|_| !reached.contains(&object)));
                reached.insert(object);
            }
            assert_eq!(fixture.collect(&roots, threads), reached.len());
            objects.retain(|object| reached.contains(object));
            model.retain(|object, _| reached.contains(object));
            for (&object, (contents, _)) in &model {
                assert_eq!(words(object, contents.len()), contents);
            }
        }
    }
}

#[test]
fn markers_share_a_large_array() {
    let fixture = Fixture::new("");
    let array = fixture.allocate(&Layout::conservative(8 * 50_000));
    words(array, 50_000).fill_with(|| fixture.allocate(&Layout::conservative(16)));
    assert_eq!(fixture.collect(&[array], 4), 50_001);
}

#[test]
fn a_stale_root_does_not_revive_a_free_slot() {
    let fixture = Fixture::new("");
    let [kept, dropped] = [(); 2].map(|()| fixture.allocate(&Layout::bytes(16)));
    assert_eq!(fixture.collect(&[kept, dropped + 16], 1), 1);
    assert_eq!(fixture.collect(&[kept, dropped], 1), 1);
}

#[test]
fn a_finalizer_runs_before_those_of_what_its_object_holds() {
    let fixture = Fixture::new("");
    let [inner, outer] = [(); 2].map(|()| fixture.allocate(&Layout::conservative(8)));
    words(outer, 1)[0] = inner;
    for object in [inner, outer] {
        fixture.heap.finalizers().set(Call { funcval: 1, object });
    }
    for (survivors, due) in [(2, vec![outer]), (1, vec![inner]), (0, vec![])] {
        assert_eq!(fixture.collect(&[], 1), survivors);
        let calls = std::iter::from_fn(|| fixture.heap.finalizers().next_call());
        assert_eq!(calls.map(|call| call.object).collect::<Vec<_>>(), due);
    }
}

#[test]
fn unused_memory_goes_back_to_the_system() {
    let fixture = Fixture::new("");
    for _ in 0..4 {
        fixture.allocate(&Layout::bytes(100 << 20));
    }
    // Each returns an eighth.
    for _ in 0..30 {
        fixture.collect(&[], 1);
    }
    assert!(fixture.heap.pages().idle * PAGE < 16 << 20);
    let again = fixture.allocate(&Layout::bytes(200 << 20));
    assert_eq!(fixture.collect(&[again], 1), 1);
}

#[test]
fn every_byte_of_a_span_finds_its_slot() {
    for class in 0..CLASSES {
        let span = Span::new(0, span_pages(class), &Layout::bytes(slot_size(class)));
        assert_eq!(span.pages(), span_pages(class));
        for slot in 0..span.slots() {
            assert_eq!(span.slot_at(span.address_of(slot)), Some(slot));
            assert_eq!(span.slot_at(span.address_of(slot + 1) - 1), Some(slot));
        }
    }
}

#[test]
fn capacities_leave_room_for_gos_header() {
    let sizes = [(33, false), (1024, false), (512, true), (1024, true), (32761, true)];
    assert_eq!(sizes.map(|(size, has)| usable_size(size, has)), [48, 1024, 512, 1144, 32768]);
}

#[test]
fn equal_patterns_share_caches() {
    let mut layouts = Layouts::default();
    let array = layouts.get(48, 24, &[1]).inline().unwrap();
    assert_eq!(layouts.get(48, 48, &[1, 4]).inline(), Some(array));
    assert_ne!(layouts.get(48, 48, &[1, 5]).inline(), Some(array));
    assert_eq!(layouts.at_offset(array.0).inline(), Some(array));
}

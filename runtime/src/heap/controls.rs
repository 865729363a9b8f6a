//! The natives behind `runtime/memory.gol` and package `runtime/debug`.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{SystemTime, UNIX_EPOCH};

use super::classes::{PAGE, slot_size};
use super::collect::REMEMBERED_PAUSES;
use super::finalizers::Call;
use super::span::Span;
use crate::abi::ZERO_BASE;
use crate::natives;
use crate::panic::Panic;
use crate::scheduler::{Goroutine, Switch, World};
use crate::types::{Kind, Tab};
use crate::value::{BorrowedMut, Interface, Pointer};

/// How long `runtime.GC` sleeps between looks at the finalizers, in nanoseconds.
const NAP: i64 = 100_000;

natives! {
    /// `runtime.GC`, or with `release` `debug.FreeOSMemory`.
    [stops_world]
    fn collect(g: &Goroutine, release: bool) {
        let heap = g.heap();
        g.stop_the_world(|world| {
            heap.run_collection(world, false);
            heap.history().forced += 1;
            // In a seeded run, only a collection that the program asks for may start finalizers.
            if let Some(simulation) = g.instance().simulation() {
                simulation.collections.update(|count| count + 1);
                heap.start_finalizers(world);
            }
            if release {
                heap.release_idle_pages();
                world.release_goroutines(true);
            }
        });
    }

    [bounded]
    fn forcedCollections(g: &Goroutine) -> u32 {
        g.heap().history().forced
    }

    [bounded]
    fn hasFinalizerRunner(g: &Goroutine) -> bool {
        g.heap().finalizers().has_runner()
    }

    [bounded]
    fn nap(g: &Goroutine) -> Switch {
        // A bubble's clock must not move for this.
        if g.bubble().is_some() { g.gosched() } else { g.sleep(NAP) }
    }

    [bounded]
    fn gcPercent(g: &Goroutine) -> i64 {
        g.heap().pacer.percent.load(Relaxed)
    }

    [bounded]
    fn liveBytes(g: &Goroutine) -> usize {
        g.heap().history().survived.bytes
    }

    [bounded]
    fn setGCPercent(g: &Goroutine, percent: i64) -> i64 {
        adjust(g, &g.heap().pacer.percent, percent.max(-1))
    }

    [bounded]
    fn setMemoryLimit(g: &Goroutine, limit: i64) -> i64 {
        let setting = &g.heap().pacer.limit;
        if limit < 0 { setting.load(Relaxed) } else { adjust(g, setting, limit) }
    }

    [stops_world]
    fn readMemStats(g: &Goroutine, stats: BorrowedMut) {
        // SAFETY: the argument is a `*runtime.MemStats`, which has these fields.
        g.stop_the_world(|world| unsafe { stats.0.cast::<MemStats>().write(MemStats::of(g, world)) });
    }

    /// Checks `SetFinalizer`'s arguments. Returns the first word of the interface that the finalizer
    /// takes, if it takes one, how many results it has, and the size of the largest.
    [bounded]
    fn checkFinalizer(
        g: &Goroutine,
        object: Interface,
        finalizer: Interface,
    ) -> Result<(Option<Tab>, usize, usize), Panic> {
        let fatal = |problem| Err(Panic::Fatal(format!("runtime.SetFinalizer: {problem}")));
        let Some(ty) = object.ty() else { return fatal("first argument is nil".into()) };
        if ty.kind != Kind::Pointer {
            return fatal(format!("first argument is {}, not pointer", ty.name));
        }
        if object.data() == 0 {
            return fatal("pointer not in allocated block".into());
        }

        let Some(function) = finalizer.ty() else { return Ok((None, 0, 0)) };
        let Some((parameters, results)) = function.signature() else {
            return fatal(format!("second argument is {}, not a function", function.name));
        };

        let tab = match *parameters {
            [to] if to.kind == Kind::Interface => g.itab(ty, to).ok().map(Some),
            [to] if to.kind == Kind::Pointer => (to.elem() == ty.elem()).then_some(None),
            _ => None,
        };
        match tab {
            Some(tab) => Ok((tab, results.len(), results.iter().map(|result| result.size).max().unwrap_or(0))),
            None => fatal(format!("cannot pass {} to finalizer {}", ty.name, function.name)),
        }
    }

    [bounded]
    fn setFinalizer(g: &Goroutine, object: Pointer, finalizer: Pointer) -> Result<(), Panic> {
        let mut finalizers = g.heap().finalizers();
        let call = Call { funcval: finalizer.0 as usize, object: object.0 as usize };
        // Neither a package-level variable nor an object without a size ever dies.
        if call.funcval == 0 || call.object == ZERO_BASE || g.instance().global_at(call.object).is_some() {
            finalizers.unset(call.object);
        } else if !finalizers.set(call) {
            return Err(Panic::Fatal("runtime.SetFinalizer: finalizer already set".into()));
        }
        Ok(())
    }

    [bounded]
    fn addCleanup(g: &Goroutine, object: Pointer, cleanup: Pointer) -> u64 {
        let call = Call { funcval: cleanup.0 as usize, object: object.0 as usize };
        g.heap().finalizers().add_cleanup(call)
    }

    [bounded]
    fn stopCleanup(g: &Goroutine, number: u64) {
        g.heap().finalizers().stop_cleanup(number);
    }

    [bounded]
    fn nextFinalizer(g: &Goroutine) -> (Pointer, Pointer) {
        let (funcval, object) = g.heap().finalizers().next_call().map_or((0, 0), |call| (call.funcval, call.object));
        if g.witness.is_present() {
            g.begin_finalizer(object == 0);
        }
        (Pointer(funcval as *mut u8), Pointer(object as *mut u8))
    }
}

/// Changes one of the pacer's settings, and returns what it was.
fn adjust(g: &Goroutine, setting: &AtomicI64, value: i64) -> i64 {
    let heap = g.heap();
    let history = heap.history();
    let before = setting.swap(value, Relaxed);
    heap.pacer.set_goal(history.basis);
    g.collect_if_due();
    before
}

/// `runtime.MemStats`.
#[repr(C)]
struct MemStats {
    alloc: usize,
    total_alloc: usize,
    sys: usize,
    lookups: usize,
    mallocs: usize,
    frees: usize,
    heap_alloc: usize,
    heap_sys: usize,
    heap_idle: usize,
    heap_inuse: usize,
    heap_released: usize,
    heap_objects: usize,
    stack_inuse: usize,
    stack_sys: usize,
    span_inuse: usize,
    span_sys: usize,
    unmeasured_sys: [usize; 5],
    next_gc: usize,
    last_gc: u64,
    pause_total_ns: u64,
    pause_ns: [u64; REMEMBERED_PAUSES],
    pause_end: [u64; REMEMBERED_PAUSES],
    num_gc: u32,
    num_forced_gc: u32,
    gc_cpu_fraction: f64,
    enable_gc: bool,
    debug_gc: bool,
    by_size: [SizeStats; 61],
}

#[repr(C)]
#[derive(Default)]
struct SizeStats {
    size: u32,
    mallocs: usize,
    frees: usize,
}

crate::twins! {
    MemStats is "runtime.MemStats" {
        alloc, total_alloc, sys, lookups, mallocs, frees, heap_alloc, heap_sys, heap_idle,
        heap_inuse, heap_released, heap_objects, stack_inuse, stack_sys, span_inuse, span_sys,
        unmeasured_sys, next_gc, last_gc, pause_total_ns, pause_ns, pause_end, num_gc, num_forced_gc,
        gc_cpu_fraction, enable_gc, debug_gc, by_size,
    }
}

impl MemStats {
    fn of(g: &Goroutine, world: &mut World) -> MemStats {
        let history = g.heap().history();
        let pages = g.heap().pages();

        let mut total = history.allocated;
        let mut present = history.survived;
        let mut total_by_class = history.allocated_by_class;
        let mut present_by_class = history.survived_by_class;
        for caches in world.caches() {
            total += caches.allocated();
            present += caches.allocated();
            total_by_class += caches.allocated_by_class();
            present_by_class += caches.allocated_by_class();
        }
        let size_stats = |class: usize| SizeStats {
            size: slot_size(class) as u32,
            mallocs: total_by_class.0[class],
            frees: total_by_class.0[class] - present_by_class.0[class],
        };

        // Adding up every stack would take as long as a collection.
        let stacks = history.basis.stacks.max(g.instance().scheduler.goroutine_bytes());

        let unix = |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap_or_default();
        let pause = |index: usize| history.pauses.get(index).copied();
        let pause_end =
            std::array::from_fn(|n| pause(n).map_or(0, |p| unix(p.1).as_nanos() as u64));

        let inuse = pages.used * PAGE;
        let resident = pages.resident() * PAGE;
        let heap_sys = resident.max(pages.peak * PAGE);
        let span_sys = heap_sys / PAGE * size_of::<Span>();
        MemStats {
            alloc: present.bytes,
            total_alloc: total.bytes,
            sys: heap_sys + stacks + span_sys,
            lookups: 0,
            mallocs: total.objects,
            frees: total.objects - present.objects,
            heap_alloc: present.bytes,
            heap_sys,
            heap_idle: heap_sys - inuse,
            heap_inuse: inuse,
            heap_released: heap_sys - resident,
            heap_objects: present.objects,
            stack_inuse: stacks,
            stack_sys: stacks,
            span_inuse: pages.used * size_of::<Span>(),
            span_sys,
            unmeasured_sys: [0; 5],
            next_gc: g.heap().pacer.goal.load(Relaxed),
            last_gc: pause_end.into_iter().max().unwrap_or(0),
            pause_total_ns: history.paused.as_nanos() as u64,
            pause_ns: std::array::from_fn(|n| pause(n).map_or(0, |p| p.0.as_nanos() as u64)),
            pause_end,
            num_gc: history.basis.collections as u32,
            num_forced_gc: history.forced,
            gc_cpu_fraction: history.paused.as_secs_f64() / g.heap().born.elapsed().as_secs_f64(),
            enable_gc: true,
            debug_gc: false,
            // Go's first class is that of no size.
            by_size: std::array::from_fn(|index| {
                index.checked_sub(1).map(size_stats).unwrap_or_default()
            }),
        }
    }
}

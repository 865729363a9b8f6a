//! Finds the words of a stopped goroutine that it can still read.
//!
//! A word that it cannot must keep nothing alive, since one old pointer to a linked queue holds all that
//! was ever added. So the frames are walked from the newest, each with its [`FrameMap`]:
//!
//! - A **register** is where the newest frame that saved it put it, or else in the goroutine's context.
//!   It counts only if the frame being looked at will read it.
//! - An **object** in a frame counts only if a word that counts points at it. Escape analysis lets no
//!   pointer lead from the heap to a frame, or from a frame to a newer one, so one walk finds them all.
//!
//! The maps do not say which words are pointers and which integers. The marker checks each.

use std::iter;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{FrameMap, FrameShape, Place, Stack};
use crate::Program;
use crate::arch::decode::{CLOBBERED, PRESERVED, REGISTERS};
use crate::arch::{Context, FrameRecord, Registers};

/// What replaces a dead word under `GODEBUG=gcstress=1`, so that a wrong map shows at once.
const POISON: usize = 0xdead_dead_dead_dead;

/// A goroutine that is not in generated code.
pub(crate) struct Stopped<'a> {
    pub stack: &'a Stack,
    pub context: *mut Context,
    /// Null unless it was interrupted.
    pub registers: *mut Registers,
}

/// One thread's scanner, for one collection.
pub struct Scanner<'a> {
    program: &'a dyn Program,
    code: Range<usize>,
    /// By return address. The program has them too, but behind its lock.
    maps: FxHashMap<usize, Arc<FrameMap>>,
    walk: Walk,
}

/// What a walk over one stack has learnt so far.
struct Walk {
    poisons: bool,
    pins_all: bool,
    /// The segments in use, newest first.
    segments: Vec<Range<usize>>,
    /// Live pointers into frames that are still to come, each after its segment's index. The last is
    /// the nearest.
    pending: Vec<(usize, usize)>,
    /// Where the current frame's value of each register is, if it has one.
    registers: [*mut usize; REGISTERS],
    /// Whether each object of the current frame is live.
    reached: Vec<bool>,
}

impl<'a> Scanner<'a> {
    pub fn new(program: &'a dyn Program, poisons: bool) -> Scanner<'a> {
        let walk = Walk {
            poisons,
            pins_all: program.may_hide_frame_objects(),
            segments: Vec::new(),
            pending: Vec::new(),
            registers: [std::ptr::null_mut(); REGISTERS],
            reached: Vec::new(),
        };
        Scanner { program, code: program.code(), maps: FxHashMap::default(), walk }
    }

    /// Shows `mark` the live words that lead out of the stack. `roots` are those that the runtime holds
    /// for the goroutine, and may lead into it.
    ///
    /// # Safety
    /// The goroutine stays stopped, and no other thread touches its stack or registers.
    pub(crate) unsafe fn scan(
        &mut self,
        stopped: Stopped,
        roots: impl Iterator<Item = usize>,
        mark: &mut impl FnMut(usize),
    ) {
        let walk = &mut self.walk;
        walk.begin(&stopped);
        roots.for_each(|word| walk.follow(word, mark));

        // SAFETY: a stopped goroutine has a context, and every frame and stub keeps the chain.
        let newest = unsafe { &(*stopped.context).frame };
        // SAFETY: every frame and stub keeps the chain, so each link is null or a record on this stack.
        let records = iter::successors(Some(newest), |record| unsafe { record.caller.as_ref() });
        if !self.code.contains(&newest.return_address) {
            // It is about to call its first function, whose funcval is in some register.
            for place in walk.registers.into_iter().filter(|place| !place.is_null()) {
                // SAFETY: it is in the context, or among the saved registers.
                walk.follow(unsafe { *place }, mark);
            }
        }

        for record in records.filter(|record| self.code.contains(&record.return_address)) {
            let pc = record.return_address;
            let map = self.maps.entry(pc).or_insert_with(|| self.program.frame_map(pc));
            // SAFETY: the record's caller is the frame of the function that stopped at `pc`.
            unsafe { walk.frame(record.caller, map, std::ptr::eq(record, newest), mark) };
        }
    }
}

impl Walk {
    fn begin(&mut self, stopped: &Stopped) {
        self.segments.clear();
        self.segments.extend(stopped.stack.segments());
        self.pending.clear();

        // Both structs begin with their registers, in these orders.
        self.registers.fill(std::ptr::null_mut());
        for (index, register) in PRESERVED.into_iter().enumerate() {
            self.registers[register.index()] = stopped.context.cast::<usize>().wrapping_add(index);
        }
        if !stopped.registers.is_null() {
            for (index, register) in CLOBBERED.into_iter().enumerate() {
                let first = stopped.registers.cast::<usize>();
                self.registers[register.index()] = first.wrapping_add(index);
            }
        }
    }

    /// Passes a live word to the marker, or keeps it for the frame that it points into.
    #[inline]
    fn follow(&mut self, word: usize, mark: &mut impl FnMut(usize)) {
        let Some(key) = self.locate(word) else { return mark(word) };
        if let Err(index) = self.pending.binary_search_by(|other| key.cmp(other)) {
            self.pending.insert(index, key);
        }
    }

    /// For an address in the stack, a key that rises from the newest frame to the oldest.
    #[inline]
    fn locate(&self, address: usize) -> Option<(usize, usize)> {
        let index = self.segments.iter().position(|segment| segment.contains(&address))?;
        Some((index, address))
    }

    /// # Safety
    /// `map` describes the frame below `record`, and the newer frames have been walked.
    unsafe fn frame(
        &mut self,
        record: *const FrameRecord,
        map: &FrameMap,
        is_newest: bool,
        mark: &mut impl FnMut(usize),
    ) {
        let bottom = record as usize - map.shape.size as usize;
        // Only the newest call can have a callee that has not begun.
        let arguments = if is_newest { &map.arguments[..] } else { &[] };
        for &place in map.pointers.iter().chain(arguments) {
            // SAFETY: the map's places are in the frame, or where `registers` says.
            if let Some(&word) = unsafe { self.address(bottom, place).as_ref() } {
                self.follow(word, mark);
            }
        }
        if !map.shape.objects.is_empty() || !self.pending.is_empty() {
            // SAFETY: the shape is this frame's.
            unsafe { self.objects(bottom, &map.shape, mark) };
        }
        if self.poisons {
            // SAFETY: the map is this frame's, and its objects have been marked.
            unsafe { self.poison(bottom, map, arguments) };
        }

        // The caller's values are where this frame saved them, or have been clobbered.
        for &(register, offset) in &map.shape.saved {
            self.registers[register.index()] = self.address(bottom, Place::Word(offset));
        }
        if is_newest {
            for register in CLOBBERED {
                self.registers[register.index()] = std::ptr::null_mut();
            }
        }
    }

    /// Null for a register that has been clobbered.
    #[inline]
    fn address(&self, bottom: usize, place: Place) -> *mut usize {
        match place {
            Place::Register(register) => self.registers[register.index()],
            Place::Word(offset) => (bottom + offset as usize) as *mut usize,
        }
    }

    /// Follows the pointers in the frame's live objects, which may lead to more of them.
    ///
    /// # Safety
    /// A frame of this shape starts at `bottom`.
    unsafe fn objects(&mut self, bottom: usize, shape: &FrameShape, mark: &mut impl FnMut(usize)) {
        self.reached.clear();
        self.reached.resize(shape.objects.len(), false);
        let pins_all = self.pins_all;
        for object in shape.objects.iter().filter(|object| object.is_pinned || pins_all) {
            self.follow(bottom + object.offset as usize, mark);
        }

        let top = self.locate(bottom + shape.size as usize).expect("a frame is in its stack");
        while let Some((_, address)) = self.pending.pop_if(|nearest| *nearest < top) {
            let Some(index) = shape.object_at(address.wrapping_sub(bottom)) else { continue };
            if std::mem::replace(&mut self.reached[index], true) {
                continue;
            }
            for offset in shape.objects[index].pointer_offsets() {
                // SAFETY: the object lies in the frame.
                self.follow(unsafe { *self.address(bottom, Place::Word(offset)) }, mark);
            }
        }
    }

    /// Overwrites what has been judged dead.
    ///
    /// # Safety
    /// `map` describes the frame at `bottom`, whose objects `reached` tells of.
    #[cold]
    unsafe fn poison(&self, bottom: usize, map: &FrameMap, arguments: &[Place]) {
        let shape = &map.shape;
        // A register that the function has not saved holds a caller's value.
        let saved = shape.saved.iter().map(|&(register, _)| register);
        let scratch = CLOBBERED.into_iter().filter(|_| map.preserves_all);
        let unreached = shape.objects.iter().zip(&self.reached).filter(|&(_, &reached)| !reached);
        let words = unreached.flat_map(|(object, _)| object.pointer_offsets());
        let words = words.chain(shape.spills.clone().step_by(8));

        for place in saved.chain(scratch).map(Place::Register).chain(words.map(Place::Word)) {
            let is_read = [&map.pointers[..], &map.bits, arguments]
                .iter()
                .any(|places| places.contains(&place));
            // SAFETY: the place is in the frame, or where `registers` says, and nothing else uses it.
            if !is_read && let Some(word) = unsafe { self.address(bottom, place).as_mut() } {
                *word = POISON;
            }
        }
    }
}

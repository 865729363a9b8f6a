//! The calls that led to an access, as a number that fits in its record.
//!
//! To walk the frames at every access would be slow, and so would a log of calls and returns. Instead
//! each call site has a random constant, and generated code keeps the sum of those of the calls in
//! progress: its *context*. The frames are walked only when a context and an instruction are first seen
//! together. This is Bond and McKinley's probabilistic calling context (2007), with a sum for the hash.
//!
//! A sum forgets the order of its terms, so a recursion has few contexts where it has exponentially many
//! stacks. The price is that a report may show recursive calls in another order than they were made.

use std::iter;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::shadow::STACK_BITS;
use crate::program::ProgramId;
use crate::scheduler::Goroutine;
use crate::{Program, traceback};

/// Spreads a key over the word.
pub const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
pub const CACHE_BITS: u32 = 16;
const NUMBERS: usize = 1 << STACK_BITS;
/// How many of a stack's newest frames are kept.
const DEPTH: usize = 48;
/// Once so many are, a new stack is only its newest frame.
const FULL_STACKS: usize = NUMBERS - NUMBERS / 8;

/// Those of one program, whichever of its instances met them.
pub struct Stacks {
    program: ProgramId,
    /// Each entry is a hash with a stack's number for its low bits, at the index that its high bits give.
    /// Its Release pairs with the loads here and in the stubs, which then see the first record under that stack.
    cache: Box<[AtomicU64]>,
    table: Mutex<Table>,
}

/// A stack's return addresses, newest first, as offsets in the program's code.
type Offsets = Arc<[u32]>;

#[derive(Default)]
struct Table {
    /// By number, less one. Zero is the stack that is not known.
    stacks: Vec<Offsets>,
    numbers: FxHashMap<Offsets, u32>,
    by_hash: FxHashMap<u64, u32>,
}

impl Stacks {
    /// The runs of a search share one, and so seldom walk a stack.
    pub fn of(program: &dyn Program) -> Arc<Stacks> {
        static LATEST: Mutex<Option<Arc<Stacks>>> = Mutex::new(None);
        let mut latest = LATEST.lock().unwrap();
        latest.take_if(|stacks| stacks.program != program.id());
        let new = || {
            // SAFETY: zero bytes are an atomic zero.
            let cache = unsafe { Box::new_zeroed_slice(1 << CACHE_BITS).assume_init() };
            Arc::new(Stacks { program: program.id(), cache, table: Mutex::default() })
        };
        latest.get_or_insert_with(new).clone()
    }

    pub fn cache(&self) -> *const AtomicU64 {
        self.cache.as_ptr()
    }

    /// Calls `work` with the number of the stack of a goroutine which is in a call from just before `pc`.
    ///
    /// A new one enters the cache only after that. Goroutines that have waited for one function to be
    /// compiled run it in step, and the stubs, which need the cache, could overlook each other's records.
    #[inline(always)]
    pub fn with_number<T>(&self, g: &Goroutine, pc: usize, work: impl FnOnce(u32) -> T) -> T {
        let hash = g.witness.context.get().wrapping_add(pc as u64).wrapping_mul(MULTIPLIER);
        let entry = &self.cache[(hash >> (64 - CACHE_BITS)) as usize];
        let cached = entry.load(Acquire);
        let is_cached = (cached ^ hash) >> STACK_BITS == 0;
        let number = match is_cached {
            true => (cached % NUMBERS as u64) as u32,
            false => self.table.lock().unwrap().number(g, pc, hash),
        };

        let result = work(number);
        if !is_cached {
            entry.store(hash >> STACK_BITS << STACK_BITS | u64::from(number), Release);
        }
        result
    }

    /// Its return addresses, newest first.
    pub fn addresses(&self, number: u32, program: &dyn Program) -> Vec<usize> {
        let table = self.table.lock().unwrap();
        let offsets = number.checked_sub(1).map_or(&[][..], |index| &table.stacks[index as usize]);
        offsets.iter().map(|&offset| program.code().start + offset as usize).collect()
    }
}

impl Table {
    #[cold]
    fn number(&mut self, g: &Goroutine, pc: usize, hash: u64) -> u32 {
        if let Some(&known) = self.by_hash.get(&hash) {
            return known;
        }

        // A native's caller has a frame record, but a stub's has none.
        let is_recorded = g.context().frame.return_address == pc;
        let callers = traceback::return_addresses(g).skip(is_recorded.into());
        let depth = if self.stacks.len() < FULL_STACKS { DEPTH } else { 1 };
        let code = g.program().code();
        let addresses = iter::once(pc).filter(|pc| code.contains(pc)).chain(callers).take(depth);
        let offsets: Offsets = addresses.map(|pc| (pc - code.start) as u32).collect();

        let number = match self.numbers.get(&offsets) {
            Some(&known) => known,
            None if self.stacks.len() + 1 == NUMBERS => 0,
            None => {
                self.stacks.push(offsets.clone());
                *self.numbers.entry(offsets).or_insert(self.stacks.len() as u32)
            }
        };
        // A deep recursion has a context for each level.
        if self.by_hash.len() == NUMBERS {
            self.by_hash.clear();
        }
        self.by_hash.insert(hash, number);
        number
    }
}

//! The GMP scheduler.

mod world;

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::Program;
use crate::abi::Defer;
use crate::heap::{Caches, Heap};
use crate::panic::Panic;

pub use world::World;

#[repr(C)]
pub struct Goroutine {
    pub(crate) guard: AtomicUsize,
    pub(crate) preempt: AtomicBool,
    pub(crate) solo: Cell<bool>,
    pub(crate) caches: Cell<*mut Caches>,
    pub(crate) globals: *mut u8,
    pub(crate) defer: Cell<*mut Defer>,
    pub(crate) result: Cell<[usize; 2]>,
}

/// The goroutine that an `mcall` resumes. At most two words.
#[repr(C)]
pub struct Switch(usize);

impl Goroutine {
    pub fn program(&self) -> &dyn Program {
        unimplemented!()
    }

    pub fn heap(&self) -> &Heap {
        unimplemented!()
    }

    /// Makes the goroutine panic when it leaves the native that it is in.
    pub fn raise(&self, _panic: Panic) {
        unimplemented!()
    }

    /// Runs a system call that may block, letting `sysmon` hand the P to another M meanwhile.
    /// The collector may run: `call` touches only memory that the native's arguments keep alive.
    pub fn blocking<T>(&self, _call: impl FnOnce() -> T) -> T {
        unimplemented!()
    }

    /// Chance, through the seam.
    pub fn random(&self) -> u64 {
        unimplemented!()
    }

    /// The instance's one `T`, made on first use: library state such as the environment.
    pub fn state<T: Default + Send + Sync + 'static>(&self) -> &T {
        unimplemented!()
    }
}

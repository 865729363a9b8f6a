//! Stopping the world, and what the collector may ask of it meanwhile.

use crate::heap::Caches;
use crate::instance::Instance;
use crate::scheduler::Goroutine;

/// Proof that no other M runs Go code or touches the heap.
pub struct World<'a> {
    pub instance: &'a Instance,
}

impl World<'_> {
    /// Every P's allocation caches.
    pub fn caches(&mut self) -> impl Iterator<Item = &mut Caches> {
        std::iter::empty()
    }

    /// How many parts the scheduler's roots come in.
    pub fn root_jobs(&self) -> usize {
        unimplemented!()
    }

    /// Shows `visit` every word that may be a pointer in one part. Any thread may take any part.
    pub fn scan_roots(&self, _job: usize, _visit: impl FnMut(&[usize])) {
        unimplemented!()
    }

    /// The most threads that [`World::parallel`] uses.
    pub fn workers(&self) -> usize {
        unimplemented!()
    }

    /// Runs `work(0)` here, and `work(n)` on each other thread that joins before that returns.
    pub fn parallel(&self, _work: &(dyn Fn(usize) + Sync)) {
        unimplemented!()
    }

    /// Starts a goroutine on a `func()` of package runtime.
    pub fn spawn(&self, _function: &str) {
        unimplemented!()
    }
}

impl Goroutine {
    /// Has `Heap::collect` called at the next poll, prologue or switch.
    pub fn request_collection(&self) {
        unimplemented!()
    }

    /// Runs `action` with the world stopped. The native's arguments stay alive.
    pub fn stop_the_world<T>(&self, _action: impl FnOnce(&mut World) -> T) -> T {
        unimplemented!()
    }

    /// Ends the program with "fatal error: " and this. The native's frames are abandoned, so hold no lock.
    pub fn fatal(&self, _message: &str) -> ! {
        unimplemented!()
    }

    pub fn instance(&self) -> &Instance {
        unimplemented!()
    }

    /// Ends the instance, as `os.Exit` does.
    pub fn exit(&self, _status: i32) -> super::Switch {
        unimplemented!()
    }
}

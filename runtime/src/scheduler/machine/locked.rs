//! `runtime.LockOSThread`: an M that runs one goroutine alone, which runs on no other.
//!
//! The goroutine waits in the ordinary queues. While it does, its M gives up the P and sleeps, and the
//! M that picks it hands over its own P, as after a system call (`startlockedm`).
//!
//! A program locks a thread in order to change it, say by entering another namespace. So no other
//! goroutine may inherit it: it ends if its goroutine ends still locked, and new Ms are started by a
//! *template* thread that was made before the first lock.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

use super::Machine;
use crate::Instance;
use crate::scheduler::{Goroutine, Status, Switch};

#[derive(Clone, Copy)]
pub(super) struct ThreadLock {
    /// Absent once it has ended.
    goroutine: Option<&'static Goroutine>,
    /// How many calls of `UnlockOSThread` it takes.
    depth: usize,
}

/// A request that the template thread start an M.
type StartRequest = (Arc<Instance>, Box<dyn FnOnce(&Instance) + Send>);

/// An instance's state for locked threads.
#[derive(Default)]
pub(super) struct Threads {
    template: OnceLock<Sender<StartRequest>>,
    /// The Ms whose threads have ended. Goroutines may still name them, so they are reused, not freed.
    pub retired: Mutex<Vec<&'static Machine>>,
}

impl Machine {
    /// A seeded run has only one thread, so there it does nothing.
    pub(crate) fn lock_thread(&self, g: &Goroutine) {
        if self.instance.simulation().is_some() {
            return;
        }
        self.instance.state::<Threads>().template.get_or_init(|| start_template(g));

        // Whoever picks the goroutine takes it from a queue that it joins after this.
        self.scheduler().has_locked_threads.store(true, Relaxed);
        let depth = self.lock.get().map_or(0, |lock| lock.depth);
        self.tie(g.handle(), depth + 1);
    }

    pub(crate) fn unlock_thread(&self, g: &Goroutine) {
        match self.lock.get() {
            None => {}
            Some(ThreadLock { depth: 1, .. }) => {
                g.rare().locked_to = None;
                self.lock.set(None);
            }
            Some(lock) => self.tie(g.handle(), lock.depth - 1),
        }
    }

    fn tie(&self, g: &'static Goroutine, depth: usize) {
        g.rare().locked_to = Some(self.sleeper.clone());
        self.lock.set(Some(ThreadLock { goroutine: Some(g), depth }));
    }

    /// A coroutine runs on behalf of the goroutine that switched to it, and so takes over its lock.
    #[inline]
    pub(in crate::scheduler) fn pass_lock(&self, to: &'static Goroutine) {
        #[cold]
        fn pass(m: &Machine, lock: ThreadLock, to: &'static Goroutine) {
            if let Some(from) = lock.goroutine {
                from.rare().locked_to = None;
            }
            m.tie(to, lock.depth);
        }
        if let Some(lock) = self.lock.get() {
            pass(self, lock, to);
        }
    }

    /// Notes that the goroutine that is locked to this M has ended.
    pub(in crate::scheduler) fn orphan(&self) {
        self.lock.update(|lock| lock.map(|lock| ThreadLock { goroutine: None, ..lock }));
    }

    /// Passes the P on, and sleeps until the M's own goroutine can run again.
    #[cold]
    pub(super) fn stoplockedm(&self, lock: ThreadLock) -> Switch {
        self.enable_concurrency();
        let p = self.releasep().expect("it has just run a goroutine");
        self.scheduler().idle.release(p);
        // Even with nothing to run, some M has to watch the timers, or to find the deadlock.
        self.instance.wakep();

        let Some(g) = lock.goroutine else { self.retire() };
        self.wake_up(self.sleep());
        self.safepoint(None);
        g.change_status(Status::Runnable, Status::Running);
        self.execute(g)
    }

    /// The process's first thread cannot end before the program does, so it sleeps until then.
    fn retire(&self) -> ! {
        if self.is_first.get() {
            self.sleep();
        }
        self.leave()
    }
}

impl Instance {
    /// Calls `start` on a thread that the program has not changed.
    pub(super) fn on_unchanged_thread(&self, start: impl FnOnce(&Instance) + Send + 'static) {
        match self.state::<Threads>().template.get() {
            Some(template) => template
                .send((self.share(), Box::new(start)))
                .expect("the template thread lasts as long as its instance"),
            None => start(self),
        }
    }
}

/// The thread has no share of the instance between requests, and so ends when that is dropped.
fn start_template(g: &Goroutine) -> Sender<StartRequest> {
    let (sender, requests) = mpsc::channel::<StartRequest>();
    let serve = move || requests.into_iter().for_each(|(instance, start)| start(&instance));
    match thread::Builder::new().name("gol-template".into()).spawn(serve) {
        Ok(_) => sender,
        Err(error) => g.fatal(&format!("runtime: failed to create new OS thread: {error}")),
    }
}

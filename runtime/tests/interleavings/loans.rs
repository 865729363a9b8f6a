//! While one P runs solo, no other M touches what goroutines share.

#[allow(dead_code)]
#[path = "../../src/scheduler/processor/away.rs"]
mod away;
#[allow(dead_code)]
#[path = "../../src/scheduler/processor/solo.rs"]
pub mod solo;

/// loom treats a SeqCst access as AcqRel, but knows SeqCst fences. So one follows each SeqCst write,
/// as on x86-64.
mod sync {
    pub mod atomic {
        pub use loom::sync::atomic::Ordering;

        fn after_write(order: Ordering) {
            if order == Ordering::SeqCst {
                loom::sync::atomic::fence(order);
            }
        }

        macro_rules! fenced {
            ($($name:ident($ty:ty)),*) => {$(
                #[derive(Default)]
                pub struct $name(loom::sync::atomic::$name);

                impl $name {
                    pub fn load(&self, order: Ordering) -> $ty {
                        self.0.load(order)
                    }

                    pub fn store(&self, value: $ty, order: Ordering) {
                        self.0.store(value, order);
                        after_write(order);
                    }
                }
            )*};
        }

        fenced!(AtomicBool(bool), AtomicUsize(usize), AtomicU64(u64));

        impl AtomicU64 {
            pub fn compare_exchange(
                &self,
                old: u64,
                new: u64,
                success: Ordering,
                failure: Ordering,
            ) -> Result<u64, u64> {
                let result = self.0.compare_exchange(old, new, success, failure);
                if result.is_ok() {
                    after_write(success);
                }
                result
            }
        }
    }
}

use std::sync::Arc;

use away::Away;
use loom::cell::Cell;
use loom::sync::Mutex;
use loom::thread::{self, JoinHandle};
use solo::{Loan, SoloFlag};

use crate::idle::Idle;
use crate::model;

const BORROWER: usize = 0;

/// A busy P and a watcher's, and one more that is idle.
struct Scheduler {
    idle: Idle,
    loan: Loan,
    solo: SoloFlag,
    away: Away,
    lock: Mutex<()>,
    /// loom fails the model if two uses of it are not ordered.
    shared: Cell<u32>,
}

// SAFETY: the model runs one thread at a time, and fails if two uses of a cell are not ordered.
unsafe impl Sync for Scheduler {}

impl Scheduler {
    fn new() -> Arc<Scheduler> {
        let scheduler = Scheduler {
            idle: Idle::new(),
            loan: Loan::default(),
            solo: SoloFlag::default(),
            away: Away::default(),
            lock: Mutex::new(()),
            shared: Cell::new(0),
        };
        scheduler.idle.resize(2);
        scheduler.loan.recall();
        Arc::new(scheduler)
    }

    /// The borrower does `work`, and then runs out of it.
    fn borrower(self: &Arc<Self>, work: fn(&Scheduler)) -> JoinHandle<()> {
        let scheduler = self.clone();
        thread::spawn(move || {
            work(&scheduler);
            scheduler.solo.clear();
        })
    }

    fn touch_after_safepoint(&self) {
        if self.loan.is_with(BORROWER) != self.solo.is_set() {
            self.solo.settle(&self.loan, BORROWER);
        }
        self.touch(self.solo.is_set());
    }

    fn lend(&self) {
        self.idle.if_idle(1, || self.loan.grant(BORROWER));
    }

    fn touch_after_recall(&self) {
        self.loan.recall();
        while self.solo.holds_up_recall(&self.away) {
            thread::yield_now();
        }
        self.touch(false);
    }

    fn touch(&self, solo: bool) {
        let _guard = (!solo).then(|| self.lock.lock().unwrap());
        self.shared.set(self.shared.get() + 1);
    }
}

#[test]
fn the_watcher_lends_recalls_and_lends_again() {
    model(|| {
        let scheduler = Scheduler::new();
        let borrower = scheduler.borrower(|scheduler| {
            scheduler.touch_after_safepoint();
            scheduler.touch_after_safepoint();
        });
        for _ in 0..2 {
            scheduler.lend();
            scheduler.touch_after_recall();
        }
        borrower.join().unwrap();
        assert_eq!(scheduler.shared.get(), 4);
    });
}

#[test]
fn the_borrower_comes_back_from_a_system_call_during_a_recall() {
    model(|| {
        let scheduler = Scheduler::new();
        scheduler.lend();
        let borrower = scheduler.borrower(|scheduler| {
            scheduler.touch_after_safepoint();
            assert!(scheduler.away.end(scheduler.away.begin_syscall()));
            scheduler.touch_after_safepoint();
        });
        scheduler.touch_after_recall();
        scheduler.lend();
        borrower.join().unwrap();
        assert_eq!(scheduler.shared.get(), 3);
    });
}

#[test]
fn an_m_takes_the_idle_p_as_the_watcher_lends() {
    model(|| {
        let scheduler = Scheduler::new();
        let borrower = scheduler.borrower(Scheduler::touch_after_safepoint);
        let watcher = scheduler.clone();
        let watcher = thread::spawn(move || watcher.lend());
        assert!(scheduler.idle.wakep().is_some());
        scheduler.touch_after_recall();
        borrower.join().unwrap();
        watcher.join().unwrap();
        assert_eq!(scheduler.shared.get(), 2);
    });
}

//! Ending a goroutine from outside, wherever it is.
//!
//! It is never destroyed in place, since a run queue or an M in a native may hold it. It is diverted
//! to `goexit`, and woken if it waits, so it ends in the ordinary way before it runs another instruction
//! of the program's.

use std::ptr;

use crate::scheduler::{Goroutine, Status, WaitReason, World};
use crate::{arch, channel, signal};

impl World<'_> {
    pub(super) fn abandon(&self, g: &'static Goroutine) {
        g.divert.set(arch::abandoned as *const () as usize);
        match g.status() {
            Status::Waiting => {
                self.withdraw(g);
                self.machine().goready(g);
            }
            Status::Syscall => signal::break_system_call(g.machine().thread.get()),
            _ => {}
        }
    }

    /// Takes a parked goroutine out of whatever would wake it.
    fn withdraw(&self, g: &'static Goroutine) {
        use WaitReason::*;
        let m = self.machine();
        match g.reason.get() {
            ReceiveNil | SendNil | SelectNoCases => {}
            Receive | Send | Select => channel::withdraw(self, g),
            Sleep if let Some(bubble) = g.bubble() => bubble.withdraw(g, self.solo()),
            Sleep => {
                for p in self.instance.scheduler.processors() {
                    p.timers.withdraw(g, self.solo());
                }
            }
            reason @ (Mutex | ReadLock | WriteLock | Cond | WaitGroup | Io) => {
                m.waiters_at(g.waiter.object.get()).take(|waiter| ptr::eq(waiter, &g.waiter));
                if reason == Io {
                    self.instance.scheduler.netpoll.forget_waiter();
                }
            }
            // The side that it switched to runs on its behalf.
            Coroutine => {
                let slot = g.waiter.object.get().cast::<Option<&Goroutine>>();
                // SAFETY: `coroswitch` noted the slot that holds `g`, and the other side.
                unsafe {
                    slot.write(None);
                    self.abandon(&*g.waiter.element.get().cast());
                }
            }
        }
    }
}

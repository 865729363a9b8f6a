//! One instance's view of [the process's signals](super::signals).

use std::ffi::c_int;
use std::mem;
use std::sync::Mutex;

use super::signals::{self, SIGNALS, Treatment};
use crate::confinement::is_confined;
use crate::signal::exchange;

#[derive(Clone, Copy)]
struct Subscription {
    treatment: Treatment,
    /// How many of the signal's arrivals the instance has dealt with.
    seen: u32,
}

pub struct Subscriptions(Mutex<[Subscription; SIGNALS as usize]>);

impl Default for Subscriptions {
    fn default() -> Self {
        Subscriptions(Mutex::new([Subscription { treatment: Treatment::Original, seen: 0 }; _]))
    }
}

impl Subscriptions {
    /// Whether the program catches or ignores the signal.
    pub fn diverts(&self, signal: c_int) -> bool {
        self.treatment(signal) != Treatment::Original
    }

    pub fn ignores(&self, signal: c_int) -> bool {
        self.treatment(signal) == Treatment::Ignore
    }

    /// Whether the program ignores the signal, or has inherited that.
    pub fn is_ignored(&self, signal: c_int) -> bool {
        let can_inherit = matches!(signal, libc::SIGHUP | libc::SIGINT);
        self.ignores(signal) || can_inherit && exchange(signal, None).sa_sigaction == libc::SIG_IGN
    }

    /// A confined program gets no signals: they are the host's.
    pub fn treat(&self, signal: c_int, treatment: Treatment) {
        if !is_confined() {
            self.set(signal, treatment);
        }
    }

    /// A caught signal that has arrived since it was last returned.
    pub fn next_arrival(&self) -> Option<c_int> {
        let mut subscriptions = self.0.lock().unwrap();
        for (signal, Subscription { treatment, seen }) in (0..).zip(&mut *subscriptions) {
            let arrivals = signals::arrivals(signal);
            if *treatment == Treatment::Catch && mem::replace(seen, arrivals) != arrivals {
                return Some(signal);
            }
        }
        None
    }

    fn treatment(&self, signal: c_int) -> Treatment {
        self.0.lock().unwrap()[signal as usize].treatment
    }

    fn set(&self, signal: c_int, new: Treatment) {
        let subscription = &mut self.0.lock().unwrap()[signal as usize];
        let old = mem::replace(&mut subscription.treatment, new);
        if old != new && signals::is_available(signal) {
            subscription.seen = signals::arrivals(signal);
            signals::change_claim(signal, old, new);
        }
    }
}

impl Drop for Subscriptions {
    fn drop(&mut self) {
        for signal in 1..SIGNALS {
            self.set(signal, Treatment::Original);
        }
    }
}

//! Vector clocks. Each has, for every lane, the latest time that is in its past.

use std::mem;

use super::shadow::Record;

pub const LANES: usize = 256;

/// What a lock or a channel passes on. It ends at the last lane that it knows of.
#[derive(Default)]
pub struct Clock(Vec<u32>);

/// A goroutine's clock. It has every lane, so that the stubs can index it.
#[repr(C)]
pub struct Past {
    times: [u32; LANES],
    /// All from here on are zero.
    len: usize,
}

impl Past {
    pub const EMPTY: Past = Past { times: [0; LANES], len: 0 };

    #[inline(always)]
    pub fn includes(&self, record: Record) -> bool {
        record.time() <= self.time(record.lane())
    }

    #[inline(always)]
    pub fn time(&self, lane: u8) -> u32 {
        self.times[usize::from(lane)]
    }

    pub fn set(&mut self, lane: u8, time: u32) {
        self.times[usize::from(lane)] = time;
        self.len = self.len.max(usize::from(lane) + 1);
    }

    pub fn clear(&mut self) {
        self.times[..mem::take(&mut self.len)].fill(0);
    }

    pub fn known(&self) -> &[u32] {
        &self.times[..self.len]
    }

    #[inline]
    pub fn learn(&mut self, other: &[u32]) {
        self.len = self.len.max(other.len());
        raise(&mut self.times, other);
    }

    /// Learns what the clock knows, and leaves there only what it knew itself before.
    #[inline]
    pub fn exchange(&mut self, clock: &mut Clock) {
        self.len = self.len.max(clock.0.len());
        clock.0.resize(self.len, 0);
        for (own, other) in self.times.iter_mut().zip(&mut clock.0) {
            *own = later(*own, mem::replace(other, *own));
        }
    }
}

impl Clock {
    pub fn known(&self) -> &[u32] {
        &self.0
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn learn(&mut self, other: &[u32]) {
        let shared = self.0.len().min(other.len());
        raise(&mut self.0, other);
        self.0.extend_from_slice(&other[shared..]);
    }
}

#[inline]
fn raise(times: &mut [u32], other: &[u32]) {
    for (own, &other) in times.iter_mut().zip(other) {
        *own = later(*own, other);
    }
}

/// Times are small enough to compare as signed, for which every x86-64 has a vector instruction.
#[inline(always)]
fn later(a: u32, b: u32) -> u32 {
    (a as i32).max(b as i32) as u32
}

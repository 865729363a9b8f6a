//! When to collect.
//!
//! A collection costs about as much as there is live heap and stack to scan. So the next one comes
//! when the heap has grown by a share of that, `GOGC` percent, which keeps the cost of each allocated
//! byte constant. A memory limit can only bring it nearer.

use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed};

use crate::godebug;

/// What even a small heap may grow by at `GOGC=100`: few collections, yet it stays in the cache.
const HEADROOM: usize = 8 << 20;
/// The least growth between collections, so that a heap over its limit still makes progress.
const MIN_GROWTH: usize = 256 << 10;

/// The atomics are Relaxed: they publish nothing, and a stale one only moves a collection a little.
/// Every P adds to `size`. The rest change under the lock of the heap's history.
pub struct Pacer {
    /// What survived the last collection, and what Ps have reported since.
    pub size: AtomicUsize,
    /// The `size` at which to collect.
    pub goal: AtomicUsize,
    /// `GOGC`; negative for off.
    pub percent: AtomicI64,
    /// `GOMEMLIMIT`.
    pub limit: AtomicI64,
    /// A host's limit, which the program cannot change.
    pub bound: usize,
    pub bad_setting: Option<String>,
    pub stress: bool,
    pub trace: bool,
}

/// What the last collection found, in bytes.
#[derive(Clone, Copy, Default)]
pub struct Basis {
    pub live: usize,
    /// The part of `live` in [static](super::Span::is_static) spans.
    pub statics: usize,
    pub stacks: usize,
    pub collections: usize,
}

impl Pacer {
    pub fn new(variable: impl Fn(&str) -> Option<String>) -> Pacer {
        let percent = match variable("GOGC").as_deref() {
            Some("off") => -1,
            text => text.and_then(|text| text.parse::<i32>().ok()).unwrap_or(100),
        };
        let limit = match variable("GOMEMLIMIT").as_deref() {
            None | Some("" | "off") => Ok(i64::MAX),
            Some(text) => parse_size(text).ok_or_else(|| {
                format!("malformed GOMEMLIMIT {text:?}: write bytes, or a size such as 512MiB")
            }),
        };
        let debug = variable("GODEBUG").unwrap_or_default();
        let enabled = |name| godebug::value(&debug, name).is_some_and(|value| value != "0");

        let pacer = Pacer {
            size: AtomicUsize::new(0),
            goal: AtomicUsize::new(0),
            percent: AtomicI64::new(percent.into()),
            limit: AtomicI64::new(*limit.as_ref().unwrap_or(&i64::MAX)),
            bound: usize::MAX,
            bad_setting: limit.err(),
            stress: enabled("gcstress"),
            trace: enabled("gctrace"),
        };
        pacer.set_goal(Basis::default());
        pacer
    }

    #[inline]
    pub fn is_due(&self) -> bool {
        self.size.load(Relaxed) >= self.goal.load(Relaxed)
    }

    /// Whether `GOGC` lets anything but a limit or the program start a collection.
    pub fn is_on(&self) -> bool {
        self.percent.load(Relaxed) >= 0
    }

    /// The most that the heap may occupy beside these stacks and its own tables.
    pub fn ceiling(&self, stacks: usize) -> usize {
        let room = (self.limit.load(Relaxed) as usize).min(self.bound).saturating_sub(stacks);
        room - room / 16
    }

    pub fn set_goal(&self, Basis { live, statics, stacks, collections }: Basis) {
        let weight = live - statics + stacks;
        let growth = match usize::try_from(self.percent.load(Relaxed)) {
            // Collections grow rarer as they grow dearer and as the run goes on, so that their
            // number is at most the square root of what the program allocates.
            Ok(_) if self.stress => weight / 8 + collections * 8,
            Ok(percent) => (weight.max(HEADROOM) / 100).saturating_mul(percent).max(MIN_GROWTH),
            Err(_) => usize::MAX,
        };

        let room = self.ceiling(stacks).saturating_sub(live).max(MIN_GROWTH + live / 16);
        self.goal.store(live + growth.min(room), Relaxed);
    }
}

fn parse_size(text: &str) -> Option<i64> {
    let (number, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let power = ["B", "KiB", "MiB", "GiB", "TiB"].iter().position(|&known| known == unit);
    let power = if unit.is_empty() { 0 } else { power? };
    number.parse::<i64>().ok()?.checked_mul(1 << (10 * power))
}

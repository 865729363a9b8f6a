//! The natives behind package `runtime/pprof`. Those that return a profile return its file's bytes.

use std::time::Duration;

use super::runtime::frame_at;
use crate::profile::{Counts, MAX_DEPTH, Measure, Profile, written_frames};
use crate::scheduler::{Goroutine, Running};
use crate::{natives, traceback};

/// Go's.
const PERIOD: Duration = Duration::from_millis(10);

natives! {
    /// Returns why it cannot, or nothing.
    [bounded]
    fn startSampling(g: &Goroutine) -> String {
        g.instance().start_profile(PERIOD).err().map(|error| error.to_string()).unwrap_or_default()
    }

    [blocks]
    fn stopSampling(g: &mut Running) -> Vec<u8> {
        let instance = g.instance();
        g.blocking(|| instance.stop_profile().map(encoded).unwrap_or_default())
    }

    [stops_world]
    fn encodeGoroutines(g: &Goroutine) -> Vec<u8> {
        let counts = g.stop_the_world(|_| tally(traceback::visible_goroutines(g.instance()).into_iter().map(stack)));
        let describe = |address| written_frames(g.program(), address);
        encoded(Profile::new(Measure::Count("goroutine".to_owned()), counts, describe))
    }

    /// The records are from `runtime.Callers`, so each address means one call.
    [paced]
    fn encodeRecords(g: &mut Running, name: &[u8], records: &mut [[usize; 32]]) -> Vec<u8> {
        let instance = g.instance();
        g.compute(size_of_val(records), || {
            let in_use = |record: &[usize; 32]| record.iter().copied().take_while(|&pc| pc != 0).collect();
            let measure = Measure::Count(String::from_utf8_lossy(name).into_owned());
            let describe = |pc| Vec::from_iter(frame_at(instance, pc));
            encoded(Profile::new(measure, tally(records.iter().map(in_use)), describe))
        })
    }
}

/// One that has not started is shown by its function.
fn stack(g: &Goroutine) -> Vec<usize> {
    let stack: Vec<usize> = traceback::return_addresses(g).take(MAX_DEPTH).collect();
    if stack.is_empty() { vec![g.startpc.get() + 1] } else { stack }
}

fn tally(stacks: impl Iterator<Item = Vec<usize>>) -> Counts {
    let mut counts = Counts::default();
    for stack in stacks {
        *counts.entry(stack).or_default() += 1;
    }
    counts
}

fn encoded(profile: Profile) -> Vec<u8> {
    let mut bytes = Vec::new();
    profile.write_pprof(&mut bytes).expect("a vector takes any write");
    bytes
}

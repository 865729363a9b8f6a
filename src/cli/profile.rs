//! `--profile` and `-cpuprofile`: writing down where a run spends its processor time.

use std::cmp::Reverse;
use std::fmt::Write;
use std::fs::File;
use std::path::Path;
use std::process;
use std::sync::Arc;
use std::time::Duration;

use gol::check::Checker;
use gol::jit::Jit;
use gol::source::SourceFile;
use gol_runtime::Options;
use gol_runtime::profile::Profile;
use rustc_hash::{FxHashMap, FxHashSet};

use super::output::{Reported, say, unwritable};

/// A tenth of Go's, since a script may be over in a moment.
const PERIOD: Duration = Duration::from_millis(1);

/// How many functions the summary shows, and how many lines.
const SHOWN: usize = 10;

/// Has the run write its profile to `path`, however it ends, and sum it up if it is given the program. The
/// file is made now, so that a bad path costs no run.
pub fn record(
    path: &Path,
    summed_up: Option<Arc<Jit>>,
    options: &mut Options,
) -> Result<(), Reported> {
    let file = File::create(path).map_err(|error| unwritable(path, &error))?;
    let path = path.to_owned();
    options.profile = Some(PERIOD);
    options.at_end(move |instance| {
        let Some(profile) = instance.stop_profile() else { return };
        if let Some(jit) = &summed_up {
            say(jit.with_checker(|checker| summary(&profile, checker)));
        }
        if let Err(error) = profile.write_pprof(&file) {
            unwritable(&path, &error);
            process::exit(1);
        }
    });
    Ok(())
}

fn summary(profile: &Profile, checker: &Checker) -> String {
    let is_own = |file: &&SourceFile| !checker.origin_at(file.span).is_standard();
    let mut own_files = FxHashMap::default();

    let mut all = 0;
    let mut on_top = FxHashMap::<&str, u64>::default();
    let mut in_stack = FxHashMap::<&str, u64>::default();
    let mut lines = FxHashMap::<(&str, u32), u64>::default();
    for sample in &profile.samples {
        all += sample.count;
        let functions = || profile.frames(sample).map(|frame| frame.function.as_str());
        if let Some(top) = functions().next() {
            *on_top.entry(top).or_default() += sample.count;
        }
        for function in FxHashSet::from_iter(functions()) {
            *in_stack.entry(function).or_default() += sample.count;
        }

        // What the library does counts for the line that has called it.
        let own = profile.frames(sample).find(|frame| {
            let look_up = || checker.sources.named(&frame.file).filter(is_own);
            own_files.entry(frame.file.as_str()).or_insert_with(look_up).is_some()
        });
        if let Some(frame) = own {
            *lines.entry((&frame.file, frame.line)).or_default() += sample.count;
        }
    }

    let seconds = all as f64 * PERIOD.as_secs_f64();
    let elapsed = profile.duration.as_secs_f64();
    let mut text = format!("gol: {seconds:.3}s of processor time in {elapsed:.3}s\n");
    if all == 0 {
        return text;
    }
    let share = |count: u64| format!("{:5.1}%", 100.0 * count as f64 / all as f64);

    text += "\n  self   total  function\n";
    for (function, count) in hottest(on_top) {
        _ = writeln!(text, "{}  {}  {function}", share(count), share(in_stack[function]));
    }

    text += "\n  time  line\n";
    let lines = hottest(lines);
    let place = |(file, line): (&str, u32)| format!("{file}:{line}");
    let width = lines.iter().map(|&(line, _)| place(line).chars().count()).max().unwrap_or(0);
    for ((file, line), count) in lines {
        let source =
            own_files[file].and_then(|file| file.text.lines().nth(line.checked_sub(1)? as usize));
        let source: String = source.unwrap_or_default().trim().chars().take(80).collect();
        _ = writeln!(text, "{}  {:width$}  {source}", share(count), place((file, line)));
    }
    text
}

fn hottest<Key: Copy + Ord>(counts: FxHashMap<Key, u64>) -> Vec<(Key, u64)> {
    let mut all = Vec::from_iter(counts);
    all.sort_by_key(|&(key, count)| (Reverse(count), key));
    all.truncate(SHOWN);
    all
}

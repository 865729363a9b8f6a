//! Runs gol and Go in turn, so that whatever else loads the machine slows both sides of a ratio.

use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufRead, BufReader, Seek};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::Instant;

use crate::Result;

/// Below this many milliseconds a run is mostly noise, and cheap to repeat.
const BRIEF: f64 = 20.0;

pub struct Comparison {
    pub milliseconds: Medians,
    pub megabytes: Medians,
}

pub struct Medians {
    pub gol: f64,
    pub go: f64,
    /// The median of the pairs' ratios, which is steadier than the ratio of the medians.
    pub ratio: f64,
}

struct Run {
    milliseconds: f64,
    megabytes: f64,
    /// A hash, because a child's peak memory counts from that of the process that spawned it.
    output: u64,
}

/// Calls `prepare` before each pair of runs. If it `warms_up`, a pair that does not count comes first.
pub fn compare(
    [mut gol, mut go]: [Command; 2],
    runs: usize,
    warms_up: bool,
    prepare: impl Fn() -> io::Result<()>,
) -> Result<Comparison> {
    if warms_up {
        run(&mut gol)?;
        run(&mut go)?;
    }
    let mut pairs: Vec<[Run; 2]> = Vec::new();
    let is_brief = |pair: &[Run; 2]| pair.iter().all(|run| run.milliseconds < BRIEF);
    while pairs.len() < if pairs.iter().any(is_brief) { 10 * runs } else { runs } {
        prepare()?;
        let pair = [run(&mut gol)?, run(&mut go)?];
        if pair[0].output != pair[1].output {
            return Err("gol and Go print different things".into());
        }
        pairs.push(pair);
    }

    let medians = |figure: fn(&Run) -> f64| Medians {
        gol: median(pairs.iter().map(|[gol, _]| figure(gol))),
        go: median(pairs.iter().map(|[_, go]| figure(go))),
        ratio: median(pairs.iter().map(|[gol, go]| figure(gol) / figure(go))),
    };
    Ok(Comparison {
        milliseconds: medians(|run| run.milliseconds),
        megabytes: medians(|run| run.megabytes),
    })
}

fn run(command: &mut Command) -> Result<Run> {
    // A file, unlike a pipe, needs no reader to compete with the program for a core.
    let mut output = tempfile::tempfile()?;
    command.stdout(output.try_clone()?);
    let program = command.get_program().display().to_string();

    let start = Instant::now();
    let child = command.spawn().map_err(|error| format!("cannot run {program}: {error}"))?;
    let (status, usage) = wait4(child.id())?;
    let milliseconds = start.elapsed().as_secs_f64() * 1e3;

    if !status.success() {
        return Err(format!("{program} ended with {status}").into());
    }

    output.rewind()?;
    Ok(Run { milliseconds, megabytes: usage.ru_maxrss as f64 / 1024.0, output: hash(output)? })
}

fn wait4(child: u32) -> io::Result<(ExitStatus, libc::rusage)> {
    let mut status = 0;
    // SAFETY: `rusage` holds only integers, and both pointers are to live locals.
    let (outcome, usage) = unsafe {
        let mut usage = std::mem::zeroed();
        (libc::wait4(child as libc::pid_t, &mut status, 0, &mut usage), usage)
    };
    if outcome < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok((ExitStatus::from_raw(status), usage))
}

fn hash(file: File) -> io::Result<u64> {
    let mut hasher = DefaultHasher::new();
    for line in BufReader::new(file).split(b'\n') {
        hasher.write(&line?);
        hasher.write_u8(b'\n');
    }
    Ok(hasher.finish())
}

fn median(figures: impl Iterator<Item = f64>) -> f64 {
    let mut figures: Vec<f64> = figures.collect();
    figures.sort_by(f64::total_cmp);
    figures[(figures.len() - 1) / 2].midpoint(figures[figures.len() / 2])
}

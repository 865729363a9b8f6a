//! `:goroutines` and `:sched`.

use gol_runtime::Program;
use gol_runtime::host::{GoroutineState, Snapshot};

use crate::jit::Jit;

const MOST_GOROUTINES: usize = 200;
const MOST_IN_QUEUE: usize = 12;

pub fn goroutines(snapshot: &Snapshot, jit: &Jit) -> String {
    if snapshot.goroutines.is_empty() {
        return "no goroutines\n".to_owned();
    }
    let row = |g: &GoroutineState| {
        [
            g.id.to_string(),
            g.status.to_owned(),
            g.wait_reason.unwrap_or("-").to_owned(),
            place(&g.stack, jit).unwrap_or_else(|| "not started".to_owned()),
            place(g.creator.as_slice(), jit).unwrap_or_else(|| "-".to_owned()),
        ]
    };
    let heading = ["ID", "STATE", "WAITS FOR", "WHERE", "CREATED BY"].map(str::to_owned);
    let rows = snapshot.goroutines.iter().take(MOST_GOROUTINES).map(row);
    let mut text = table([heading].into_iter().chain(rows).collect());
    if let Some(rest @ 1..) = snapshot.goroutines.len().checked_sub(MOST_GOROUTINES) {
        text += &format!("and {rest} more\n");
    }
    text
}

/// The newest of the calls at these addresses that is the user's, or else the newest of all.
fn place(addresses: &[usize], jit: &Jit) -> Option<String> {
    let frames = addresses.iter().flat_map(|&pc| jit.frames(pc)).filter(|frame| !frame.wrapper);
    let frame = frames.min_by_key(|frame| frame.author)?;
    Some(format!("{} {}:{}", frame.function, frame.file, frame.line))
}

pub fn scheduler(snapshot: &Snapshot) -> String {
    let Snapshot { goroutines, processors, global_queue, machines } = snapshot;
    let rows = processors.iter().enumerate().map(|(id, p)| {
        [
            format!("P{id}"),
            p.running.map_or("idle".to_owned(), |(m, g)| format!("M{m} runs g{g}")),
            format!("tick {}", p.schedtick),
            format!("runnext {}", queue(p.runnext.as_slice())),
            format!("ring {}", queue(&p.ring)),
        ]
    });
    let waiting = goroutines.iter().filter(|g| g.wait_reason.is_some()).count();
    format!(
        "{}global queue {}\ngoroutines: {} ({waiting} waiting), Ms: {machines}\n",
        table(rows.collect()),
        queue(global_queue),
        goroutines.len(),
    )
}

fn queue(ids: &[u64]) -> String {
    let mut cells: Vec<String> =
        ids.iter().take(MOST_IN_QUEUE).map(|id| format!("g{id}")).collect();
    if ids.len() > MOST_IN_QUEUE {
        cells.push(format!("+{}", ids.len() - MOST_IN_QUEUE));
    }
    format!("[{}]", cells.join(" "))
}

fn table<const N: usize>(rows: Vec<[String; N]>) -> String {
    align(rows).iter().map(|line| line.trim_end().to_owned() + "\n").collect()
}

/// Pads each cell to the width of its column.
pub fn align<const N: usize>(rows: Vec<[String; N]>) -> Vec<String> {
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        String::from_iter(cells)
    };
    rows.iter().map(line).collect()
}

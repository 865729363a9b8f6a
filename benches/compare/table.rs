//! A group's Markdown table, printed a row at a time as the figures come in.

use crate::Group;
use crate::measure::{Comparison, Medians};

pub fn print_heading(title: &str) {
    println!("\n### {title}\n");
    print_cells("Program", &["gol ms", "Go ms", "Time", "gol MB", "Go MB", "Memory"]);
    print_cells("---", &["--:"; 6]);
}

pub fn print_row(name: &str, comparison: &Comparison) {
    let cells = |&Medians { gol, go, ratio }| {
        [format!("{gol:.1}"), format!("{go:.1}"), format!("{ratio:.2}")]
    };
    print_cells(name, &[cells(&comparison.milliseconds), cells(&comparison.megabytes)].concat());
}

pub fn print_means(group: &Group) {
    if group.rows.len() < 2 {
        return;
    }
    let mean = |ratio: fn(&Comparison) -> f64| {
        let logarithms: f64 = group.rows.iter().map(|(_, row)| ratio(row).ln()).sum();
        format!("**{:.2}**", (logarithms / group.rows.len() as f64).exp())
    };
    let time = mean(|row| row.milliseconds.ratio);
    let memory = mean(|row| row.megabytes.ratio);
    print_cells("geometric mean", &["", "", &time, "", "", &memory]);
}

fn print_cells(name: &str, cells: &[impl AsRef<str>]) {
    let cells: String = cells.iter().map(|cell| format!(" {:>8} |", cell.as_ref())).collect();
    println!("| {name:<18} |{cells}");
}

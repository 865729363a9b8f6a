//! Turns a command line in the manner of `go test` into one that clap can parse.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, Args, Command};

use super::Test;

/// Flags of `go test` that gol lacks. They go to the tests, which refuse them by name unless they
/// define them, but the words after them are still packages.
const LACKING_SWITCHES: &[&str] = &["trimpath"];
const LACKING_OPTIONS: &[&str] =
    &["blockprofile", "fuzzminimizetime", "fuzztime", "memprofile", "mutexprofile", "vet"];

/// `-run` becomes `--run`, and what is meant for the tests moves behind a `--`. The line of any
/// command but `gol test` stays as it is.
pub fn respell(mut words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut for_gol: Vec<OsString> = words.by_ref().take(2).collect();
    if for_gol.get(1).is_none_or(|command| command != "test") {
        return for_gol.into_iter().chain(words).collect();
    }

    let grammar = Test::augment_args(Command::new("test"));
    let mut for_tests = Vec::new();
    // After a flag of the tests' own, a plain word may be its value.
    let mut takes_paths = true;
    while let Some(word) = words.next() {
        let Some((name, value)) = word.to_str().and_then(split_flag) else {
            let list = if takes_paths { &mut for_gol } else { &mut for_tests };
            list.push(word);
            continue;
        };

        if let Some(option) = grammar.get_arguments().find(|option| option.get_long() == Some(name))
        {
            add_option(option, value, &mut words, &mut for_gol);
        } else if matches!(name, "h" | "help") {
            for_gol.push("--help".into());
        } else if matches!(name, "" | "args") {
            for_tests.extend(words.by_ref());
        } else {
            let takes_next_word = value.is_none() && LACKING_OPTIONS.contains(&name);
            takes_paths &= LACKING_SWITCHES.contains(&name) || LACKING_OPTIONS.contains(&name);
            for_tests.push(word);
            if takes_next_word {
                for_tests.extend(words.next());
            }
        }
    }

    if !for_tests.is_empty() {
        for_gol.push("--".into());
    }
    [for_gol, for_tests].concat()
}

/// A respelled line, with these in the place of its paths and its `--run`.
pub fn narrow(line: Vec<OsString>, paths: &[PathBuf], pattern: &str) -> Vec<OsString> {
    let grammar = Test::augment_args(Command::new("test"));
    let mut words = line.into_iter().peekable();
    let mut narrowed = Vec::from_iter(words.by_ref().take(2));
    while let Some(word) = words.next_if(|word| word != "--") {
        let Some((name, value)) = word.to_str().and_then(split_flag) else { continue };
        let takes_value = |it: &Arg| it.get_long() == Some(name) && it.get_action().takes_values();
        let value = words.next_if(|_| value.is_none() && grammar.get_arguments().any(takes_value));
        if name != "run" {
            narrowed.push(word);
            narrowed.extend(value);
        }
    }
    narrowed.extend(paths.iter().map(OsString::from));
    narrowed.extend(["--run".into(), pattern.into()]);
    narrowed.extend(words);
    narrowed
}

/// The long name of a flag such as `-v` or `-test.run=X`, and any value.
fn split_flag(word: &str) -> Option<(&str, Option<&str>)> {
    let flag = word.strip_prefix('-')?.trim_start_matches('-').trim_start_matches("test.");
    let (name, value) = match flag.split_once('=') {
        Some((name, value)) => (name, Some(value)),
        None => (flag, None),
    };
    Some((if name == "v" { "verbose" } else { name }, value))
}

/// Adds one of gol's options to `line`, with its value, which may be the next of `words`.
fn add_option(
    option: &Arg,
    value: Option<&str>,
    words: &mut impl Iterator<Item = OsString>,
    line: &mut Vec<OsString>,
) {
    let flag = format!("--{}", option.get_long().unwrap_or_default());
    let is_switch = !option.get_action().takes_values();
    match value {
        None | Some("1" | "t" | "T" | "true" | "True" | "TRUE") if is_switch => {
            line.push(flag.into())
        }
        Some("0" | "f" | "F" | "false" | "False" | "FALSE") if is_switch => {
            line.retain(|word| *word != *flag)
        }
        // clap refuses any other value of a switch.
        Some(value) => line.push(format!("{flag}={value}").into()),
        None => {
            line.push(flag.into());
            line.extend(words.next());
        }
    }
}

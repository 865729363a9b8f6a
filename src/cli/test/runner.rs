//! Runs the tests of one package: all together, or each in a search of its own.

use std::env;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use gol_runtime::instance::Output;
use gol_runtime::{Options, Supervision};
use rustc_hash::FxHashSet;

use super::held::HeldOutput;
use super::{Test, respell};
use crate::cli::Executable;
use crate::cli::output::{Reported, fail, print, say, write_now};
use crate::cli::search::{Passed, search};

const NO_TESTS: &[u8] = b"testing: warning: no tests to run\n";

pub struct Runner<'a> {
    pub executable: Executable,
    pub flags: &'a Test,
    /// The tests' `os.Args[0]`.
    pub binary: &'a Path,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    NoTests,
    Failed,
}

/// What one search runs.
struct Subject {
    title: String,
    /// For `-run`.
    pattern: String,
}

impl Runner<'_> {
    /// As with `go test`, a package that was named shows its output only if it fails, unless the
    /// output is what was asked for.
    pub fn run(&self, options: Options) -> Result<Verdict, Reported> {
        let flags = self.flags;
        let is_asked_for = flags.verbose || flags.bench.is_some() || flags.list.is_some();
        let is_held = flags.names_packages() && !is_asked_for;
        let options = Options {
            args: flags.program_args(self.binary, flags.run.as_deref()),
            supervision: Some(Supervision { limit: flags.timeout.limit() }),
            lends_directory: true,
            ..options
        };
        let (status, mut kept) =
            if is_held { self.run_held(options)? } else { self.run_live(options)? };

        if status != 0 {
            if is_held {
                if kept.last().is_some_and(|&last| last != b'\n') {
                    kept.push(b'\n');
                }
                print(kept)?;
            }
            if !flags.names_packages() || flags.bench.is_some() {
                print(format!("exit status {status}\n"))?;
            }
            return Ok(Verdict::Failed);
        }

        // Leaks are judged after package testing has finished, so it leaves the last word to us.
        if !is_held && flags.schedules().looks_for_leaks() && flags.list.is_none() {
            print("PASS\n")?;
        }
        let ran_none = flags.names_packages() && memchr::memmem::find(&kept, NO_TESTS).is_some();
        Ok(if ran_none { Verdict::NoTests } else { Verdict::Passed })
    }

    /// Returns the exit status, and the output of both kinds.
    fn run_held(&self, options: Options) -> Result<(i32, Vec<u8>), Reported> {
        let held = HeldOutput::start().map_err(no_output)?;
        let writer = held.writer.clone();
        let options = Options {
            output: Some(Box::new(move |_, bytes| (&*writer).write_all(bytes))),
            child_output: Some(held.writer.clone()),
            ..options
        };
        let status = self.flags.schedules().run_once(&self.executable, options);
        Ok((status, held.finish().map_err(no_output)?))
    }

    /// Prints both kinds of output at once. Returns the exit status, and [`NO_TESTS`] if that was among it.
    fn run_live(&self, options: Options) -> Result<(i32, Vec<u8>), Reported> {
        let has_no_tests = Arc::new(AtomicBool::new(false));
        let shared = has_no_tests.clone();
        let output: Output = Box::new(move |_, bytes| {
            shared.fetch_or(bytes == NO_TESTS, Relaxed);
            write_now(bytes)
        });
        let stdout = io::stdout().as_fd().try_clone_to_owned().map_err(no_output)?;
        let options = Options {
            output: Some(output),
            child_output: Some(Arc::new(stdout.into())),
            ..options
        };

        let status = self.flags.schedules().run_once(&self.executable, options);
        Ok((status, if has_no_tests.load(Relaxed) { NO_TESTS.to_vec() } else { Vec::new() }))
    }

    /// Searches the schedules of each test apart, so that each gets the whole search, and one's
    /// failure hides no other's.
    pub fn explore(&self, names: &[String]) -> Result<Verdict, Reported> {
        let flags = self.flags;
        let subjects = self.subjects(names)?;
        let mut verdict = if subjects.is_empty() { Verdict::NoTests } else { Verdict::Passed };
        let mut untidy = 0;
        for Subject { title, pattern } in &subjects {
            if flags.verbose {
                print(format!("=== RUN   {title}\n"))?;
            }
            let start = Instant::now();
            let result = self.search(pattern);
            if let Ok(passed) = &result {
                untidy += usize::from(!passed.usual_leaks.is_empty());
                if flags.verbose || passed.progress.bounded > 0 {
                    passed.announce(&format!("{title}: "));
                }
            }
            let has_failed = result.is_err();
            if has_failed || flags.verbose {
                let word = if has_failed { "FAIL" } else { "PASS" };
                print(format!("--- {word}: {title} ({:.2}s)\n", start.elapsed().as_secs_f64()))?;
            }
            if has_failed {
                verdict = Verdict::Failed;
                if flags.failfast {
                    break;
                }
            }
        }

        if untidy > 0 && !flags.verbose {
            let tests = if untidy == 1 { "test leaves" } else { "tests leave" };
            say(format!(
                "gol: note: {untidy} {tests} goroutines behind in every schedule; \
                 -v shows where, and --leaks counts that as a failure\n"
            ));
        }
        if verdict == Verdict::Failed {
            print("FAIL\n")?;
        } else if flags.verbose || !flags.names_packages() {
            print("PASS\n")?;
        }
        Ok(verdict)
    }

    fn search(&self, pattern: &str) -> Result<Passed, Reported> {
        let flags = self.flags;
        let mut command = respell(env::args_os());
        if flags.run.as_deref() != Some(pattern) {
            let own = command.iter().position(|word| word == "--").unwrap_or(command.len());
            command.splice(own..own, ["--run".into(), pattern.into()]);
        }
        let args = flags.program_args(self.binary, Some(pattern));
        search(&self.executable, &flags.schedules(), args, &command)
    }

    /// Package testing says what `-run` matches. A pattern that it refuses, or that picks among
    /// subtests, makes a single search.
    fn subjects(&self, names: &[String]) -> Result<Vec<Subject>, Reported> {
        let alone = |name: &String| Subject { title: name.clone(), pattern: format!("^{name}$") };
        let Some(pattern) = self.flags.run.as_ref().filter(|pattern| !pattern.is_empty()) else {
            return Ok(names.iter().map(alone).collect());
        };

        let mut args = self.flags.program_args(self.binary, None);
        args.insert(1, format!("-test.list={pattern}").into_bytes());
        let (status, list) = self.run_held(Options { args, ..Options::default() })?;
        if status != 0 || pattern.contains('/') {
            return Ok(vec![Subject { title: pattern.clone(), pattern: pattern.clone() }]);
        }

        let listed: FxHashSet<&[u8]> = list.split(|&byte| byte == b'\n').collect();
        Ok(names.iter().filter(|name| listed.contains(name.as_bytes())).map(alone).collect())
    }
}

fn no_output(error: io::Error) -> Reported {
    fail(format!("cannot take the tests' output: {error}"))
}

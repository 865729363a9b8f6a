//! Runs the tests of one package: all together, or each in a search of its own.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;
use std::{env, mem};

use gol_runtime::instance::Output;
use gol_runtime::{Options, Supervision};
use rustc_hash::FxHashSet;

use super::Test;
use super::drain::{Drain, no_output};
use super::spelling::{narrow, respell};
use crate::cli::Executable;
use crate::cli::output::{Reported, print, say, write_now};
use crate::cli::search::{Passed, search};

// How the lines start that package testing writes, and that a package's summary draws on.
const NO_TESTS: &[u8] = b"testing: warning: no tests to run\n";
const COVERAGE: &[u8] = b"coverage: ";

pub struct Runner<'a> {
    pub executable: Executable,
    pub flags: &'a Test,
    /// The arguments that name this package and no other.
    pub paths: Vec<PathBuf>,
    /// The tests' `os.Args[0]`.
    pub binary: &'a Path,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    /// None was chosen.
    NoTests,
    NoTestFiles,
    Failed,
    NotBuilt,
}

/// What one search runs.
struct Subject {
    title: String,
    /// For `-run`.
    pattern: String,
}

impl Runner<'_> {
    /// As with `go test`, a package that was named shows its output only if it fails, unless the
    /// output is what was asked for. Also returns what its summary says of coverage.
    pub fn run(&self, options: Options) -> Result<(Verdict, String), Reported> {
        let flags = self.flags;
        let is_asked_for = flags.is_verbose() || flags.bench.is_some() || flags.list.is_some();
        let is_held = flags.names_packages() && !is_asked_for;
        let options = Options {
            args: flags.program_args(self.binary, flags.run.as_deref()),
            supervision: Some(Supervision { limit: flags.timeout.limit() }),
            discounts_compiling: true,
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
            return Ok((Verdict::Failed, String::new()));
        }

        // Leaks are judged after package testing has finished, so it leaves the last word to us.
        if !is_held && flags.schedules().looks_for_leaks() && flags.list.is_none() {
            print(flags.mark() + "PASS\n")?;
        }
        if !flags.names_packages() {
            return Ok((Verdict::Passed, String::new()));
        }

        let ran_none = memchr::memmem::find(&kept, NO_TESTS).is_some();
        let mut lines = kept.rsplit(|&byte| byte == b'\n');
        let coverage = lines.find(|line| flags.cover.is_on() && line.starts_with(COVERAGE));
        let remark = coverage.map(|line| format!("\t{}", String::from_utf8_lossy(line)));
        Ok((if ran_none { Verdict::NoTests } else { Verdict::Passed }, remark.unwrap_or_default()))
    }

    /// Returns the exit status, and the output of both kinds.
    fn run_held(&self, options: Options) -> Result<(i32, Vec<u8>), Reported> {
        let held = Drain::start(Vec::new()).map_err(no_output)?;
        let writer = held.inlet.clone();
        let options = Options {
            output: Some(Box::new(move |_, bytes| (&*writer).write_all(bytes))),
            child_output: Some(held.inlet.clone()),
            ..options
        };
        let status = self.flags.schedules().run_once(&self.executable, options);
        Ok((status, held.finish().map_err(no_output)?))
    }

    /// Prints both kinds of output at once. Returns the exit status, and the lines for the summary.
    fn run_live(&self, options: Options) -> Result<(i32, Vec<u8>), Reported> {
        let kept = Arc::new(Mutex::new(Vec::new()));
        let shared = kept.clone();
        let output: Output = Box::new(move |_, bytes| {
            if bytes == NO_TESTS || bytes.starts_with(COVERAGE) {
                shared.lock().unwrap().extend(bytes);
            }
            write_now(bytes)
        });
        let stdout = io::stdout().as_fd().try_clone_to_owned().map_err(no_output)?;
        let options = Options {
            output: Some(output),
            child_output: Some(Arc::new(stdout.into())),
            ..options
        };

        let status = self.flags.schedules().run_once(&self.executable, options);
        Ok((status, mem::take(&mut kept.lock().unwrap())))
    }

    /// Searches the schedules of each test apart, so that each gets the whole search, and one's
    /// failure hides no other's.
    pub fn explore(&self, names: &[String]) -> Result<Verdict, Reported> {
        let flags = self.flags;
        let mark = flags.mark();
        let subjects = self.subjects(names)?;
        let mut verdict = if subjects.is_empty() { Verdict::NoTests } else { Verdict::Passed };
        let mut untidy = 0;
        for Subject { title, pattern } in &subjects {
            if flags.is_verbose() {
                print(format!("{mark}=== RUN   {title}\n"))?;
            }
            let start = Instant::now();
            let result = self.search(pattern);
            if let Ok(passed) = &result {
                untidy += usize::from(!passed.usual_leaks.is_empty());
                if flags.is_verbose() || passed.progress.bounded > 0 {
                    passed.announce(&format!("{title}: "));
                }
            }
            let has_failed = result.is_err();
            if has_failed || flags.is_verbose() {
                let word = if has_failed { "FAIL" } else { "PASS" };
                print(format!(
                    "{mark}--- {word}: {title} ({:.2}s)\n",
                    start.elapsed().as_secs_f64()
                ))?;
            }
            if has_failed {
                verdict = Verdict::Failed;
                if flags.failfast {
                    break;
                }
            }
        }

        if untidy > 0 && !flags.is_verbose() {
            let tests = if untidy == 1 { "test leaves" } else { "tests leave" };
            say(format!(
                "gol: note: {untidy} {tests} goroutines behind in every schedule; \
                 -v shows where, and --leaks counts that as a failure\n"
            ));
        }
        if verdict == Verdict::Failed {
            print(mark + "FAIL\n")?;
        } else if flags.is_verbose() || !flags.names_packages() {
            print(mark + "PASS\n")?;
        }
        Ok(verdict)
    }

    fn search(&self, pattern: &str) -> Result<Passed, Reported> {
        let flags = self.flags;
        let command = narrow(respell(env::args_os()), &self.paths, pattern);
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

//! `gol test`: runs each package's tests in its directory, and sums up as `go test` does.

mod flags;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::time::Instant;

pub use flags::{Test, respell};
use gol::check::{Checker, Program};
use gol::diagnostics::Diagnostic;
use gol::jit::Jit;
use gol::load::tests::{self, Suite, Target};
use gol::source::SourceMap;
use gol::syntax::NodeIds;
use gol_runtime::instance::Output;
use gol_runtime::{Options, Supervision};

use super::schedules::Schedules;
use super::{Outcome, Reported, fail, new_jit, print, report};

const NO_TESTS: &str = "testing: warning: no tests to run\n";

pub(super) fn test(flags: &Test) -> Outcome {
    let targets = targets(flags)?;
    if targets.len() > 1 && flags.tracing.trace.is_some() {
        return Err(fail("--trace takes one package".to_owned()));
    }
    let mut passed = true;
    for target in &targets {
        passed &= test_package(target, flags)?;
    }
    if !passed && !flags.paths.is_empty() {
        print(b"FAIL\n")?;
    }
    Ok(ExitCode::from(u8::from(!passed)))
}

fn targets(flags: &Test) -> Result<Vec<Target>, Reported> {
    let paths = &flags.paths;
    if paths.is_empty() {
        return Ok(vec![Target::Directory(".".into())]);
    }
    if !paths.iter().any(|path| path.is_dir() || path.ends_with("...")) {
        return Ok(vec![Target::Files(paths.clone())]);
    }
    let mut targets = Vec::new();
    for path in paths {
        let found = match path.parent().filter(|_| path.ends_with("...")) {
            Some(dir) => Target::all_below(if dir == "" { ".".as_ref() } else { dir }),
            None => vec![Target::Directory(path.clone())],
        };
        if found.is_empty() {
            return Err(fail(format!("{} matches no packages", path.display())));
        }
        targets.extend(found);
    }
    Ok(targets)
}

fn test_package(target: &Target, flags: &Test) -> Result<bool, Reported> {
    let mut built = build(target);
    if !built.suite.errors.is_empty()
        && let Some(whole) = target.with_its_package()
    {
        built = build(&whole);
    }
    let Built { suite: Suite { path, names, errors, .. }, checker, program } = built;
    if !errors.is_empty() {
        _ = writeln!(io::stderr(), "# {path}");
        report(&errors, &checker.sources);
        return print(format!("FAIL\t{path} [build failed]\n").as_bytes()).map(|_| false);
    }
    let Some(program) = program else {
        return print(format!("?   \t{path}\t[no test files]\n").as_bytes()).map(|_| true);
    };
    let jit = Arc::new(new_jit(checker, flags.schedules().is_seeded())?);
    let runner = Runner { entry: jit.entry(&program), jit, flags, path: &path };
    let args = flags.program_args(&path, flags.run.as_deref());
    let mut options = Options { args, ..Options::default() };
    flags.tracing.apply(&runner.jit, &mut options)?;

    let unreachable =
        |error| fail(format!("cannot enter {}: {error}", target.directory().display()));
    let (home, start) = (std::env::current_dir().map_err(unreachable)?, Instant::now());
    std::env::set_current_dir(target.directory()).map_err(unreachable)?;
    let explores = flags.schedules().explore.is_some() && flags.list.is_none();
    let (passed, remark) = if explores { runner.explore(&names)? } else { runner.run(options)? };
    std::env::set_current_dir(home).map_err(unreachable)?;
    let (word, seconds) = (if passed { "ok  " } else { "FAIL" }, start.elapsed().as_secs_f64());
    print(format!("{word}\t{path}\t{seconds:.3}s{remark}\n").as_bytes()).map(|_| passed)
}

struct Built {
    suite: Suite,
    checker: Checker,
    /// None if there are errors, or no test files.
    program: Option<Program>,
}

fn build(target: &Target) -> Built {
    let (mut sources, mut ids) = (SourceMap::new(), NodeIds::default());
    let mut suite = tests::load(target, &mut sources, &mut ids);
    let (mut checker, packages) = (Checker::new(sources, ids), std::mem::take(&mut suite.packages));
    let checked =
        (suite.errors.is_empty() && !packages.is_empty()).then(|| checker.check_program(packages));
    let keep = |errors: Vec<Diagnostic>| suite.errors = errors;
    Built { program: checked.and_then(|checked| checked.map_err(keep).ok()), suite, checker }
}

struct Runner<'a> {
    jit: Arc<Jit>,
    entry: usize,
    flags: &'a Test,
    path: &'a str,
}

/// Whether a package passed, and what follows the time on its line.
type Verdict = Result<(bool, &'static str), Reported>;

impl Runner<'_> {
    /// As with `go test`, a package that was named shows its output only if it fails, unless the
    /// output is what was asked for.
    fn run(&self, mut options: Options) -> Verdict {
        let flags = self.flags;
        let is_live = flags.paths.is_empty()
            || flags.verbose
            || flags.bench.is_some()
            || flags.list.is_some();
        let (limit, text) = &flags.timeout;
        let limit =
            (!limit.is_zero()).then(|| (*limit, format!("panic: test timed out after {text}")));
        options.supervision = Some(Supervision { limit });
        let (status, held) = self.run_once(options, is_live);
        if status != 0 {
            print(&held)?;
            if held.last().is_some_and(|&last| last != b'\n') {
                print(b"\n")?;
            }
            if flags.paths.is_empty() || flags.bench.is_some() {
                print(format!("exit status {status}\n").as_bytes())?;
            }
            return Ok((false, ""));
        }
        if is_live && flags.schedules().leaks && flags.list.is_none() {
            print(b"PASS\n")?;
        }
        let ran_none =
            !flags.paths.is_empty() && memchr::memmem::find(&held, NO_TESTS.as_bytes()).is_some();
        Ok((true, if ran_none { " [no tests to run]" } else { "" }))
    }

    /// Returns the exit status and the output, both kinds in one. Of output that `is_live`, and so
    /// is printed at once, only the warning that there are no tests is kept.
    fn run_once(&self, options: Options, is_live: bool) -> (i32, Vec<u8>) {
        let held = Arc::new(Mutex::new(Vec::new()));
        let shared = held.clone();
        let output: Output = Box::new(move |_, bytes| {
            if !is_live || bytes == NO_TESTS.as_bytes() {
                shared.lock().unwrap().extend_from_slice(bytes);
            }
            let mut stdout = io::stdout().lock();
            if is_live { stdout.write_all(bytes).and_then(|()| stdout.flush()) } else { Ok(()) }
        });
        let schedules = Schedules { explore: None, ..self.flags.schedules() };
        let options = Options { output: Some(output), ..options };
        let status = schedules.run(self.jit.clone(), self.entry, options);
        let mut held = std::mem::take(&mut *held.lock().unwrap());
        held.retain(|_| !is_live || status == 0);
        (status, held)
    }

    /// Searches the schedules of each test apart, so that each gets the whole search, and one's
    /// failure hides no other's.
    fn explore(&self, names: &[String]) -> Verdict {
        let (flags, mut passed) = (self.flags, true);
        let searches = match flags.run.as_deref() {
            None => names.iter().map(|name| Search::of(name)).collect(),
            Some(pattern) => self.matching(names, pattern),
        };
        for Search { title, pattern } in &searches {
            if flags.verbose {
                print(format!("=== RUN   {title}\n").as_bytes())?;
            }
            let pattern = if searches.len() == 1 { flags.run.as_deref() } else { Some(&**pattern) };
            let (args, start) = (flags.program_args(self.path, pattern), Instant::now());
            let mut command = respell(std::env::args_os());
            let own = command.iter().position(|word| word == "--").unwrap_or(command.len());
            if pattern != flags.run.as_deref() {
                command.splice(own..own, pattern.iter().flat_map(|it| ["--run".into(), it.into()]));
            }
            let schedules = flags.schedules();
            let status =
                schedules.search(self.jit.clone(), self.entry, args, command, flags.verbose);
            passed &= status == 0;
            if status != 0 || flags.verbose {
                let (word, seconds) =
                    (if status == 0 { "PASS" } else { "FAIL" }, start.elapsed().as_secs_f64());
                print(format!("--- {word}: {title} ({seconds:.2}s)\n").as_bytes())?;
            }
        }
        if !passed || flags.verbose || flags.paths.is_empty() {
            print(if passed { b"PASS\n" } else { b"FAIL\n" })?;
        }
        Ok((passed, if searches.is_empty() { " [no tests to run]" } else { "" }))
    }

    /// Package testing says what a pattern matches. One that it refuses, or that picks among
    /// subtests, makes a single search.
    fn matching(&self, names: &[String], pattern: &str) -> Vec<Search> {
        let mut args = self.flags.program_args(self.path, None);
        args.insert(1, format!("-test.list={pattern}").into_bytes());
        let (status, list) = self.run_once(Options { args, ..Options::default() }, false);
        if status != 0 || pattern.contains('/') {
            return vec![Search { title: pattern.to_owned(), pattern: pattern.to_owned() }];
        }
        let list = String::from_utf8_lossy(&list);
        let listed: rustc_hash::FxHashSet<&str> = list.lines().collect();
        let wanted =
            names.iter().filter(|name| pattern.is_empty() || listed.contains(name.as_str()));
        wanted.map(|name| Search::of(name)).collect()
    }
}

struct Search {
    title: String,
    /// For `-run`.
    pattern: String,
}

impl Search {
    fn of(name: &str) -> Search {
        Search { title: name.to_owned(), pattern: format!("^{name}$") }
    }
}

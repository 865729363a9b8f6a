//! `gol test`: finds and builds each package's tests, and sums up as `go test` does.

pub mod binary;
mod flags;
mod held;
mod runner;
mod spelling;

use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{env, fs, io, mem};

use binary::TestBinary;
pub use flags::Test;
use gol::check::{Checker, Program};
use gol::load::tests::{self, Suite, Target, WILDCARD};
use gol::load::{Context, paths};
use gol::source::SourceMap;
use gol::syntax::NodeIds;
use gol_runtime::Options;
use runner::{Runner, Verdict};
use rustc_hash::FxHashSet;
pub use spelling::respell;

use super::Executable;
use super::output::{Reported, fail, print, report, say};

pub fn test(flags: &Test) -> Result<(), Reported> {
    let context = flags.build.context();
    let targets = targets(&flags.paths, &context)?;
    if targets.len() > 1 && flags.tracing.trace.is_some() {
        return Err(fail("--trace takes one package"));
    }
    give_no_input()?;

    let mut has_failed = false;
    for target in &targets {
        has_failed |= test_package(target, &context, flags)? == Verdict::Failed;
    }
    if has_failed && flags.names_packages() {
        print("FAIL\n")?;
    }
    if has_failed { Err(Reported) } else { Ok(()) }
}

/// As under `go test`, a test that reads standard input finds it empty.
fn give_no_input() -> Result<(), Reported> {
    let replace = || Ok(rustix::stdio::dup2_stdin(fs::File::open("/dev/null")?)?);
    replace().map_err(|error: io::Error| fail(format!("cannot read /dev/null: {error}")))
}

fn targets(paths: &[PathBuf], context: &Context) -> Result<Vec<Target>, Reported> {
    if paths.is_empty() {
        return Ok(vec![Target::Directory(".".into())]);
    }
    if !paths.iter().any(|path| path.is_dir() || is_pattern(path) || is_import_path(path)) {
        return Ok(vec![Target::Files(paths.to_vec())]);
    }

    let mut targets = Vec::new();
    for path in paths {
        let text = path.to_string_lossy();
        let found = if is_import_path(path) {
            let mut sources = SourceMap::new();
            Target::imported(&text, context, &mut sources)
                .map_err(|errors| report(&errors, &sources))?
        } else if is_pattern(path) {
            Target::matching(&text, &context.environment)
        } else {
            vec![Target::Directory(path.clone())]
        };
        if found.is_empty() {
            say(format!("gol: warning: {text} matches no packages\n"));
        }
        targets.extend(found);
    }
    if targets.is_empty() {
        return Err(fail("no packages to test"));
    }

    // A package that is named twice is tested once.
    let mut seen = FxHashSet::default();
    targets.retain(|target| {
        let dir = target.directory();
        seen.insert(fs::canonicalize(dir).unwrap_or_else(|_| dir.to_owned()))
    });
    Ok(targets)
}

fn is_pattern(path: &Path) -> bool {
    path.to_string_lossy().contains(WILDCARD)
}

/// Whether an argument names nothing on the disk, and does not look as if it should.
fn is_import_path(path: &Path) -> bool {
    let text = path.to_string_lossy();
    let on_disk = match text.split_once(WILDCARD) {
        Some((start, _)) => start.rsplit_once('/').map_or(".", |(dir, _)| dir),
        None => &text,
    };
    let is_source = text.ends_with(".gol") || text.ends_with("_test.go");
    !text.starts_with(['.', '/']) && !is_source && !Path::new(on_disk).exists()
}

fn test_package(named: &Target, context: &Context, flags: &Test) -> Result<Verdict, Reported> {
    let (target, Built { suite, checker, program }) = build_with_package_if_needed(named, context);
    let Suite { path, names, errors, .. } = suite;
    if !errors.is_empty() {
        say(format!("# {path}\n"));
        report(&errors, &checker.sources);
        print(format!("FAIL\t{path} [build failed]\n"))?;
        return Ok(Verdict::Failed);
    }
    let Some(program) = program else {
        print(format!("?   \t{path}\t[no test files]\n"))?;
        return Ok(Verdict::NoTests);
    };

    let context = &Context { go_tree: checker.go_tree.clone(), ..context.clone() };
    let executable = Executable::new(checker, &program, &flags.schedules(), context)?;
    let name = format!("{}.test", path.rsplit('/').next().unwrap_or(&path));
    let mut options = Options::default();
    flags.tracing.apply(&executable.jit, &name, &mut options)?;

    // Where no file can be made, only a test that starts itself again has to fail.
    let binary = TestBinary::create(&name, &target, context).ok();
    if let Some(binary) = &binary {
        binary.delete_at_end_of(&mut options);
    }
    let binary_path = binary.as_ref().map_or(Path::new(&name), |binary| &binary.path);

    let runner = Runner { executable, flags, binary: binary_path };
    let start = Instant::now();
    let verdict = within(target.directory(), || match flags.schedules().explore {
        Some(_) if flags.list.is_none() => match &binary {
            Some(binary) => binary.guard(|| runner.explore(&names)),
            None => runner.explore(&names),
        },
        _ => runner.run(options),
    })?;

    let (word, remark) = match verdict {
        Verdict::Passed => ("ok  ", ""),
        Verdict::NoTests => ("ok  ", " [no tests to run]"),
        Verdict::Failed => ("FAIL", ""),
    };
    print(format!("{word}\t{path}\t{:.3}s{remark}\n", start.elapsed().as_secs_f64()))?;
    Ok(verdict)
}

/// Does `work` with `dir` as the working directory.
fn within<T>(dir: &Path, work: impl FnOnce() -> Result<T, Reported>) -> Result<T, Reported> {
    let refused = |error| fail(format!("cannot enter {}: {error}", dir.display()));
    let home = env::current_dir().map_err(refused)?;
    env::set_current_dir(dir).map_err(refused)?;
    let result = work();
    env::set_current_dir(home).map_err(refused)?;
    result
}

struct Built {
    suite: Suite,
    checker: Checker,
    /// None if there are errors, or no test files.
    program: Option<Program>,
}

/// Builds a target, or if that is a test file that fails alone, the file with its package.
fn build_with_package_if_needed(target: &Target, context: &Context) -> (Target, Built) {
    let pwd = paths::as_the_shell_names(target.directory());
    let built = build(target, context, Some(&pwd));
    if !built.suite.errors.is_empty()
        && let Some(whole) = target.with_its_package(&context.environment)
    {
        let built = build(&whole, context, Some(&pwd));
        return (whole, built);
    }
    (target.clone(), built)
}

fn build(target: &Target, context: &Context, pwd: Option<&Path>) -> Built {
    let mut checker = Checker::new(SourceMap::new(), NodeIds::default());
    checker.go_tree = context.go_tree.clone();
    let mut suite = tests::load(target, context, pwd, &mut checker.sources, &mut checker.node_ids);

    let mut program = None;
    if suite.errors.is_empty() && !suite.packages.is_empty() {
        match checker.check_program(mem::take(&mut suite.packages)) {
            Ok(checked) => program = Some(checked),
            Err(errors) => suite.errors = errors,
        }
    }
    Built { suite, checker, program }
}

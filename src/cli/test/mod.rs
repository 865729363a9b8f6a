//! `gol test`: finds and builds each package's tests, and sums up as `go test` does.

pub mod binary;
mod cover;
mod drain;
mod flags;
mod json;
mod runner;
mod spelling;

use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{env, fs, io, mem};

use binary::TestBinary;
pub use flags::Test;
use gol::cache::Cache;
use gol::check::{Checker, Program};
use gol::diagnostics;
use gol::load::tests::{self, Suite, Target, WILDCARD};
use gol::load::{Context, paths};
use gol::source::SourceMap;
use gol::syntax::NodeIds;
use gol_runtime::Options;
use runner::{Runner, Verdict};
use rustc_hash::FxHashSet;
pub use spelling::respell;

use super::output::{Reported, fail, print, report, say};
use super::{Executable, profile};

pub fn test(flags: &Test) -> Result<(), Reported> {
    let context = flags.build.context();
    let targets = targets(&flags.paths, &context)?.into_iter();
    let mut targets: Vec<Target> =
        targets.flat_map(|target| target.with_scripts_apart(&context.environment)).collect();
    // What is named twice is tested once.
    let mut seen = FxHashSet::default();
    targets.retain(|target| seen.insert(target.identity()));
    if targets.len() > 1 && flags.tracing.trace.is_some() {
        return Err(fail("--trace takes one package"));
    }
    if targets.len() > 1 && flags.cpuprofile.is_some() {
        return Err(fail("--cpuprofile takes one package"));
    }
    let context = Context { coverage: flags.cover.start(&context)?, ..context };
    give_no_input()?;

    let mut has_failed = false;
    for target in &targets {
        has_failed |=
            matches!(test_package(target, &context, flags)?, Verdict::Failed | Verdict::NotBuilt);
    }
    if has_failed && flags.names_packages() && !flags.json {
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
    let (files, packages): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|it| is_file(it));

    let mut targets = Vec::from_iter((!files.is_empty()).then_some(Target::Files(files)));
    for path in &packages {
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
    Ok(targets)
}

/// Whether an argument names a file, or looks as if it should.
fn is_file(path: &Path) -> bool {
    let is_source = path.extension().is_some_and(|ending| ending == "go" || ending == "gol");
    (path.exists() || is_source) && !path.is_dir() && !is_pattern(path) && !is_import_path(path)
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
    let (target, built) = build_with_package_if_needed(named, context);
    let Suite { path, errors, .. } = &built.suite;
    if !errors.is_empty() && flags.json {
        let errors = diagnostics::render(errors, &built.checker.sources, false);
        json::report_build_failure(path, &format!("# {path}\n{errors}"))?;
    } else if !errors.is_empty() {
        say(format!("# {path}\n"));
        report(errors, &built.checker.sources);
    }

    let path = path.clone();
    let test = || test_built(&target, built, context, flags);
    if flags.json { json::as_events(&path, test) } else { test() }
}

/// Runs the tests, if there are any, and prints the package's summary.
fn test_built(
    target: &Target,
    Built { suite, checker, program }: Built,
    context: &Context,
    flags: &Test,
) -> Result<Verdict, Reported> {
    let Suite { path, names, blocks, errors, .. } = suite;
    let mark = flags.mark();
    if !errors.is_empty() {
        print(format!("{mark}FAIL\t{path} [build failed]\n"))?;
        return Ok(Verdict::NotBuilt);
    }
    let Some(program) = program else {
        if blocks.is_empty() {
            print(format!("{mark}?   \t{path}\t[no test files]\n"))?;
            return Ok(Verdict::NoTestFiles);
        }
        flags.cover.record_unreached(&blocks)?;
        print(format!("\t{path}\t\tcoverage: 0.0% of statements\n"))?;
        return Ok(Verdict::NoTests);
    };

    let context = &Context { go_tree: checker.go_tree.clone(), ..context.clone() };
    let profiled = flags.cpuprofile.is_some();
    let executable =
        Executable::new(checker, &program, &flags.schedules(), &flags.tracing, profiled, context)?;
    let name = format!("{}.test", path.rsplit('/').next().unwrap_or(&path));
    let mut options = Options::default();
    flags.tracing.apply(&executable.jit, &name, &mut options)?;
    if let Some(path) = &flags.cpuprofile {
        profile::record(path, None, &mut options)?;
    }

    // Where no file can be made, only a test that starts itself again has to fail.
    let binary = TestBinary::create(&name, target, context).ok();
    if let Some(binary) = &binary {
        binary.delete_at_end_of(&mut options);
    }
    let binary_path = binary.as_ref().map_or(Path::new(&name), |binary| &binary.path);

    let paths = if flags.names_packages() { arguments_for(target) } else { Vec::new() };
    let runner = Runner { executable, flags, paths, binary: binary_path };
    let start = Instant::now();
    let (verdict, coverage) = within(target.directory(), || match flags.schedules().explore {
        Some(_) if flags.list.is_none() => {
            let search = || Ok((runner.explore(&names)?, String::new()));
            match &binary {
                Some(binary) => binary.guard(search),
                None => search(),
            }
        }
        _ => runner.run(options),
    })?;

    let word = if verdict == Verdict::Failed { "FAIL" } else { "ok  " };
    let remark = if verdict == Verdict::NoTests { " [no tests to run]" } else { "" };
    let seconds = start.elapsed().as_secs_f64();
    print(format!("{mark}{word}\t{path}\t{seconds:.3}s{coverage}{remark}\n"))?;
    Ok(verdict)
}

fn arguments_for(target: &Target) -> Vec<PathBuf> {
    match target {
        Target::Directory(dir) if dir.starts_with(".") => vec![dir.clone()],
        Target::Directory(dir) => vec![Path::new(".").join(dir)],
        Target::Files(files) => files.clone(),
        Target::Imported { path, .. } => vec![path.into()],
        Target::Script(test) => vec![test.clone()],
    }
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
    let context = &Context { cache: Cache::from_environment(), ..context.clone() };
    let mut checker =
        Checker::new(SourceMap::new(), NodeIds::default()).with_cache(context.cache.clone());
    checker.go_tree = context.go_tree.clone();
    let mut suite = tests::load(target, context, pwd, &mut checker.sources, &mut checker.node_ids);

    let mut program = None;
    if suite.errors.is_empty() && !suite.packages.is_empty() {
        match checker.check_program(mem::take(&mut suite.packages)) {
            Ok(checked) => program = Some(checked),
            Err(errors) => suite.errors = errors,
        }
    }

    // Errors are to be shown in the source as it was written.
    if !suite.errors.is_empty() && context.coverage.is_some() {
        let plain = build(target, &Context { coverage: None, ..context.clone() }, pwd);
        if !plain.suite.errors.is_empty() {
            return plain;
        }
    }
    Built { suite, checker, program }
}

//! The file that a test knows as `os.Args[0]` and `os.Executable()`.
//!
//! Tests run inside gol, but many start themselves again, to see a crash or an exit from outside. So
//! each package gets a stand-in for Go's test binary: a `#!` file that has gol build the same tests,
//! whatever the new process's directory and environment. After that line come fields that end in NULs:
//! gol's working directory, the variables of [`Environment`], the required modules, Go's tree, the
//! kind of target and its paths.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{self, Path, PathBuf};
use std::{env, fs, process};

use gol::load::tests::Target;
use gol::load::tree::GoTree;
use gol::load::{Context, Environment, ModuleVersion, Requirements};
use gol::source::Span;
use gol_runtime::{Options, Supervision};
use tempfile::TempDir;

use super::flags::Timeout;
use super::{Built, build, within};
use crate::cli::Executable;
use crate::cli::output::{Reported, fail, report};
use crate::cli::schedules::Schedules;

/// gol's first argument when the kernel starts it for such a file.
pub const OPTION: &str = "--test-binary";

/// It is deleted when it is dropped.
pub struct TestBinary {
    dir: TempDir,
    pub path: PathBuf,
}

/// What a test binary builds.
struct Recipe {
    /// What the target's paths are relative to.
    home: PathBuf,
    context: Context,
    target: Target,
}

impl TestBinary {
    pub fn create(name: &str, target: &Target, context: &Context) -> io::Result<TestBinary> {
        let recipe =
            Recipe { home: env::current_dir()?, context: context.clone(), target: target.clone() };
        // Unlike gol's own path, this one is short and has no spaces, as `#!` requires.
        let process = fs::read_link("/proc/self")?;
        let mut contents = format!("#!/proc/{}/exe {OPTION}\n", process.display()).into_bytes();
        recipe.encode(&mut contents);

        let dir = tempfile::Builder::new().prefix("gol-test").tempdir()?;
        let path = dir.path().join(name);
        fs::File::options()
            .write(true)
            .create_new(true)
            .mode(0o755)
            .open(&path)?
            .write_all(&contents)?;
        Ok(TestBinary { dir, path })
    }

    /// Sees that it is deleted even if a signal ends gol during a search.
    pub fn guard<T>(&self, search: impl FnOnce() -> T) -> T {
        gol_runtime::with_epilogue(|| _ = fs::remove_dir_all(&self.dir), search)
    }

    /// The same for a single run, which may handle signals itself.
    pub fn delete_at_end_of(&self, run: &mut Options) {
        let dir = self.dir.path().to_owned();
        // A test may have deleted it already.
        run.at_end(move |_| _ = fs::remove_dir_all(&dir));
    }
}

/// Runs the tests of the binary at `path`, as a program with these arguments, and ends the process.
pub fn run(path: &Path, arguments: Vec<OsString>) -> Result<(), Reported> {
    let unreadable = |error| fail(format!("cannot read {}: {error}", path.display()));
    let path = path::absolute(path).map_err(unreadable)?;
    let Recipe { home, context, target } = Recipe::decode(&fs::read(&path).map_err(unreadable)?)
        .ok_or_else(|| fail(format!("{} is no test binary", path.display())))?;

    let Built { suite, checker, program } = within(&home, || Ok(build(&target, &context, None)))?;
    let Some(program) = program else { return Err(report(&suite.errors, &checker.sources)) };
    let schedules = Schedules::default();
    let executable =
        Executable::new(checker, &program, &schedules, &Default::default(), false, &context)?;

    let timeout =
        arguments.iter().rev().find_map(|word| word.to_str()?.strip_prefix("-test.timeout="));
    let limit = timeout.and_then(|text| Timeout::parse(text).ok()?.limit());
    let options = Options {
        args: [path.into()].into_iter().chain(arguments).map(OsString::into_vec).collect(),
        exit: Some(process::exit),
        supervision: Some(Supervision { limit }),
        discounts_compiling: true,
        ..Options::default()
    };
    process::exit(schedules.run_once(&executable, options))
}

impl Recipe {
    fn encode(&self, bytes: &mut Vec<u8>) {
        let Environment { godebug, goflags, gowork, gomodcache, .. } = &self.context.environment;
        let modules: String =
            self.context.requirements.modules().map(|module| format!("{module}\n")).collect();
        let mut fields =
            vec![self.home.as_os_str(), godebug, goflags, gowork, gomodcache, modules.as_ref()];
        fields.push(match &self.context.go_tree {
            GoTree::Found(dir) => dir.as_ref(),
            _ => OsStr::new(""),
        });

        match &self.target {
            Target::Directory(dir) => fields.extend([OsStr::new("directory"), dir.as_ref()]),
            Target::Imported { path, dir } => {
                fields.extend([OsStr::new("imported"), path.as_ref(), dir.as_ref()])
            }
            Target::Script(test) => fields.extend([OsStr::new("script"), test.as_ref()]),
            Target::Files(files) => {
                fields.push(OsStr::new("files"));
                fields.extend(files.iter().map(|file| file.as_os_str()));
            }
        }

        for field in fields {
            bytes.extend(field.as_bytes());
            bytes.push(0);
        }
    }

    fn decode(file: &[u8]) -> Option<Recipe> {
        let fields = file[memchr::memchr(b'\n', file)? + 1..].strip_suffix(b"\0")?;
        let fields: Vec<&OsStr> = fields.split(|&byte| byte == 0).map(OsStr::from_bytes).collect();
        let [home, godebug, goflags, gowork, gomodcache, modules, tree, kind, paths @ ..] =
            &fields[..]
        else {
            return None;
        };

        let environment = Environment {
            godebug: godebug.into(),
            goflags: goflags.into(),
            gowork: gowork.into(),
            gomodcache: gomodcache.into(),
            ..Environment::default()
        };
        let mut requirements = Requirements::default();
        for line in modules.to_str()?.lines() {
            let (path, version) = line.split_once(' ')?;
            requirements.add(ModuleVersion::parse(path, version).ok()?, Span::default());
        }

        let target = match (kind.to_str()?, paths) {
            ("directory", [dir]) => Target::Directory(dir.into()),
            ("imported", [path, dir]) => {
                Target::Imported { path: path.to_str()?.to_owned(), dir: dir.into() }
            }
            ("script", [test]) => Target::Script(test.into()),
            ("files", [_, ..]) => Target::Files(paths.iter().map(PathBuf::from).collect()),
            _ => return None,
        };
        let go_tree = if tree.is_empty() { GoTree::Unsought } else { GoTree::Found(tree.into()) };
        Some(Recipe {
            home: home.into(),
            context: Context { environment, requirements, go_tree, ..Context::default() },
            target,
        })
    }
}

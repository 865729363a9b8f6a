//! That the cache of compiled code saves work, and never changes an answer.

mod support;

use std::fmt::Write;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use support::{Run, gol, gol_after};
use tempfile::TempDir;

/// It compiles enough to be worth saving.
const SCRIPT: &str = r#"
    counts := map[string]int{}
    for _, word := range strings.Fields("b a c a b a") { counts[word]++ }
    out := bufio.NewWriter(os.Stdout)
    defer out.Flush()
    for _, word := range slices.Sorted(maps.Keys(counts)) { fmt.Fprint(out, word, counts[word]) }
"#;
const PRINTED: &str = "a3b2c1";

/// A module's folder, with a cache of its own.
struct Project(TempDir);

impl Project {
    fn new() -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        project.write("go.mod", "module m\n\ngo 1.26\n");
        project
    }

    /// Every file has the same date, whenever it is written.
    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        File::open(path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }

    /// Waits until the files are old enough for the cache to go by their times.
    fn settle(&self) {
        let changed = fs::metadata(self.0.path()).unwrap().ctime_nsec();
        thread::sleep(Duration::from_millis(if changed == 0 { 2200 } else { 120 }));
    }

    fn cache(&self) -> PathBuf {
        self.0.path().join("_cache")
    }

    fn packs(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.cache().join("packs")).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    fn gol(&self, args: &[&str]) -> Command {
        let mut command = gol(args);
        command.current_dir(self.0.path()).env("GOLCACHE", self.cache());
        command
    }

    /// What it prints, which must be what it prints without the cache, and the functions that it lowers.
    #[track_caller]
    fn run(&self, args: &[&str]) -> (String, Vec<String>) {
        self.run_listing(args, &["compiled", "reused"])
    }

    /// The same, with the functions that `GOLDEBUG=compile` reports by one of these verbs.
    #[track_caller]
    fn run_listing(&self, args: &[&str], verbs: &[&str]) -> (String, Vec<String>) {
        let cached = Run::of(self.gol(args).env("GOLDEBUG", "compile")).passed();
        assert_eq!(cached.stdout, Run::of(self.gol(args).env("GOLCACHE", "off")).output());
        let reports = cached.stderr.lines().filter_map(|line| line.split_once(' '));
        let listed = reports.filter(|(verb, _)| verbs.contains(verb));
        let names = listed.map(|(_, rest)| rest.rsplit_once(": ").unwrap().0.to_owned()).collect();
        (cached.stdout, names)
    }
}

#[test]
fn a_second_run_compiles_nothing_until_the_cache_is_cleaned() {
    let project = Project::new();
    let (printed, compiled) = project.run(&["-e", SCRIPT]);
    assert_eq!(printed, PRINTED);
    assert_eq!(project.run(&["-e", SCRIPT]).1, [""; 0]);

    Run::of(&mut project.gol(&["clean"])).output();
    assert_eq!(project.packs().len(), 0);
    assert_eq!(project.run(&["-e", SCRIPT]).1, compiled);
}

#[test]
fn the_cache_is_where_the_environment_says() {
    let home = tempfile::tempdir().unwrap();
    let home = home.path();
    let run = |settings: &[(&str, &Path)]| {
        let mut command = gol(&["-e", SCRIPT]);
        command.env_remove("GOLCACHE").env_remove("XDG_CACHE_HOME").env("HOME", home);
        assert_eq!(
            Run::of(command.envs(settings.iter().copied()).current_dir(home)).output(),
            PRINTED
        );
    };
    run(&[("GOLCACHE", Path::new("off"))]);
    assert_eq!(fs::read_dir(home).unwrap().count(), 0);
    run(&[]);
    assert!(home.join(".cache/gol/packs").is_dir());
    run(&[("XDG_CACHE_HOME", &home.join("caches"))]);
    assert!(home.join("caches/gol/packs").is_dir());
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_time() {
    let project = Project::new();
    let mut limited = gol_after("ulimit -f 0", SCRIPT);
    assert_eq!(Run::of(limited.env("GOLCACHE", project.cache())).output(), PRINTED);
    assert_eq!(project.packs().len(), 0);

    let mut in_a_file = project.gol(&["-e", SCRIPT]);
    assert_eq!(Run::of(in_a_file.env("GOLCACHE", "go.mod/cache")).output(), PRINTED);
}

#[test]
fn many_processes_share_a_cache() {
    let project = Project::new();
    let start = |number| {
        let script =
            format!("{SCRIPT}\nfmt.Fprint(out, slices.Repeat([]int{}{{7}}, 2))", 8 << (number % 4));
        project.gol(&["-e", &script]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for child in Vec::from_iter((0..24).map(start)) {
        assert_eq!(
            Run::from(child.wait_with_output().unwrap()).output(),
            format!("{PRINTED}[7 7]")
        );
    }
}

#[test]
fn embedded_files_tags_and_changed_errors_are_seen() {
    let project = Project::new();
    let main = |extra| {
        format!(
            "package main\nimport (_ \"embed\"; \"bufio\"; \"fmt\"; \"io\"; \"strings\")\n\
             //go:embed note\nvar note string\n\
             func main() {{ {extra}\n _, err := bufio.NewReader(strings.NewReader(\"\")).ReadString(0)\n\
             fmt.Print(note, tag, \" \", err, \" \", err == io.EOF) }}\n"
        )
    };
    project.write("main.go", &main(""));
    project.write("on.go", "//go:build on\npackage main\nconst tag = \"+\"\n");
    project.write("off.go", "//go:build !on\npackage main\nconst tag = \"-\"\n");
    project.write("note", "one");
    assert_eq!(project.run(&["run", "."]).0, "one- EOF true");
    project.write("note", "two");
    assert_eq!(project.run(&["run", "."]).0, "two- EOF true");
    assert_eq!(project.run(&["run", "--tags", "on", "."]).0, "two+ EOF true");
    project.write("main.go", &main("io.EOF = fmt.Errorf(\"the end\")"));
    assert_eq!(project.run(&["run", "."]).0, "two- the end true");
}

#[test]
fn an_edit_sends_only_what_has_changed_through_cranelift() {
    let project = Project::new();
    let run = |above: &str, factor: u32, text: &str, callee: &str| {
        let script = format!(
            "{above}
             //go:noinline
             func scale(n int) int {{ return n * {factor} }}
             //go:noinline
             func negate(n int) int {{ return -n }}
             //go:noinline
             func show(n int) {{
                 defer func() {{ _, _, line, _ := runtime.Caller(0); fmt.Print(line, recover() != nil) }}()
                 fmt.Print(`{text}`, {callee}(n), ` `)
                 _ = []int{{}}[n]
             }}
             show(scale(negate(1)))
             {SCRIPT}"
        );
        project.write("main.gol", &script);
        project.run_listing(&["run", "main.gol"], &["compiled"])
    };
    assert_eq!(run("", 7, "a", "scale").0, format!("a-49 8 true{PRINTED}"));

    // The same instructions serve other lines, other data and another callee.
    let (printed, compiled) = run("\n\n", 11, "b", "negate");
    assert_eq!(printed, format!("b11 10 true{PRINTED}"));
    assert_eq!(compiled, ["main.scale"]);

    // What one edit has reused is still there for the next.
    assert_eq!(run("", 11, "c", "negate").1, [""; 0]);
}

#[test]
fn a_traceback_through_cached_code_is_the_same() {
    let project = Project::new();
    let script = format!(
        "{SCRIPT}\nsync.OnceFunc(func() {{ slices.SortFunc([]int{{1, 2}}, func(a, b int) int {{ return a / (a - a) }}) }})()"
    );
    let run = || Run::of(&mut project.gol(&["-e", &script])).ended_with(2).stderr;
    let first = run();
    assert!(first.contains("slices.SortFunc[...]") && !project.packs().is_empty(), "{first}");
    let lines = |text: &str| {
        Vec::from_iter(text.lines().map(|line| line.split(" +0x").next().map(String::from)))
    };
    assert_eq!(lines(&run()), lines(&first));
}

/// An imported package with all that a synopsis has to remember, and a layout that gofmt would change.
const IMPORTED: &str = r#"package odd
    import (. "strings"; . "path"; "fmt"; "io"; "unsafe"; "m/named/v2")
    var First, Second = pair(); var _ = note("blank"); var Late = note("late")
    var Large [100_000]int
    var order []string
    func pair() (int, int) { return note(Repeat("p", Late)), 2 }
    func note(text string) int { order = append(order, text); return len(order) }
    func init() { Large[99_999] = note("init"); io.EOF = fmt.Errorf("over") }
    const Text = `
func Order() {}
`
    type Box[T any] struct{ Value T }
    func (b *Box[T]) Get() T { return b.Value }
    func one() any { type local int; return Box[local]{} }
    func Two() any { type local int; return Box[local]{} }
    //go:linkname now runtime.nanotime
    func now() int64
    func Order() string { return fmt.Sprint(order, now() > 0, Base(other.Name), Large[99_999]) }
    func Word(value any) int { return *(*[2]*int)(unsafe.Pointer(&value))[1] }
    func Shared() (last func() int) {
        for i := 0; i < 2; i++ { last = func() int { return i } }
        return
    }
"#;

#[test]
fn an_imported_package_means_the_same_by_its_synopsis() {
    let project = Project::new();
    project.write("odd/odd.go", &format!("//go:build go1.21\n\n{IMPORTED}"));
    project.write("named/v2/other.go", "package other\nconst Name = `other`");
    let run = |expression: &str| {
        let imports = r#"import ("bufio"; "fmt"; "strings"; "m/odd")"#;
        let ended = r#"_, err := bufio.NewReader(strings.NewReader("")).ReadByte()"#;
        let main = format!("func main() {{ {ended}; fmt.Print(err, ` `, {expression}) }}");
        project.write("main.go", &format!("package main; {imports}; {main}"));
        project.run(&["run", "."]).0
    };
    project.settle();
    assert_eq!(run("odd.Second"), "over 2");
    assert_eq!(run("odd.Order()"), "over [blank late pp init] trueother4");
    assert_eq!(run("odd.Word(7), odd.Shared()()"), "over 7 2");
    assert_eq!(run("fmt.Sprintf(`%T`, odd.Two())"), "over odd.Box[m/odd.local·2]");
    assert_eq!(run("(&odd.Box[int]{3}).Get()"), "over 3");

    // An error in a package that has not changed is found when one that it imports does.
    project.write("named/v2/other.go", "package other\nconst Nome = `other`");
    project.settle();
    let errors = Run::of(&mut project.gol(&["run", "."])).stderr;
    assert!(errors.contains("undefined: other.Name"), "{errors}");
}

#[test]
fn a_package_with_a_synopsis_is_not_parsed_again() {
    let project = Project::new();
    project.write("main.go", "package main; import `m/used`; func main() { print(used.A) }");
    project.write("used/used.go", "package used; const A = 1");
    project.settle();
    let parsed = || {
        let cache = gol::cache::Cache::at(&project.cache());
        let mut context = gol::load::Context { cache, ..Default::default() };
        let (mut sources, mut ids) = Default::default();
        let root = gol::load::Input::Path(project.0.path().into());
        let packages = context.load(&root, &mut sources, &mut ids).unwrap();
        let files = Vec::from_iter(packages.iter().map(|package| package.files.len()));

        let mut checker = gol::check::Checker::new(sources, ids).with_cache(context.cache.clone());
        checker.check_program(packages).unwrap();
        context.cache.unwrap().save();
        files
    };
    assert_eq!([parsed(), parsed()], [[1, 1], [0, 1]]);
}

const PACKAGES: usize = 4;
const CHOICES: usize = 8;

/// A package that imports all before it, in which each of `choices` decides something that others' code
/// can depend on. Every choice has the same length of source.
fn package(number: usize, choices: [usize; CHOICES]) -> String {
    let [constant, width, order, keeps, method, kind, size, message] = choices;
    let imports: String = (0..number).map(|other| format!("\"m/p{other}\"; ")).collect();
    let width = ["int8 ", "int32", "int64"][width];
    let fields = [format!("N {width}; P *int"), format!("P *int; N {width}")][order % 2].clone();
    let keeps = ["_    = p", "Kept = p", "_    = 1"][keeps];
    let method = ["Extra", "Other", "Third"][method];
    let kind = ["[]int ", "string", "[2]any"][kind];

    let mut uses = String::new();
    for other in 0..number {
        write!(
            uses,
            "{{ n := Constant + 1; item := p{other}.Make(&n); p{other}.Table[n%len(p{other}.Table)] += n
               var shape p{other}.Shape = Item{{N: p{other}.Constant}}
               _, has := any(item).(interface{{ Extra() }})
               runtime.GC()
               text += fmt.Sprint(item.N, *item.P, shape.Size(), has, p{other}.Table, p{other}.Kept == &n,
                   p{other}.Zero[Item](), p{other}.Err == errors.Unwrap(p{other}.Fail()), p{other}.Run(depth-1)) }}\n"
        )
        .unwrap();
    }
    format!(
        "package p{number}
         import ({imports}\"errors\"; \"fmt\"; \"runtime\")
         const Constant = {constant}
         type Item struct {{ {fields} }}
         type Shape interface {{ Size() int }}
         var Table [{size}+2]int
         var Kept *int
         var Err = errors.New(\"error {message}\")
         func (i Item) Size() int {{ return int(i.N+126) + Constant }}
         func (Item) {method}() {{}}
         func Make(p *int) Item {{ keep(p); return Item{{N: Constant, P: p}} }}
         //go:noinline
         func keep(p *int) {{ {keeps} }}
         func Fail() error {{ return fmt.Errorf(\"failed: %w\", Err) }}
         func Zero[T any]() string {{ type local struct {{ t T; k {kind} }}; return fmt.Sprintf(\"%T %[1]v\", local{{}}) }}
         //go:noinline
         func Run(depth int) (text string) {{
             defer func() {{ _, _, line, _ := runtime.Caller(0); text += fmt.Sprint(line, recover(), Err) }}()
             if depth == 0 {{ panic(Item{{N: Constant}}) }}
             {uses}
             return
         }}\n"
    )
}

#[test]
fn random_edits_and_damage_never_change_the_answer() {
    let mut rng = Rng::with_seed(1);
    let project = Project::new();
    let last = PACKAGES - 1;
    project.write("main.go", &format!("package main\nimport (\"fmt\"; \"m/p{last}\")\nfunc main() {{ fmt.Print(p{last}.Run(2)) }}\n"));
    let mut choices = [[0; CHOICES]; PACKAGES];
    let write =
        |number, choices| project.write(&format!("p{number}/p.go"), &package(number, choices));
    (0..PACKAGES).for_each(|number| write(number, choices[number]));
    project.settle();
    let mut answers = vec![project.run(&["run", "."]).0];

    for round in 0..12 {
        let edited = rng.usize(..PACKAGES);
        for _ in 0..3 {
            choices[edited][rng.usize(..CHOICES)] = rng.usize(..3);
        }
        write(edited, choices[edited]);
        if rng.bool() {
            project.settle();
        }

        let is_damaged = round % 3 == 2;
        for pack in project.packs().into_iter().filter(|_| is_damaged) {
            let mut bytes = fs::read(&pack).unwrap();
            for _ in 0..4 {
                let at = rng.usize(..bytes.len());
                bytes[at] = rng.u8(..);
            }
            bytes.truncate(rng.usize(bytes.len() / 2..2 * bytes.len()));
            fs::remove_file(&pack).unwrap();
            fs::write(pack, bytes).unwrap();
        }

        let (answer, compiled) = project.run(&["run", "."]);
        answers.push(answer);
        for imported in (0..edited).filter(|_| !is_damaged) {
            assert!(
                !compiled.contains(&format!("m/p{imported}.Run")),
                "round {round}: {compiled:?}"
            );
        }
    }
    answers.dedup();
    assert!(answers.len() > 6, "few edits changed the answer");
}

#[test]
fn a_host_can_ask_for_a_cache() {
    let project = Project::new();
    for is_cached in [false, true] {
        // SAFETY: the script writes no file.
        let compiler = unsafe { gol::Compiler::new().with_cache(project.cache()) };
        assert_eq!(!project.packs().is_empty(), is_cached);
        let output = gol::Capture::new();
        let program = compiler.compile("script", SCRIPT).unwrap();
        program.run(gol::Settings::new().stdout(output.clone())).unwrap();
        assert_eq!(output.take(), PRINTED);
    }
}

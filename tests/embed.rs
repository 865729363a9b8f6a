//! The crate's API, as a host uses it. Tests run on threads with Rust's ordinary 2 MB of stack.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::time::Duration;
use std::{env, thread};

use gol::{ByteString, Capture, Compiler, Error, Instance, Program, Settings};

fn compile(source: &str) -> Program {
    Compiler::new().compile("s.gol", source).unwrap_or_else(|error| panic!("{error}"))
}

fn start(compiler: Compiler, source: &str) -> Instance {
    let program = compiler.compile("s.gol", source).unwrap_or_else(|error| panic!("{error}"));
    program.instance(Settings::new())
}

fn printed(program: &Program, settings: Settings) -> String {
    let output = Capture::new();
    assert_eq!(program.run(settings.stdout(output.clone())), Ok(()));
    output.take()
}

fn mistakes(compiler: &Compiler, source: &str) -> Vec<(u32, u32, String)> {
    let error = compiler.compile("s.gol", source).unwrap_err();
    error.diagnostics.into_iter().map(|found| (found.line, found.column, found.message)).collect()
}

#[test]
fn compile_errors_are_data() {
    let compiler = Compiler::new();
    assert_eq!(
        mistakes(&compiler, "x := 1\nx = y\nprintln(z)"),
        [(2, 5, "undefined: y".to_owned()), (3, 9, "undefined: z".to_owned())]
    );
    let rendered = compiler.compile("s.gol", "x := (").unwrap_err().to_string();
    assert!(rendered.starts_with("s.gol:1:"), "{rendered}");
    for source in ["import \"internal/raw\"", "import \"a.b/c\"", "host.serve()", "func f()"] {
        assert_eq!(mistakes(&compiler, source).len(), 1, "{source}");
    }
    for name in ["lower", "", "Two words", "Square²"] {
        let message = format!("host function {name:?} needs a Go name that starts with a capital");
        assert_eq!(mistakes(&Compiler::new().function(name, || ()), ""), [(0, 0, message)]);
    }
}

#[test]
fn only_allowed_packages_are_imported() {
    let compiler = Compiler::new().allow(["fmt"]).function("One", || 1_i64);
    let refusal = |line, column| [(line, column, "package os is not allowed here".to_owned())];
    assert_eq!(mistakes(&compiler, "fmt.Println(os.Args)"), refusal(1, 13));
    assert_eq!(mistakes(&compiler, "import . \"os\"\nExit(1)"), refusal(1, 10));
    assert_eq!(mistakes(&compiler, "package main\nimport _ \"os\""), refusal(2, 10));
    let go = "package main\nimport (\"fmt\"; \"host\")\nfunc main() { fmt.Print(host.One()) }";
    assert_eq!(printed(&compiler.compile("s.go", go).unwrap(), Settings::new()), "1");
}

#[test]
fn what_can_corrupt_memory_needs_the_hosts_word() {
    let value = "v := reflect.ValueOf(new(7))\n";
    for (source, what) in [
        ("println(*(*int)(unsafe.Add(nil, v.Pointer())))", "package unsafe"),
        ("println(*(*int)(v.UnsafePointer()))", "converting an unsafe.Pointer"),
        (
            "println(reflect.NewAt(v.Elem().Type(), v.UnsafePointer()).Elem().Int())",
            "reflect.NewAt",
        ),
        (
            "f := reflect.SliceAt; println(f(v.Elem().Type(), v.UnsafePointer(), 1).Index(0).Int())",
            "reflect.SliceAt",
        ),
    ] {
        let source = format!("{value}{}", source.replace("println", "fmt.Print"));
        let refusals = mistakes(&Compiler::new(), &source);
        assert!(refusals.iter().any(|refusal| refusal.2 == format!("{what} is not allowed here")));

        // SAFETY: each script reads its own variable, at its own type.
        let trusting = unsafe { Compiler::new().allow_unsafe() };
        assert_eq!(printed(&trusting.compile("s.gol", &source).unwrap(), Settings::new()), "7");
    }

    let raw = "syscall.Syscall is not allowed here".to_owned();
    assert_eq!(mistakes(&Compiler::new(), "syscall.Syscall(39, 0, 0, 0)"), [(1, 1, raw)]);

    let convert = "fmt.Print(reflect.ValueOf(v.UnsafePointer()).CanConvert(v.Type()))";
    assert_eq!(printed(&compile(&format!("{value}{convert}")), Settings::new()), "false");
}

#[test]
fn system_calls_need_the_hosts_consent_and_keep_to_the_scripts_directory_and_output() {
    for (source, name) in [
        ("syscall.Syscall(syscall.SYS_GETPID, 0, 0, 0)", "Syscall"),
        ("_ = syscall.Close", "Close"),
        ("import . \"syscall\"\nMunmap(nil)", "Munmap"),
    ] {
        let refusal = format!("syscall.{name} is not allowed here");
        assert_eq!(mistakes(&Compiler::new(), source)[0].2, refusal);
    }
    let harmless = "fmt.Print(syscall.AF_INET, syscall.Getpid() > 0, new(syscall.PtraceRegs).PC())";
    assert_eq!(printed(&compile(harmless), Settings::new()), "2 true 0");

    let source = r#"
        syscall.Chdir("/dev")
        wd, _ := syscall.Getwd()
        syscall.Write(1, fmt.Append(nil, wd, syscall.Stat("null", new(syscall.Stat_t))))"#;
    // SAFETY: the script passes no address of its own making, and closes nothing.
    let trusting = unsafe { Compiler::new().allow_unsafe() };
    assert_eq!(printed(&trusting.compile("s.gol", source).unwrap(), Settings::new()), "/dev<nil>");
    assert_ne!(std::env::current_dir().unwrap().as_os_str(), "/dev");
}

#[test]
fn a_script_embeds_none_of_the_hosts_files() {
    let refusal = "go:embed: an embedded script cannot read its host's files".to_owned();
    assert_eq!(
        mistakes(&Compiler::new(), "//go:embed Cargo.toml\nvar s string"),
        [(1, 1, refusal)]
    );
}

#[test]
fn the_host_calls_with_rust_values() {
    let mut script = start(
        Compiler::new(),
        "type Celsius float64
        count := 10
        func next() int { count++; return count }
        func warm(c Celsius, by float32) Celsius { return c + Celsius(by) }
        func swap(a int8, b uint16, c bool, d string) (string, bool, uint16, int8) { return d, c, b, a }
        func sum(all ...uint) (total uint) { for _, n := range all { total += n }; return }
        func index(lines [][]string) map[string][]int {
            at := map[string][]int{}
            for i, line := range lines { for _, word := range line { at[word] = append(at[word], i) } }
            return at
        }
        func look(m map[int32]bool, key int32) bool { runtime.GC(); return m[key] }
        func nothing() ([]byte, map[int]int, string) { return nil, nil, \"a\\xff\" }
        func parse(text string) (int, error) { return strconv.Atoi(text) }",
    );
    assert_eq!((script.call("next", ()), script.call("next", ())), (Ok(11_i64), Ok(12_i64)));
    assert_eq!(script.call("warm", (20.0, 1.5_f32)), Ok(21.5));
    assert_eq!(
        script.call("swap", (-3_i8, 9_u16, true, "é")),
        Ok(("é".to_owned(), true, 9_u16, -3_i8))
    );
    assert_eq!(script.call("sum", (&[1_u64, 2, 3][..],)), Ok(6_u64));

    let lines = vec![vec!["a".to_owned(), "b".to_owned()], vec!["b".to_owned()]];
    let index = BTreeMap::from([("a".to_owned(), vec![0_i64]), ("b".to_owned(), vec![0, 1])]);
    assert_eq!(script.call("index", (lines,)), Ok(index));

    let evens: HashMap<i32, bool> = (0..1000).map(|n| (n, n % 2 == 0)).collect();
    assert_eq!(script.call("look", (evens, 998)), Ok(true));
    let nothing = (Vec::<u8>::new(), HashMap::<i64, i64>::new(), ByteString(b"a\xff".into()));
    assert_eq!(script.call("nothing", ()), Ok(nothing));

    let invalid = "strconv.Atoi: parsing \"x\": invalid syntax".to_owned();
    assert_eq!(script.call::<i64>("parse", ("x",)), Err(Error::Returned(invalid)));
    assert_eq!(script.call("parse", ("-4",)), Ok(-4_i64));
}

#[test]
fn a_string_that_is_not_utf8_is_refused_or_passed_whole() {
    let compiler = Compiler::new()
        .function("Text", |text: String| text)
        .function("Checked", |text: String| Ok::<_, String>(text))
        .function("Bytes", |bytes: ByteString| bytes);
    let mut script = start(
        compiler,
        r#"func nested() map[string][]string { return map[string][]string{"k": {"fine", "b\xfe"}} }
        func keys() map[string]int { return map[string]int{"\xfe": 1, "\xff": 2} }
        func echo(s string) string { return host.Bytes(s) + "\x80" }
        func checked() (string, error) { return host.Checked("\xff") }
        func text() (said string) { defer func() { said = recover().(string) }(); return host.Text("\xff") }
        func fail() error { return errors.New("é\xff") }"#,
    );
    let bytes = |bytes: &[u8]| ByteString(bytes.into());

    let nested = script.call::<HashMap<String, Vec<String>>>("nested", ());
    assert_eq!(nested, Err(Error::NotUtf8(b"b\xfe".into())));
    let keys = BTreeMap::from([(bytes(b"\xfe"), 1_i64), (bytes(b"\xff"), 2)]);
    assert_eq!(script.call("keys", ()), Ok(keys));
    assert_eq!(script.call("echo", (bytes(b"\0\xff"),)), Ok(bytes(b"\0\xff\x80")));

    let refusal = r#"argument of a host function: the string "\xff" is not UTF-8"#;
    assert_eq!(script.call::<String>("checked", ()), Err(Error::Returned(refusal.into())));
    assert_eq!(script.call("text", ()), Ok(refusal.to_owned()));
    assert_eq!(script.call::<()>("fail", ()), Err(Error::Returned(r"é\xff".into())));
}

#[test]
fn a_bad_call_or_a_panic_leaves_the_instance_running() {
    let mut script = start(
        Compiler::new(),
        "var mu sync.Mutex
        func at(i int) int { mu.Lock(); defer mu.Unlock(); return []int{7}[i] }
        func same[T any](x T) T { return x }
        func quit() { runtime.Goexit() }",
    );
    let bad = |text: &str| Err::<i64, _>(Error::BadCall(text.to_owned()));
    assert_eq!(script.call("mu", ()), bad("the program declares no function mu"));
    assert_eq!(
        script.call("same", (1,)),
        bad("same is generic: call it from a function that is not")
    );
    assert_eq!(
        script.call("at", (1,)),
        bad("at is a func(int) int, but is called with (int32) for (int)")
    );

    let Err(Error::Panic(report)) = script.call::<i64>("at", (1_i64,)) else { panic!() };
    assert!(report.starts_with("panic: runtime error: index out of range [1]"), "{report}");
    assert!(report.contains("s.gol:2\n"), "{report}");
    assert_eq!(
        script.call::<()>("quit", ()),
        Err(Error::Panic("quit called runtime.Goexit".into()))
    );
    assert_eq!(script.call("at", (0_i64,)), Ok(7_i64));
}

#[test]
fn the_script_calls_rust_closures() {
    let notes = Arc::new(Mutex::new(Vec::new()));
    let kept = notes.clone();
    let compiler = Compiler::new()
        .function("Note", move |text: String| kept.lock().unwrap().push(text))
        .function("Parse", |text: String| text.parse::<i64>())
        .function("Check", |fine: bool| if fine { Ok(()) } else { Err("") })
        .function("Mix", |a: i8, b: f32, c: String, d: Vec<u8>, e: f64| (e, d, c, b, a))
        .function("Invert", |map: BTreeMap<String, i64>| {
            map.into_iter().map(|(key, value)| (value, vec![key])).collect::<HashMap<_, _>>()
        });
    let source = r#"
        note := host.Note
        note("by value")
        func main() {
            defer host.Note("deferred")
            fmt.Println(host.Parse("12"))
            fmt.Println(host.Parse("x"))
            fmt.Println(host.Check(true) == nil, host.Check(false) == nil)
            fmt.Println(host.Mix(-1, 2.5, "c", []byte{4}, 5.5))
            fmt.Println(host.Invert(map[string]int{"a": 1, "b": 2}))
        }"#;
    assert_eq!(
        printed(&compiler.compile("s.gol", source).unwrap(), Settings::new()),
        "12 <nil>\n0 invalid digit found in string\ntrue false\n5.5 [4] c 2.5 -1\nmap[1:[a] 2:[b]]\n"
    );
    assert_eq!(*notes.lock().unwrap(), ["by value", "deferred"]);
}

#[test]
fn a_host_function_can_call_another_instance() {
    let inner = Mutex::new(start(Compiler::new(), "func square(n int) int { return n * n }"));
    let square = move |n: i64| inner.lock().unwrap().call::<i64>("square", (n,));
    let mut outer = start(
        Compiler::new().function("Square", square),
        "func f() (int, error) { return host.Square(7) }",
    );
    assert_eq!(outer.call("f", ()), Ok(49_i64));
}

#[test]
fn a_panic_in_the_host_is_a_value() {
    let compiler = Compiler::new().function("Fail", |code: i64| assert!(code == 0, "code {code}"));
    let mut script = start(compiler, "func f() { defer func() { recover() }(); host.Fail(7) }");
    assert_eq!(script.call::<()>("f", ()), Err(Error::HostPanic("code 7".into())));

    struct Faulty;
    impl Write for Faulty {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            panic!("no ink")
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let outcome = compile("fmt.Println()").run(Settings::new().stdout(Faulty));
    assert_eq!(outcome, Err(Error::HostPanic("no ink".into())));
}

#[test]
fn output_is_captured() {
    let errors = Capture::new();
    let program = compile(
        "fmt.Println(os.Args); println(1); os.Stdout.WriteString(\"b\"); fmt.Fprint(os.Stderr, 2)",
    );
    assert_eq!(
        printed(&program, Settings::new().args(["p", "q"]).stderr(errors.clone())),
        "[p q]\nb"
    );
    assert_eq!(errors.take(), "1\n2");
}

/// What `body` fails with, which must also be what later calls get.
fn ending(body: &str, settings: Settings) -> Error {
    let source = format!(
        "func f() {{ {body} }}\nfunc fine() {{}}\nfunc down(n int) int {{ return down(n+1) + n }}"
    );
    let mut script = compile(&source).instance(settings);
    let error = script.call::<()>("f", ()).expect_err(body);
    assert_eq!(script.call::<()>("fine", ()).as_ref(), Err(&error), "{body}");
    error
}

#[test]
fn what_ends_a_program_is_a_value() {
    let end = |body| ending(body, Settings::new());
    assert_eq!(end("os.Exit(3)"), Error::Exit(3));
    assert_eq!(end("go os.Exit(0); time.Sleep(time.Hour)"), Error::Exit(0));
    assert!(
        matches!(end("<-make(chan int)"), Error::Deadlock(report) if report.contains("[chan receive]"))
    );
    assert!(matches!(end("debug.SetMaxStack(1 << 20); down(0)"), Error::StackOverflow(_)));
    assert!(
        matches!(end("new(sync.Mutex).Unlock()"), Error::Fatal(report) if report.contains("unlocked"))
    );
    let elsewhere = end("go func() { var p *int; *p = 1 }(); time.Sleep(time.Hour)");
    assert!(matches!(elsewhere, Error::Panic(report) if report.contains("nil pointer")));

    let mut script = start(Compiler::new(), "panic(1)\nfunc f() {}");
    assert!(matches!(script.run(), Err(Error::Panic(_))));
    assert!(matches!(script.call::<()>("f", ()), Err(Error::Panic(_))));
}

#[test]
fn time_is_limited() {
    let two_entries =
        "n := len(os.Args); if n > 1 { goto b }; a: n += 2; b: if n%2 == 1 { goto a }";
    for body in ["for {}", "time.Sleep(time.Hour)", "for { go fine() }", "a: goto a", two_entries] {
        let settings = Settings::new().time_limit(Duration::from_millis(30));
        assert_eq!(ending(body, settings), Error::TimeLimit, "{body}");
    }
}

#[test]
fn a_call_is_cancelled_even_inside_a_host_function() {
    let (entered, is_inside) = mpsc::channel();
    let release = Arc::new(Barrier::new(2));
    let released = release.clone();
    let compiler = Compiler::new().function("Block", move || {
        entered.send(()).unwrap();
        released.wait();
    });
    let mut script = start(compiler, "host.Block(); for {}");
    let canceller = script.canceller();
    let cancelling = thread::spawn(move || is_inside.recv().map(|()| canceller.cancel()));
    assert_eq!(script.run(), Err(Error::Cancelled));
    release.wait();
    cancelling.join().unwrap().unwrap();
}

#[test]
fn the_heap_is_limited() {
    let limited = || Settings::new().heap_limit(4 << 20);
    for body in [
        "var all []*[99]int; for { all = append(all, new([99]int)) }",
        "debug.SetGCPercent(-1); debug.SetMemoryLimit(1 << 60); m := map[int]int{}; for { m[len(m)] = 0 }",
        "n := 1 << 40; fmt.Print(make([]byte, n))",
        "s := \"x\"; for { s += s }",
        "fmt.Print(strings.Repeat(\"x\", 1 << 36))",
        "for { go func() { select {} }() }",
        "for { go func() { var deep func(int); deep = func(n int) { if n == 0 { select {} }; deep(n-1) }; deep(9999) }(); runtime.Gosched() }",
    ] {
        assert_eq!(ending(body, limited()), Error::HeapLimit, "{body}");
    }
    assert!(matches!(
        ending("debug.SetMaxStack(1 << 40); down(0)", limited()),
        Error::StackOverflow(_) | Error::HeapLimit
    ));
    let garbage =
        "var kept []byte\nfor range 500 { kept = make([]byte, 1<<19) }\nfmt.Print(len(kept))";
    assert_eq!(printed(&compile(garbage), limited()), "524288");
}

#[test]
fn a_library_call_works_within_the_heap_limit() {
    for call in [
        r#"strings.NewReplacer("a", text).Replace(text)"#,
        r#"strings.NewReplacer(texts...).Replace("a")"#,
        r#"strings.ToValidUTF8(strings.Repeat("a\xff", 1<<18), text)"#,
        r#"regexp.MustCompile("a").ReplaceAllString(text, text)"#,
        r#"regexp.MustCompile("a+").ReplaceAllString(text, strings.Repeat("$0", 1<<18))"#,
        r#"json.MarshalIndent(make([]int, 1<<15), text, "")"#,
        "json.Marshal(texts)",
        "fmt.Sprint(texts)",
        r#"fmt.Sprintf(strings.Repeat("%[1]v", 1<<12), errors.New(text))"#,
        "csv.NewWriter(io.Discard).Write(texts)",
        "path.Join(texts...)",
        "strconv.FormatFloat(1, 'f', 1<<32, 64)",
        r#"time.Now().In(time.FixedZone(text, 0)).Format(strings.Repeat("MST", 1<<15))"#,
        "new(big.Int).Exp(big.NewInt(3), big.NewInt(1<<31), nil)",
    ] {
        let body = format!(
            "text := strings.Repeat(\"a\", 1<<18); texts := slices.Repeat([]string{{text}}, 1<<14)
            _ = texts; {call}"
        );
        let error = compile(&body).run(Settings::new().heap_limit(4 << 20)).unwrap_err();
        let is_refused = error.to_string().contains("out of memory");
        assert!(is_refused || matches!(error, Error::HeapLimit), "{call}: {error}");
    }
}

#[test]
fn a_deep_stack_grows_within_the_heap_limit() {
    let program = compile(
        "func down(n int) int { if n == 0 { return 0 }; return down(n-1)&n + 1 }
        fmt.Print(down(3_000_000) > 0)",
    );
    assert_eq!(printed(&program, Settings::new().heap_limit(1 << 30)), "true");
}

#[test]
fn a_race_cannot_tear_a_slice() {
    // The loop is preempted, and must not go on with the old length and the new elements.
    let mut script = start(
        Compiler::new(),
        "var shared = make([]int, 1000)
        func last() int { return shared[999] }
        func race() {
            go func() { other := make([]int, 1000); other[999] = 1; shared = other[:1:1] }()
            for i, n := 0, len(shared); n == 1000 && (i%3 == 0 || last() == 0); i++ {}
        }",
    );
    let outcome = script.call::<()>("race", ());
    assert!(
        matches!(&outcome, Err(Error::Panic(report)) if report.contains("length 1\n")),
        "{outcome:?}"
    );
}

#[test]
fn no_goroutine_sees_a_long_library_call_half_done() {
    let program = compile(
        "words := make([]string, 2<<20)
        fills := [][]string{slices.Repeat([]string{\"a\"}, len(words)), slices.Repeat([]string{\"bb\"}, len(words))}
        done := make(chan bool, 1)
        go func() {
            for turn := range 30 { copy(words, fills[turn%2]) }
            done <- true
        }()
        isWhole := true
        for len(done) == 0 && isWhole {
            isWhole = len(words[1000]) == len(words[len(words)-1000])
            runtime.Gosched()
        }
        fmt.Print(isWhole)",
    );
    assert_eq!(printed(&program, Settings::new()), "true");
}

#[test]
fn a_goroutine_runs_during_slow_arithmetic() {
    let mut script = start(
        Compiler::new(),
        "func watch() {
            go func() { time.Sleep(time.Millisecond); os.Exit(3) }()
            big.NewInt(1).Sub(new(big.Int).Lsh(big.NewInt(1), 521), big.NewInt(1)).ProbablyPrime(20_000)
            os.Exit(4)
        }",
    );
    assert_eq!(script.call::<()>("watch", ()), Err(Error::Exit(3)));
}

#[test]
fn only_the_host_adds_processors() {
    let program = compile("fmt.Print(runtime.GOMAXPROCS(8), runtime.GOMAXPROCS(0))");
    assert_eq!(printed(&program, Settings::new()), "1 1");
    // SAFETY: the program has one goroutine.
    let settings = unsafe { Settings::new().procs(NonZeroUsize::new(3).unwrap()) };
    assert_eq!(printed(&program, settings), "3 3");
}

#[test]
fn the_directory_the_environment_and_descriptors_stay_the_hosts() {
    let before = env::current_dir().unwrap();
    let mut file = tempfile::tempfile().unwrap();
    let program = compile(&format!(
        "os.Chdir(\"/\"); os.Setenv(\"GOL_EMBEDDED\", \"yes\"); os.NewFile({}, \"\").Close()
        dir, _ := os.Getwd(); fmt.Print(dir, os.Getenv(\"GOL_EMBEDDED\"))",
        std::os::fd::AsRawFd::as_raw_fd(&file)
    ));
    assert_eq!(printed(&program, Settings::new()), "/yes");
    assert_eq!((env::current_dir().unwrap(), env::var_os("GOL_EMBEDDED")), (before, None));
    file.write_all(b"still open").unwrap();
}

/// Each side spins or sleeps, as the pace changes.
#[test]
fn calls_in_quick_succession_leave_other_goroutines_their_turns() {
    let source = "var ticks int
        go func() { for range time.Tick(time.Millisecond) { ticks++ } }()
        func next(n int) (int, int) {
            if n%500 == 0 { time.Sleep(100 * time.Microsecond) }
            return n + 1, ticks
        }";
    let mut script = start(Compiler::new(), source);
    let mut count = 0_i64;
    let mut ticks = 0_i64;
    while count < 3000 || ticks < 5 {
        let expected = count + 1;
        (count, ticks) = script.call("next", (count,)).unwrap();
        assert_eq!(count, expected);
        if count % 700 == 0 {
            thread::sleep(Duration::from_micros(100));
        }
    }
}

#[test]
fn instances_run_side_by_side() {
    const COUNT: usize = 4;
    let meeting = Barrier::new(COUNT);
    let compiler = Compiler::new().function("Meet", move || _ = meeting.wait());
    let source = "var all []string
        func fill(word string) string {
            host.Meet()
            for range 20000 { all = append(all, strings.Repeat(word, 20)) }
            runtime.GC()
            host.Meet()
            return fmt.Sprint(len(all), all[0][:2])
        }";
    let programs = [(); 2].map(|()| compiler.compile("s.gol", source).unwrap());
    thread::scope(|scope| {
        for n in 0..COUNT {
            let mut script = programs[n % 2].instance(Settings::new());
            let expected = Ok(format!("20000{n}{n}"));
            scope.spawn(move || assert_eq!(script.call("fill", (n.to_string(),)), expected));
        }
    });
}

#[test]
fn deep_source_needs_no_large_stack_of_the_host() {
    let source = format!("func f(n int) int {{ return n{} }}", " + n".repeat(9_000));
    let mut script = start(Compiler::new(), &source);
    assert_eq!(script.call("f", (1_i64,)), Ok(9_001_i64));
    drop(compile(&source));
    assert_eq!(mistakes(&Compiler::new(), &source.replace("n }", "m }")).len(), 1);
}

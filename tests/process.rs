//! A program that `gol` runs has the process to itself, whatever state its parent left that in.

mod support;

use std::os::unix::process::CommandExt;

use nix::sys::signal::SigSet;
use support::{Run, gol, gol_after};

const RAISE: &str = "func raise(sig syscall.Signal) { syscall.Kill(os.Getpid(), sig) }\n";
/// Prints the signals that a child starts with blocked and ignored, of the standard ones.
const CHILDS_SIGNALS: &str = r#"
    status, _ := exec.Command("cat", "/proc/self/status").Output()
    for _, found := range regexp.MustCompile(`Sig(?:Blk|Ign):\s*(\w+)`).FindAllSubmatch(status, -1) {
        set, _ := strconv.ParseUint(string(found[1]), 16, 64)
        fmt.Printf("%#x ", set&(1<<31-1))
    }"#;

fn run(source: &str) -> Run {
    Run::of(&mut gol(&["-e", &format!("{RAISE}{source}")]))
}

#[test]
fn of_inherited_ignoring_only_hangup_and_interrupt_last() {
    // Unlike some other shells, bash lets SIGCHLD be ignored.
    let script = "trap '' HUP INT CHLD TERM QUIT USR1 PIPE WINCH; exec gol -e \"$0\"";
    let source = format!(
        r#"{RAISE}
        fmt.Println(exec.Command("true").Run(), signal.Ignored(syscall.SIGHUP), signal.Ignored(syscall.SIGTERM))
        {CHILDS_SIGNALS}
        raise(syscall.SIGINT); raise(syscall.SIGTERM); time.Sleep(time.Minute)"#
    );
    let run = Run::of(support::command("bash").args(["-c", script, &source]));
    assert_eq!(run.ended_with(-libc::SIGTERM).stdout, "<nil> true false\n0x0 0x3 ");
}

#[test]
fn signals_that_were_blocked_at_the_start_arrive() {
    let source = format!(
        r#"{RAISE}
        c := make(chan os.Signal, 1)
        for _, sig := range []syscall.Signal{{syscall.SIGTERM, syscall.SIGUSR1, 40}} {{
            signal.Notify(c, sig); raise(sig); fmt.Println(<-c)
        }}
        {CHILDS_SIGNALS}
        defer func() {{ fmt.Println(recover()) }}()
        var p *int
        *p = 1"#
    );
    let mut command = gol(&["-e", &source]);
    // SAFETY: setting the mask neither allocates nor locks.
    unsafe { command.pre_exec(|| Ok(SigSet::all().thread_block()?)) };
    let output = Run::of(&mut command).output();

    assert!(
        output.starts_with("terminated\nuser defined signal 1\nsignal 40\n0x3bba3a00 "),
        "{output}"
    );
    assert!(output.ends_with("nil pointer dereference\n"), "{output}");
}

#[test]
fn a_signal_of_failure_ends_the_program_with_a_traceback() {
    for (name, text) in
        [("ABRT", "abort"), ("SEGV", "segmentation violation"), ("SYS", "bad system call")]
    {
        run(&format!("raise(syscall.SIG{name}); time.Sleep(time.Minute)"))
            .ended_with(2)
            .says(&format!("SIG{name}: {text}\n\ngoroutine 1 ["));
    }
}

#[test]
fn a_fault_that_is_sent_can_be_caught_or_ignored_and_a_real_one_still_panics() {
    let source = "c := make(chan os.Signal, 1)
        for _, sig := range []syscall.Signal{syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGABRT} {
            signal.Notify(c, sig); raise(sig); fmt.Println(<-c)
        }
        signal.Ignore(syscall.SIGSEGV, syscall.SIGTERM); signal.Reset(syscall.SIGTERM)
        raise(syscall.SIGSEGV); raise(syscall.SIGTERM)
        var p *int
        *p = 1";
    let run = run(source).ended_with(2).says("panic: runtime error: invalid memory address");
    assert_eq!(run.stdout, "segmentation fault\nbus error\nfloating point exception\naborted\n");
}

#[test]
fn the_limit_on_open_files_is_raised_but_not_for_other_programs() {
    let source = r#"var files []*os.File
        for range 100 {
            f, err := os.Open("/")
            if files = append(files, f); err != nil { panic(err) }
        }
        limit, _ := exec.Command("sh", "-c", "ulimit -n").Output()
        fmt.Printf("%s", limit)
        syscall.Exec("/bin/sh", []string{"sh", "-c", "ulimit -n"}, nil)"#;
    assert_eq!(Run::of(&mut gol_after("ulimit -S -n 50", source)).output(), "50\n50\n");
}

#[test]
fn chdir_moves_the_process() {
    let source = r#"os.Chdir("/proc"); fmt.Println(os.Readlink("/proc/self/cwd"))
        top, _ := os.Open(".."); top.Chdir(); fmt.Println(os.Readlink("/proc/self/cwd"))"#;
    assert_eq!(run(source).output(), "/proc <nil>\n/ <nil>\n");
}

#[test]
fn a_standard_stream_that_is_closed_gives_up_its_descriptor() {
    let source = r#"os.Stdout.Close()
        _, gone := os.Readlink("/proc/self/fd/1")
        r, w, _ := os.Pipe()
        _, refused := fmt.Println("lost")
        w.WriteString("piped"); w.Close()
        text, _ := io.ReadAll(r)
        number := r.Fd(); r.Close()
        _, goneAgain := os.Readlink("/proc/self/fd/1")
        fmt.Fprintln(os.Stderr, gone != nil, number, string(text), goneAgain != nil, refused)"#;
    run(source).passed().says("true 1 piped true write /dev/stdout: file already closed\n");
}

#[test]
fn the_runtimes_settings_are_those_of_the_start() {
    let source = r#"os.Setenv("GOMAXPROCS", "7"); fmt.Println(runtime.GOMAXPROCS(0))"#;
    assert_eq!(Run::of(gol(&["-e", source]).env("GOMAXPROCS", "3")).output(), "3\n");
}

#[test]
fn input_that_the_program_makes_non_blocking_does_not_wait() {
    let silent_input = "dir=$(mktemp -d) && mkfifo $dir/in && exec 0<>$dir/in && rm -r $dir";
    let source = "syscall.SetNonblock(0, true); fmt.Println(os.Stdin.Read(make([]byte, 1)))";
    let output = Run::of(&mut gol_after(silent_input, source)).output();
    assert_eq!(output, "0 read /dev/stdin: resource temporarily unavailable\n");
}

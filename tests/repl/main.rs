//! The REPL, driven through a pipe and through a pseudo-terminal.

mod host;
#[path = "../support/mod.rs"]
mod support;
mod terminal;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use support::{ROOT, Run, eventually, fits, gol};

fn repl(environment: &[(&str, &str)]) -> Command {
    let mut command = gol(&["repl"]);
    command.current_dir(format!("{ROOT}/tests/repl")).envs(environment.iter().copied());
    command
}

fn start(environment: &[(&str, &str)]) -> Child {
    repl(environment)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

/// Plays a transcript. A line after `> ` is typed, and one after `! ` is part of the next line of
/// standard error that has it. The other lines are all of standard output, with `…` for any text.
fn play(transcript: &str, environment: &[(&str, &str)]) {
    let marked = |mark| transcript.lines().filter_map(move |line| line.strip_prefix(mark));
    let typed: String = marked(">").flat_map(|line| [line.get(1..).unwrap_or(""), "\n"]).collect();
    let Run { stdout, stderr, .. } = Run::with_input(&mut repl(environment), typed).passed();
    let context = format!("with {environment:?}\n--- stdout\n{stdout}--- stderr\n{stderr}");

    let mut printed = stdout.lines();
    for wanted in
        transcript.lines().filter(|line| !line.is_empty() && !line.starts_with(['>', '!', '#']))
    {
        assert!(
            printed.next().is_some_and(|line| fits(line, wanted, "…")),
            "no {wanted:?} {context}"
        );
    }
    assert_eq!(printed.next(), None, "{context}");

    let mut errors = stderr.lines();
    for wanted in marked("! ") {
        assert!(errors.any(|line| line.contains(wanted)), "no {wanted:?} {context}");
    }

    assert_eq!(stderr.is_empty(), marked("! ").next().is_none(), "{context}");
    assert!(!context.contains('\x1b'), "{context}");
}

macro_rules! transcripts {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            let transcript = include_str!(concat!(stringify!($name), ".txt"));
            play(transcript, &[("GOMAXPROCS", "1")]);
            play(transcript, &[("GOMAXPROCS", "4"), ("GODEBUG", "gcstress=1")]);
        }
    )*};
}

transcripts!(entries values redefinition methods failures deadlocks programs commands casts);

#[test]
fn the_scheduler_is_drawn() {
    let transcript = "\
> for range 20 { go func() { for {} }() }
> :sched
P0  …tick …runnext […]  ring […]
global queue […]
goroutines: 20 (0 waiting), Ms: 1";
    play(transcript, &[("GOMAXPROCS", "1")]);
}

#[test]
fn a_variable_that_no_function_uses_any_more_is_declared_again_in_silence() {
    let transcript = "\
> a, b, c := 1, 2, []int{2, 1}
> func f() int { return a }
> func f() int { return 0 }
> p := &b
> sort.Slice(c, func(i, j int) bool { return c[i] < c[j] })
> a, b, c := 3, 4, 5";
    play(transcript, &[]);
}

#[test]
fn a_pipe_may_start_with_a_byte_order_mark() {
    play("> \u{feff}:type len(os.Args)\nint", &[]);
    play("> \u{feff}package main\n> func main() { fmt.Println(n) }\n> var n = 7\n7", &[]);
}

#[test]
fn bad_bytes_are_an_error_and_exit_gives_the_status() {
    let run = Run::with_input(&mut repl(&[]), b"1\n\xff\nos.Exit(3)\n2\n");
    assert_eq!(run.ended_with(3).says("UTF-8").stdout, "1\n");
}

#[test]
fn a_pipe_is_answered_entry_by_entry_and_a_signal_interrupts() {
    let mut repl = start(&[]);
    let mut input = repl.stdin.take().unwrap();
    let output = repl.stdout.take().unwrap();
    let mut lines = BufReader::new(output).lines().map(Result::unwrap);
    let mut ask = |entry: &str| {
        writeln!(input, "{entry}").unwrap();
        lines.next().unwrap()
    };
    assert_eq!(ask("package main\nfunc main() { fmt.Println(n) }\nvar n = 7"), "7");
    assert_eq!(ask("fmt.Println(`spinning`); for {}"), "spinning");
    kill_process(Pid::from_child(&repl), Signal::INT).unwrap();
    assert_eq!(ask("n + 1"), "8");
    drop(input);
    assert!(repl.wait().unwrap().success());
}

#[test]
fn a_map_is_whole_after_an_interrupt_while_it_grew() {
    let mut repl = start(&[]);
    let mut input = repl.stdin.take().unwrap();
    let output = repl.stdout.take().unwrap();
    let mut lines = BufReader::new(output).lines().map(Result::unwrap);
    let mut ask = |entry: &str| {
        writeln!(input, "{entry}").unwrap();
        lines.next().unwrap()
    };
    let fill = "full := map[int]int{}; for i := range 7 << 15 { full[i] = i }; m := full; len(m)";
    assert_eq!(ask(fill), "229376");

    // Nearly all of its time goes into the one assignment.
    let grow =
        "for i := 0; ; i++ { m = maps.Clone(full); if i == 1 { fmt.Println(i) }; m[-1] = 0 }";
    for _ in 0..5 {
        assert_eq!(ask(grow), "1");
        kill_process(Pid::from_child(&repl), Signal::INT).unwrap();
        assert_eq!(ask("m[-1] = 0; delete(m, -1); maps.Equal(full, m)"), "true");
    }
    drop(input);
    assert!(repl.wait().unwrap().success());
}

#[test]
fn reset_frees_the_threads_of_the_old_instance() {
    let mut repl = start(&[("GOMAXPROCS", "2")]);
    let mut input = repl.stdin.take().unwrap();
    writeln!(input, "{}1", "go func() { for {} }()\n:reset\n".repeat(20)).unwrap();
    BufReader::new(repl.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let threads = || fs::read_dir(format!("/proc/{}/task", repl.id())).unwrap().count();
    eventually("the old threads have left", || threads() <= 8);
    drop(input);
    assert!(repl.wait().unwrap().success());
}

#[test]
fn help_doc_and_dump_answer() {
    let answers = [
        (":help", ":goroutines"),
        (":doc strings.Repeat", "func Repeat("),
        ("func f(n int) int { return n * 4242 }\n:dump f", "4242"),
        ("type T int\nfunc (t T) m() {}\n:dump --clif T.m", "main.T.m"),
        (":dump --asm for {}", "jmp"),
    ];
    for (entries, wanted) in answers {
        let answer = Run::with_input(&mut repl(&[]), entries).output();
        assert!(answer.contains(wanted), "{answer}");
    }
}

//! The runtime's side of the REPL, as any host sees it.

use std::sync::{Arc, mpsc};
use std::thread;

use gol::jit::Jit;
use gol::load::Input;
use gol_runtime::host::Outcome;
use gol_runtime::{EntryPoint, Host, Options};

use crate::support::eventually;

fn compile(jit: &Jit, text: &str) -> EntryPoint {
    let input = Input::Text { name: "entry".into(), text: text.into() };
    jit.add_entry(&input, &mut Default::default(), Default::default()).unwrap().1
}

#[test]
fn outcomes_are_values_and_dropping_the_host_frees_the_instance() {
    let jit = Arc::new(Jit::for_session(Default::default()).unwrap());
    let (observer, observed) = mpsc::channel();
    let mut host =
        Host::start(jit.clone(), Options::default(), move |outcome| _ = observer.send(outcome));
    let interrupter = host.interrupter();
    let mut run = |text: &str| host.call(compile(&jit, text));

    assert_eq!(run("go func() { for {} }(); go panic(1)"), Outcome::Returned);
    assert!(
        matches!(observed.recv(), Ok(Outcome::Panicked(report)) if report.starts_with("panic: 1\n"))
    );
    assert!(
        matches!(run("panic(2)"), Outcome::Panicked(report) if report.starts_with("panic: 2\n"))
    );
    assert!(matches!(run("select {}"), Outcome::Deadlocked(report) if report.contains("no cases")));
    let overflow = run("debug.SetMaxStack(2 << 20); func f() { f() }; f()");
    assert!(matches!(overflow, Outcome::StackOverflow(_)));
    thread::spawn(move || interrupter.interrupt());
    assert!(matches!(run("for {}"), Outcome::Interrupted(_)));
    assert_eq!(run("os.Exit(5)"), Outcome::Exited(5));
    assert_eq!(run(""), Outcome::Exited(5));

    drop(host);
    assert!(observed.recv().is_err(), "the observer goes with the instance");
    eventually("the instance is freed", || Arc::strong_count(&jit) == 1);
}

#[test]
#[should_panic = "the entry point is another program's"]
fn a_host_refuses_another_programs_code() {
    let new_program = || Arc::new(Jit::for_session(Default::default()).unwrap());
    let foreign = compile(&new_program(), "println()");
    Host::start(new_program(), Options::default(), drop).call(foreign);
}

#[test]
#[should_panic = "an instance runs once"]
fn an_instance_refuses_a_second_run() {
    let jit = Arc::new(Jit::for_session(Default::default()).unwrap());
    let entry = compile(&jit, "_ = 0");
    let instance = gol_runtime::Instance::new(jit, Options::default());
    instance.run(entry);
    instance.run(entry);
}

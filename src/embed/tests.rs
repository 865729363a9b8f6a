//! What a host sees when the compiler or the library fails under a running program. No script can bring
//! that about, so these tests break a program from the inside.

use gol_runtime::Program as _;
use gol_runtime::bind;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::types::Type;

use super::value::sealed::Convert;
use super::{Compiler, Error, Program, Settings, bridge};

const SCRIPT: &str = "
    func Double(n int) int { return host.Twice(n) }
    func Plain() int { return 1 }

    type named struct{}
    func (named) String() string { return `named` }
    var held any = named{}

    func Assert(really bool) bool {
        if !really { return false }
        _, ok := held.(fmt.Stringer)
        return ok
    }
    func Explode(really bool) int {
        var p *int
        if really { return *p }
        return 0
    }
";

fn compiler() -> Compiler {
    Compiler::new().function("Twice", |n: i64| 2 * n)
}

fn program() -> Program {
    compiler().compile("script.gol", SCRIPT).unwrap()
}

/// Has the compiler panic inside its lock, as a bug would.
fn crash(program: &Program) {
    let crash = program.jit.compile(u32::MAX - 1).unwrap_err();
    assert!(crash.starts_with("internal compiler error: index out of bounds"), "{crash}");
}

#[track_caller]
fn fatal<T: std::fmt::Debug>(result: Result<T, Error>) -> String {
    match result {
        Err(Error::Fatal(report)) => report,
        other => panic!("expected a fatal error, not {other:?}"),
    }
}

#[test]
fn a_function_that_cannot_be_lowered_is_a_fatal_error_with_its_place() {
    let unbound = bridge::natives(&Compiler::new().functions);
    let mismatched = bridge::natives(&Compiler::new().function("Twice", || ()).functions);
    for (natives, problem) in [
        (unbound, "host.callTwice has no body, and no native"),
        (mismatched, "host.callTwice is [Ptr, I64, I64] -> [I64], but its native is"),
    ] {
        let program = program();
        program.jit.bind_host(natives);

        let report = fatal(program.instance(Settings::new()).call::<i64>("Double", (2_i64,)));
        assert!(report.starts_with("fatal error: <host>:") && report.contains(problem), "{report}");
        assert!(
            report.contains("main.Double"),
            "the caller is compiled, and has a frame: {report}"
        );

        // The rest of the program is sound, and the function fails in the same way again.
        let mut instance = program.instance(Settings::new());
        assert_eq!(instance.call::<i64>("Plain", ()), Ok(1));
        assert!(fatal(instance.call::<i64>("Double", (2_i64,))).contains(problem));
    }
}

#[test]
fn a_crash_of_the_compiler_ends_only_its_own_program() {
    let broken = program();
    crash(&broken);
    let report = fatal(broken.run(Settings::new()));
    assert!(report.starts_with("fatal error: internal compiler error: "), "{report}");

    assert_eq!(program().instance(Settings::new()).call::<i64>("Double", (2_i64,)), Ok(4));
}

#[test]
fn a_crash_is_a_fatal_error_for_code_that_needs_an_itab_or_the_panic_machinery() {
    let program = program();
    let mut asserts = program.instance(Settings::new());
    let mut explodes = program.instance(Settings::new());
    assert_eq!(asserts.call::<bool>("Assert", (false,)), Ok(false));
    assert_eq!(explodes.call::<i64>("Explode", (false,)), Ok(0));
    crash(&program);

    assert_eq!(asserts.call::<bool>("Assert", (false,)), Ok(false), "compiled code still runs");
    assert!(fatal(asserts.call::<bool>("Assert", (true,))).contains("main.Assert"));
    assert!(fatal(explodes.call::<i64>("Explode", (true,))).contains("internal compiler error"));
}

/// A host function's result, whose conversion stands in for a native of the library with a bug.
struct Faulty;

impl Convert for Faulty {
    type Raw = i64;

    fn go_type() -> String {
        i64::go_type()
    }

    fn fits(ty: &Type) -> bool {
        i64::fits(ty)
    }

    unsafe fn to_go(&self, g: &Goroutine, _: &'static Type) -> i64 {
        const IS_LIBRARY: bool = bind::is_library("gol_library::strings");
        bind::contain::<IS_LIBRARY, _>(g, || panic!("a bug in a native"))
    }

    unsafe fn from_go(_: i64) -> Result<Faulty, Error> {
        Ok(Faulty)
    }
}

#[test]
fn a_rust_panic_in_the_library_ends_only_its_instance() {
    let script = "defer func() { recover() }()\nprintln(host.Fail())";
    let program = Compiler::new().function("Fail", || Faulty).compile("s.gol", script).unwrap();

    for _ in 0..2 {
        let error = program.run(Settings::new()).unwrap_err();
        assert!(error.to_string().contains("internal library error"), "{error}");
    }
}

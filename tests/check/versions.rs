//! A file may use only the features of its version of the language.

use gol::check::Checker;
use gol::load::{self, Input};
use gol::syntax::ast::GoVersion;

/// The titles of the errors in a script of Go 1.`minor`.
fn errors(source: &str, minor: u32) -> Vec<String> {
    let input = Input::Text { name: "test.gol".to_owned(), text: source.into() };
    let mut sources = Default::default();
    let mut ids = Default::default();
    let mut packages = load::load(&input, &mut sources, &mut ids).unwrap();
    packages[0].files[0].version = GoVersion(minor);
    let outcome = Checker::new(sources, ids).check_program(packages);
    outcome.err().unwrap_or_default().into_iter().map(|error| error.title).collect()
}

#[test]
fn a_feature_needs_the_version_that_brought_it() {
    for (minor, source) in [
        (9, "type A = int"),
        (13, "x := 1_000"),
        (13, "x := 0B1"),
        (13, "x := 0o7"),
        (13, "x := 0x1p2"),
        (13, "n := 1; x := 1 << n"),
        (14, "type I interface { io.ReadCloser; io.WriteCloser }"),
        (17, "x := (*[1]int)([]int{1})"),
        (18, "var x any"),
        (18, "func f[T interface{}]() {}"),
        (18, "type I interface { int }"),
        (18, "slices.Sort([]int{})"),
        (18, "var p atomic.Pointer[int]"),
        (20, "x := [1]int([]int{1})"),
        (20, "func f[T comparable]() {}; f[any]()"),
        (21, "x := min(1, 2)"),
        (21, "clear([]int{})"),
        (21, "var f func(int, int) int = cmp.Compare"),
        (21, "slices.SortFunc([]int{}, cmp.Compare)"),
        (22, "for range 3 {}"),
        (23, "for range func(func() bool) {} {}"),
        (23, "type A[T any] = []T"),
        (26, "p := new(1)"),
        (27, "type T int; func (T) M[P any]() {}"),
        (27, "type A struct{ x int }; type B struct{ A }; b := B{x: 1}"),
        (27, "x := []func(int, int) int{cmp.Compare}"),
    ] {
        assert_eq!(errors(source, minor), [""; 0], "{source}");

        let before = errors(source, minor - 1);
        let wanted = format!("requires go1.{minor} or later");
        assert!(matches!(&before[..], [only] if only.ends_with(&wanted)), "{source}: {before:?}");
    }
}

#[test]
fn old_code_may_call_newer_code() {
    let source = "var n uint = 1; fmt.Println(0x1e, 017, 1<<n, 1<<3, strings.Fields(`a`))";
    assert_eq!(errors(source, 8), [""; 0]);
}

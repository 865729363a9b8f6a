//! What the checker tells the code generator. The figures and names are those that Go gives.

use gol::check::{Checker, ObjectId, ObjectKind, Program};
use gol::syntax::NodeId;
use gol::types::TypeId;

fn accepted(declarations: &str) -> (Checker, Program) {
    let (checker, program) = super::check(format!("package main\n{declarations}"));
    (checker, program.unwrap())
}

fn declared(checker: &Checker, name: &str) -> ObjectId {
    let nodes =
        (0..checker.node_ids.count() as u32).map(NodeId).filter(|&node| checker.info.defines(node));
    nodes
        .filter_map(|node| checker.info.object(node))
        .find(|&object| checker.object(object).name == name)
        .unwrap()
}

fn type_of(written: &str) -> (Checker, TypeId) {
    let (checker, _) = accepted(&format!(
        "type Pair[K, V any] struct{{ k K; v V }}\ntype N int\nvar subject {written}"
    ));
    let ty = checker.object(declared(&checker, "subject")).ty;
    (checker, ty)
}

#[test]
fn layouts_are_gos() {
    for (written, size, align, offsets) in [
        ("complex64", 8, 4, &[][..]),
        ("[3][]int", 72, 8, &[]),
        ("struct{ a bool; b int64; c int16 }", 24, 8, &[0, 8, 16]),
        ("struct{ a int32; b struct{} }", 8, 4, &[0, 4]),
        ("struct{ a [0]int64; b struct{} }", 0, 8, &[0, 0]),
        ("Pair[byte, any]", 24, 8, &[0, 8]),
    ] {
        let (mut checker, ty) = type_of(written);
        assert_eq!(
            (checker.size_of(ty), checker.align_of(ty), &*checker.field_offsets(ty)),
            (size, align, offsets),
            "{written}"
        );
    }
}

#[test]
fn types_are_named_as_at_run_time() {
    for (written, name) in [
        ("map[rune][]any", "map[int32][]interface {}"),
        ("*Pair[N, Pair[byte, error]]", "*main.Pair[main.N,main.Pair[uint8,error]]"),
        ("func(a, b int, c ...string) (x, y bool)", "func(int, int, ...string) (bool, bool)"),
        (
            "Pair[struct{ a int; N; int }, int]",
            "main.Pair[struct { main.a int; main.N; main.int = int },int]",
        ),
        ("chan (<-chan int)", "chan (<-chan int)"),
        (
            "struct{ N; a, B int `x:\"y\"` }",
            r#"struct { main.N; a int "x:\"y\""; B int "x:\"y\"" }"#,
        ),
        ("struct{ int; *N }", "struct { int; *main.N }"),
        ("interface{ z(); error; A() }", "interface { A(); Error() string; main.z() }"),
    ] {
        let (checker, ty) = type_of(written);
        assert_eq!(checker.runtime_type_string(ty), name);
    }
}

#[test]
fn variables_are_initialised_in_the_specifications_order() {
    let (checker, program) = accepted(
        "type T struct{}
         var a = b + c
         var b, c = pair()
         var late = plain
         var d = plain
         var plain int
         var e = T.method
         var f = even(2)
         var g = len(table)
         var h = len(table)
         var table = []int{1}
         func pair() (int, int) { return g, 2 }
         func (T) method() int { return h }
         func even(n int) bool { return n == 0 || odd(n-1) }
         func odd(n int) bool { return n > d && even(n-1) }",
    );
    let initializers = &checker.package(program.packages[0]).initializers;
    let names: String = initializers
        .iter()
        .flat_map(|each| &each.targets)
        .map(|&target| checker.object(target).name.as_str())
        .collect();
    assert_eq!(names, "tablelatedfgbcahe");
}

#[test]
fn locals_record_how_they_are_used() {
    let (checker, _) = accepted(
        "type T struct{ a [2]int; p *T }
         func (*T) m() {}
         func f(plain, called, sliced, part, through T, inner, yielded int, seq func(func() bool)) {
             _ = plain.a[0]
             called.m()
             _ = sliced.a[:]
             _ = func() { part.a[1]++ }
             through.p.a[0] = 1
             through.p.m()
             _ = func() func() *int { return func() *int { return &inner } }
             for range seq { yielded = 1 }
             settled, late := 0, 0
             settled++
             switch { default: late++; case func() bool { return settled < late }(): }
         }",
    );
    for (name, expected) in [
        ("plain", [false, false, false]),
        ("called", [true, false, false]),
        ("sliced", [true, false, false]),
        ("part", [false, true, true]),
        ("through", [false, false, false]),
        ("inner", [true, true, false]),
        ("settled", [false, true, false]),
        ("late", [false, true, true]),
        ("yielded", [false, true, true]),
    ] {
        let ObjectKind::Local(local) = checker.object(declared(&checker, name)).kind else {
            panic!("{name} is no local")
        };
        assert_eq!(
            [local.address_taken, local.is_captured(), local.changes_after_capture()],
            expected,
            "{name}"
        );
    }
}

#[test]
fn the_library_is_parsed_only_as_far_as_it_is_used() {
    let (mut checker, _) = accepted("import `fmt`\nfunc main() { fmt.Println() }");
    let parsed = checker.node_ids.count();
    assert!(parsed < 200, "{parsed} nodes");
    let println = checker.library_object("fmt", "Println").unwrap();
    checker.ensure_checked(println).unwrap();
    assert!(checker.node_ids.count() > parsed);
}

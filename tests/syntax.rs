//! The parser: how it reads what is ambiguous, what it says about mistakes, and its limits.

use expect_test::expect;
use gol::diagnostics::render;
use gol::source::SourceMap;
use gol::syntax::ast::{ChanDir, Decl, Expr, ExprKind, File, Item, StmtKind};
use gol::syntax::{MAX_BRACKETS, MAX_DEPTH, NodeIds, parse_file};

/// Has every kind of declaration, statement and expression.
const SAMPLE: &str = include_str!("syntax/sample.gol");

/// The tree, or the rendered errors.
fn parse(text: &str) -> Result<File, String> {
    let mut sources = SourceMap::new();
    let span = sources.add("a.gol", text.to_owned());
    parse_file(&sources, span, &mut NodeIds::default())
        .map_err(|errors| render(&errors, &sources, false))
}

fn only_item(text: &str) -> Item {
    let [item] = parse(text).unwrap().items.try_into().unwrap();
    item
}

/// The expression with a bracket around each node that has children.
fn shape(expr: &Expr) -> String {
    let list = |exprs: &[Expr]| exprs.iter().map(shape).collect::<Vec<_>>().join(" ");
    let inside = match &expr.kind {
        ExprKind::Ident(ident) => return ident.name.to_string(),
        ExprKind::Paren(inner) => return shape(inner),
        ExprKind::Binary { op, left, right, .. } => {
            format!("{} {op} {}", shape(left), shape(right))
        }
        ExprKind::Unary { op, operand } => format!("{op} {}", shape(operand)),
        ExprKind::Star(operand) => format!("* {}", shape(operand)),
        ExprKind::Call { callee, args, .. } => format!("call {} {}", shape(callee), list(args)),
        ExprKind::Index { base, indices, .. } => format!("index {} {}", shape(base), list(indices)),
        ExprKind::Selector { base, name } => format!("{} . {}", shape(base), name.name),
        ExprKind::SliceType(elem) => format!("slice {}", shape(elem)),
        ExprKind::ArrayType { elem, .. } => format!("array {}", shape(elem)),
        ExprKind::ChanType { dir: ChanDir::Both, elem } => format!("chan {}", shape(elem)),
        ExprKind::ChanType { dir, elem } => format!("{dir:?} {}", shape(elem)),
        ExprKind::FuncType(signature) => {
            let params = signature
                .params
                .iter()
                .map(|field| format!("{}:{}", field.names.len(), shape(&field.ty)));
            format!("func {} -> {}", params.collect::<Vec<_>>().join(" "), signature.results.len())
        }
        other => panic!("no shape for {other:?}"),
    };
    format!("({inside})")
}

#[test]
fn expressions_group_as_the_specification_says() {
    for (text, expected) in [
        ("a || b && c == d + e * f", "(a || (b && (c == (d + (e * f)))))"),
        ("a - b | c << d &^ e", "((a - b) | ((c << d) &^ e))"),
        ("-*p.x[i]", "(- (* (index (p . x) i)))"),
        ("[]p.T[K](x)", "(call (slice (index (p . T) K)) x)"),
        ("*[]T(x)", "(* (call (slice T) x))"),
        ("<-chan T(x)", "(<- (call (chan T) x))"),
        ("(<-chan T)(x)", "(call (Recv T) x)"),
        ("<-chan <-chan T", "(Recv (Recv T))"),
        ("chan<- chan T", "(Send (chan T))"),
        ("func(A)(x)", "(func 0:A -> 1)"),
        ("func(A) R(x)", "(call (func 0:A -> 1) x)"),
        ("func(a, b T, c [n]T)", "(func 2:T 1:(array T) -> 0)"),
        ("func(a, G[n])", "(func 0:a 0:(index G n) -> 0)"),
    ] {
        let Item::Decl(Decl::Var(specs)) = only_item(&format!("var _ = {text}")) else {
            panic!("{text}")
        };
        assert_eq!(shape(&specs[0].values[0]), expected, "{text}");
    }
}

#[test]
fn a_bracket_after_a_type_name_opens_parameters_or_a_length() {
    let generic = [
        "P any",
        "P, Q any",
        "P *C,",
        "P []E",
        "P *[]E",
        "P *C | ~int",
        "P ~int",
        "P (struct{})",
        "P <-chan E",
    ];
    let lengths = [
        "",
        "N",
        "p.N",
        "N * M",
        "N * M | K",
        "f(N)",
        "len([2]int{})",
        "max(N, M)",
        "N + 1",
        "N * len(T{a, b})",
    ];
    for inside in generic.iter().chain(&lengths) {
        for text in [format!("type T[{inside}] E"), format!("type (\nA B\nT[{inside}] E\n)")] {
            let Item::Decl(Decl::Type(specs)) = only_item(&text) else { panic!("{text}") };
            assert_eq!(
                !specs[specs.len() - 1].type_params.is_empty(),
                generic.contains(inside),
                "{text}"
            );
        }
    }
}

#[test]
fn a_script_tells_methods_from_function_literals() {
    assert!(matches!(only_item("func (t T) m() {}"), Item::Func(func) if func.receiver.is_some()));
    for text in [
        "func(t T) R { return r }(t)",
        "func() (a, b T) { return }()",
        "func() G[T] { return g }()",
    ] {
        assert!(
            matches!(only_item(text), Item::Stmt(stmt) if matches!(stmt.kind, StmtKind::Expr(_))),
            "{text}"
        );
    }
}

#[test]
fn a_brace_after_a_name_in_a_header_opens_the_body() {
    let Item::Stmt(stmt) = only_item("for range []T{a} { if x == y { z() } }") else { panic!() };
    let StmtKind::Range(range) = stmt.kind else { panic!() };
    let StmtKind::If(branch) = &range.body.stmts[0].kind else { panic!() };
    assert_eq!((shape(&branch.cond).as_str(), branch.then.stmts.len()), ("(x == y)", 1));
}

#[test]
fn mistakes_are_named() {
    let mistakes = [
        "x := []int{\n1,\n2\n}",
        "f(a\n)",
        "f(a b)",
        "x := 1 +",
        "x := (1]",
        "if x = 1 {}",
        "if x\n{}",
        "if x {}\nelse {}",
        "if var x = 1; x {}",
        "for i := 0; i < n; i++\n{}",
        "for a, b, c := range x {}",
        "func f()\n{}",
        "func f() {\nfunc g() {}\n}",
        "func f(a, b int, string) {}",
        "func f(a ...int, b int) {}",
        "func (a, b T) m() {}",
        "package p\nx := 1",
        "package p\nvar x int\nimport \"os\"",
        "a.b := 1",
        "go f",
        "_ = x.(type)",
        "_ = s[1::3]",
        "switch {\ncase a: L:\ncase b:\n}",
        "while x < 3 {}",
        "x := a ? b : c",
        "s := “a”",
        "s := \"a\nb\"",
        "s := 'ab'",
        "/* open",
        "var func int",
    ];
    let first_lines =
        mistakes.map(|text| parse(text).unwrap_err().lines().next().unwrap().to_owned() + "\n");
    expect![[r#"
        a.gol:3:2: syntax error: unexpected newline in composite literal; possibly missing comma or }
        a.gol:1:4: syntax error: unexpected newline in list; possibly missing comma or )
        a.gol:1:5: syntax error: unexpected name b, expected comma or )
        a.gol:1:9: syntax error: unexpected end of file, expected expression
        a.gol:1:8: syntax error: unexpected ], expected )
        a.gol:1:4: syntax error: cannot use assignment as value
        a.gol:1:5: syntax error: unexpected newline, expected { after if clause
        a.gol:2:1: syntax error: unexpected semicolon or newline before else
        a.gol:1:4: syntax error: var declaration not allowed in if initializer
        a.gol:1:23: syntax error: unexpected newline, expected {
        a.gol:1:11: syntax error: range clause permits at most two iteration variables
        a.gol:2:1: syntax error: unexpected semicolon or newline before {
        a.gol:2:1: syntax error: function is declared inside other code
        a.gol:1:18: syntax error: mixed named and unnamed parameters
        a.gol:1:10: syntax error: can only use ... with final parameter in list
        a.gol:1:6: syntax error: method has multiple receivers
        a.gol:2:1: syntax error: non-declaration statement outside function body
        a.gol:3:1: syntax error: imports must appear before other declarations
        a.gol:1:1: syntax error: non-name on left side of :=
        a.gol:1:4: syntax error: expression in go must be function call
        a.gol:1:8: syntax error: use of .(type) outside type switch
        a.gol:1:9: syntax error: middle index required in 3-index slice
        a.gol:2:9: syntax error: missing statement after label
        a.gol:1:7: syntax error: unexpected name x at end of statement
        a.gol:1:8: invalid character U+003F '?'
        a.gol:1:6: invalid character U+201C '“'
        a.gol:1:6: string not terminated
        a.gol:1:6: more than one character in rune literal (a string takes double quotes)
        a.gol:1:1: comment not terminated
        a.gol:1:5: syntax error: unexpected keyword func, expected name or (
    "#]].assert_eq(&first_lines.concat());
}

#[test]
fn mistakes_that_do_not_derail_the_parser_are_all_reported() {
    let errors = parse(&"_ = s[::1]\n".repeat(30)).unwrap_err();
    assert_eq!(errors.matches("syntax error").count(), 30);
}

#[test]
fn directives_for_the_runtime_or_cgo_are_refused() {
    assert!(parse("//go:systemstack\nfunc f() {}").unwrap_err().contains("only in Go's runtime"));
    assert!(parse("//go:cgo_ldflag \"-lm\"\nfunc f() {}").unwrap_err().contains("has no cgo"));
}

#[test]
fn each_declaration_reports_its_own_mistake() {
    let errors = parse("package p\n\nfunc f() {\n\tg(1 2)\n\tg(3)\n}\n\nfunc g() {\n\tif x {\n}\n")
        .unwrap_err();
    expect![[r#"
        a.gol:4:6: syntax error: unexpected literal 2, expected comma or )
           ╭─[ a.gol:4:6 ]
           │
         4 │     g(1 2)
           │         ┬
           │         ╰── here
        ───╯
        a.gol:10:2: syntax error: unexpected end of file, expected statement or }
            ╭─[ a.gol:10:2 ]
            │
          9 │     if x {
            │          ┬
            │          ╰── this is never closed
         10 │ }
            │  │
            │  ╰─ here
        ────╯
    "#]]
    .assert_eq(&errors);
}

#[test]
fn depth_is_limited_for_every_kind_of_nesting() {
    // The text is a head, many openers, a core, and as many closers.
    for (head, opener, core, closer) in [
        ("_ = ", "(", "1", ")"),
        ("", "{", "", "}"),
        ("_ = ", "func() { _ = ", "1", " }"),
        ("_ = ", "!", "x", ""),
        ("_ = ", "", "1", " + 1"),
        ("_ = ", "", "x", ".f"),
        ("_ = ", "", "f", "()"),
        ("var _ ", "[]", "T", ""),
        ("var _ ", "func() ", "T", ""),
        ("_ = ", "<-chan ", "T", ""),
        ("", "if x {} else ", "{}", ""),
        ("", "L: ", "f()", ""),
    ] {
        let nested =
            |depth| format!("{head}{}{core}{}", opener.repeat(depth), closer.repeat(depth));
        assert!(parse(&nested(MAX_BRACKETS - 1)).is_ok(), "{}", nested(2));
        let errors = on_large_stack(|| parse(&nested(3 * MAX_DEPTH)).map(drop).unwrap_err());
        assert!(
            errors.matches("nested too deeply").count() == 1 && errors.len() < 300,
            "{}: {errors}",
            nested(2)
        );
    }
}

/// Unoptimised code takes more than a test thread's stack to drop a tree of the greatest height.
fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let builder = std::thread::Builder::new().stack_size(8 << 20);
    std::thread::scope(|scope| builder.spawn_scoped(scope, work).unwrap().join().unwrap())
}

#[test]
fn length_is_not_depth() {
    let long = 3 * MAX_DEPTH;
    let text = format!("_ = T{{{}}}\nfunc f() {{ {} }}", "-1, ".repeat(long), "g(); ".repeat(long));
    assert_eq!(parse(&text).unwrap().items.len(), 2);
}

#[test]
fn mutated_source_gets_a_tree_or_an_error_with_a_place() {
    assert_eq!(parse(SAMPLE).err(), None);
    let pieces: Vec<&str> = SAMPLE.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..2_000 {
        let start = if random.bool() { 0 } else { random.usize(..pieces.len()) };
        let mut mutant = pieces[start..=random.usize(start..pieces.len())].to_vec();
        for _ in 0..random.usize(..4) {
            let at = random.usize(..mutant.len());
            mutant[at] = if random.bool() { "" } else { pieces[random.usize(..pieces.len())] };
        }
        if let Err(errors) = parse(&mutant.concat()) {
            assert!(errors.starts_with("a.gol:"), "{}\n{errors}", mutant.concat());
        }
    }
}

//! What `gol dump` shows of the compiler's work.

use std::process::Command;

fn dump(flags: &[&str], script: &str) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_gol"))
        .arg("dump")
        .args(flags)
        .args(["-e", script])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The IR of the script's function `f`.
fn ir_of_f(script: &str) -> String {
    let all = dump(&[], script);
    all.split("\n\n").find(|function| function.starts_with("func main.f(")).expect(&all).to_owned()
}

#[test]
fn go_is_a_funcval_and_a_call_of_newproc() {
    let ir = ir_of_f("func g(x int, y *int) { *y = x }; func f(x int) { y := 0; go g(x, &y) }");
    expect_test::expect![[r#"
        func main.f(v0 i64) ()
            v1 ptr = alloc(8)
            store[0] v1, 0
            v2 ptr = funcval main.f.gowrap1 v0, v1
            systemstack newproc v2
            return"#]]
    .assert_eq(&ir);
}

#[test]
fn the_later_stages_can_be_seen() {
    let script = "func f(x, y int) int { return x * y }";
    assert!(dump(&["--clif"], script).contains("imul v0, v1"));
    assert!(dump(&["--asm"], script).contains("imulq"));
}

#[test]
fn a_walk_over_a_slice_has_no_check_and_no_poll() {
    let ir = ir_of_f(
        "func f(s []int) (sum int) { for i := 0; i < len(s); i++ { sum += s[i] }; return }",
    );
    assert!(ir.contains("load") && !ir.contains("check") && !ir.contains("poll"), "{ir}");
}

#[test]
fn a_choice_between_two_integers_is_no_branch() {
    let ir = ir_of_f("func f(best, x int) int { if x > best { best = x }; return best }");
    assert!(ir.contains("select") && !ir.contains("branch"), "{ir}");
}

#[test]
fn a_choice_computes_only_a_division_that_is_a_shift() {
    let choice = |divisor| {
        ir_of_f(&format!("func f(x, d int) int {{ if x > 9 {{ x /= {divisor} }}; return x }}"))
    };
    assert!(choice("2").contains("select"));
    assert!(!choice("7").contains("select") && !choice("d").contains("select"));
}

#[test]
fn a_loop_that_zeroes_a_slice_is_one_call() {
    assert!(ir_of_f("func f(s []int) { for i := range s { s[i] = 0 } }").contains("memclr"));
    assert!(!ir_of_f("func f(s []any) { for i := range s { s[i] = 0 } }").contains("memclr"));
    assert!(!ir_of_f("func f(s, t []int) { for i := range s { t[i] = 0 } }").contains("memclr"));
}

#[test]
fn a_result_that_a_recover_sets_stays_in_the_frame() {
    let ir =
        ir_of_f("func f() (err error) { defer func() { err, _ = recover().(error) }(); return }");
    assert!(ir.contains("recoverable") && !ir.contains("alloc"), "{ir}");
}

#[test]
fn a_literal_that_calls_its_own_variable_calls_itself() {
    let all = dump(
        &[],
        "func f(m []int) int { var g func(int) int; g = func(n int) int { return m[n] + g(n-1) }; return g(3) }",
    );
    let literal = all.split("\n\n").find(|function| function.starts_with("func main.f.func1("));
    assert!(literal.is_some_and(|ir| ir.contains("call main.f.func1")), "{all}");
}

#[test]
fn a_quotient_and_its_remainder_take_one_division() {
    let assembly = dump(&["--asm"], "func f(x, d uint) (uint, uint) { return x % d, x / d }");
    assert_eq!(assembly.matches("divq").count(), 1, "{assembly}");
}

#[test]
fn a_loop_without_a_bound_polls() {
    assert!(
        ir_of_f("func f(n int) (sum int) { for i := range n { sum += i }; return }")
            .contains("poll")
    );
}

#[test]
fn an_iterator_and_its_closures_dissolve() {
    let ir = ir_of_f(
        "func f(s []int) (sum int) { for v := range slices.Values(s) { sum += v }; return }",
    );
    assert!(!["alloc", "funcval", "call", "slot"].iter().any(|word| ir.contains(word)), "{ir}");
}

#[test]
fn a_pointer_that_a_callee_only_uses_stays_in_the_frame() {
    let ir =
        ir_of_f("//go:noinline\nfunc g(p *int) { *p++ }\nfunc f() int { x := 1; g(&x); return x }");
    assert!(ir.contains("slot(8)") && !ir.contains("alloc"), "{ir}");
}

#[test]
fn a_large_value_that_is_only_read_is_not_copied() {
    let ir = ir_of_f(
        "type row struct { n [20]int }
        func at(r row, i int) int { return r.n[i] }
        func f(rows []row, i int) (sum int) { for _, r := range rows { sum += at(r, i) }; return }",
    );
    assert!(!ir.contains("copy") && !ir.contains("slot"), "{ir}");
}

#[test]
fn a_short_lived_slice_starts_in_the_frame() {
    assert!(
        ir_of_f("func f(x int) int { var s []int; return append(s, x)[0] }").contains("slot(32)")
    );
    assert!(!ir_of_f("func f(x int) []int { var s []int; return append(s, x) }").contains("slot"));
}

#[test]
fn a_small_nest_of_loops_has_no_poll() {
    let nest = |limit| {
        format!(
            "func f() (n int) {{ for x := -1; x <= 1; x++ {{ for y := 0; y < {limit}; y += 2 {{ n += x * y }} }}; return }}"
        )
    };
    assert!(!ir_of_f(&nest(9)).contains("poll"));
    assert!(ir_of_f(&nest(60_000)).contains("poll"));
}

#[test]
fn a_test_for_the_end_of_input_is_two_comparisons() {
    let ir = ir_of_f("func f(err error) bool { return err == io.EOF }");
    assert!(!ir.contains("call") && !ir.contains("systemstack") && !ir.contains("load"), "{ir}");
}

#[test]
fn bytes_that_callees_append_to_stay_in_the_frame() {
    let ir = ir_of_f(
        "//go:noinline\nfunc g(b []byte) []byte { return append(b, 1) }\n\
         func f() int { return len(g(g(make([]byte, 0, 16)))) }",
    );
    assert!(ir.contains("slot(16)") && !ir.contains("alloc"), "{ir}");
}

#[test]
fn copying_what_a_callee_returns_lets_out_only_its_pointers() {
    let allocates = |elem: &str| {
        let script = format!(
            "//go:noinline\nfunc g(s []{elem}) []{elem} {{ return s }}\n\
             func f(out, more []{elem}) {{ copy(out, append(g(make([]{elem}, 2, 8)), more...)) }}"
        );
        ir_of_f(&script).contains("alloc")
    };
    assert!(!allocates("byte") && allocates("*int"));
}

#[test]
fn an_address_that_is_only_compared_does_not_escape() {
    let allocates = |usage: &str| {
        let script = format!(
            "import \"unsafe\"\n\
             func f(n *uintptr) {{ x := 0; end := uintptr(unsafe.Pointer(&x)) + 8; {usage} }}"
        );
        ir_of_f(&script).contains("alloc")
    };
    assert!(!allocates("if end < *n { *n = 0 }") && allocates("*n = end"));
}

#[test]
fn a_short_string_of_bytes_starts_in_the_frame_unless_it_is_kept() {
    let has_buffer = |body: &str| {
        let script = format!(
            "var kept string\n//go:noinline\nfunc g(s string) {{ {body} }}\n\
             func f(b []byte) {{ g(string(b)) }}"
        );
        ir_of_f(&script).contains("slot(32)")
    };
    assert!(has_buffer("println(s[0])") && !has_buffer("kept = s"));
}

#[test]
fn a_deferred_call_allocates_nothing() {
    let ir = ir_of_f("func f(mu *sync.Mutex, n *int) { mu.Lock(); defer mu.Unlock(); *n++ }");
    assert!(
        !ir.contains("alloc") && !ir.contains("call_funcval") && !ir.contains("recoverable"),
        "{ir}"
    );
}

/// The instructions from the first that contains `from` to the next that contains `to`.
fn assembly_between(script: &str, from: &str, to: &str) -> String {
    let assembly = dump(&["--asm"], script);
    let rest = &assembly[assembly.find(from).expect(&assembly)..];
    rest[..rest.find(to).expect(&assembly)].to_owned()
}

#[test]
fn a_sum_that_outlives_a_later_call_stays_in_a_register_in_its_loop() {
    let script =
        "func f(s []float64, g func()) (x float64) { for _, v := range s { x += v }; g(); return }";
    let turn = assembly_between(script, "addsd", "label");
    assert!(!turn.contains("rsp") || !is_x86_feature_detected!("avx"), "{turn}");
}

#[test]
fn what_a_symbol_holds_decides_calls_and_type_tests() {
    let ir = ir_of_f(
        "type T struct{}
         func (T) String() string { return `T` }
         func kind(x any) int { switch x.(type) { case int: return 1; case T: return 2 }; return 3 }
         func f() (int, string) { var s fmt.Stringer = T{}; return kind(s), s.String() }",
    );
    assert!(ir.ends_with("return 2, \"T\", 1") && ir.lines().count() == 2, "{ir}");
}

#[test]
fn relocatable_code_runs() {
    let script = "m := map[string]any{`a`: `b`}
        for i := range 3 { m[fmt.Sprint(i)] = append([]int(nil), i) }
        _, err := strings.NewReader(``).ReadByte()
        fmt.Println(m, m[`c`], err == io.EOF, err)";
    let output = Command::new(env!("CARGO_BIN_EXE_gol"))
        .env("GOLDEBUG", "relocatable")
        .args(["run", "-e", script])
        .output()
        .unwrap();
    assert_eq!(output.stdout, b"map[0:[0] 1:[1] 2:[2] a:b] <nil> true EOF\n", "{output:?}");
}

#[test]
fn appending_in_place_stores_only_the_length_unless_the_slice_moves() {
    let ir = ir_of_f("type T struct{ s []int }; func f(t *T, x int) { t.s = append(t.s, x) }");
    let after_growing = ir.split("\nb").last().unwrap();
    assert_eq!(after_growing.matches("store").count(), 2, "{ir}");
}

#[test]
fn appending_zeros_makes_no_other_slice() {
    let ir = ir_of_f("func f(s []int, n uint8) []int { return append(s, make([]int, n)...) }");
    assert!(ir.contains("memclr") && !ir.contains("makeslice"), "{ir}");
}

#[test]
fn a_test_of_the_length_stands_for_the_checks_within_it() {
    let ir = ir_of_f(
        "func f(s string) byte { if len(s) < 3 { return 0 }; return s[2] + s[1:][1] + s[len(s)-3] }",
    );
    assert!(!ir.contains("check"), "{ir}");
}

#[test]
fn the_bytes_of_a_word_move_at_once() {
    let ir = ir_of_f(
        "func f(b []byte, i int, v uint16) uint32 {
            _ = b[1]
            b[0], b[1] = byte(v>>8), byte(v)
            return uint32(b[i]) | uint32(b[i+1])<<8 | uint32(b[i+2])<<16 | uint32(b[i+3])<<24
        }",
    );
    assert_eq!([ir.matches("load").count(), ir.matches("store").count()], [1, 1], "{ir}");
}

#[test]
fn a_closure_copies_a_variable_that_changes_no_more() {
    let ir = ir_of_f(
        "func f(s []float64) func() float64 {
            sum := 0.0
            for _, x := range s { sum += x }
            return func() float64 { return sum }
        }",
    );
    assert!(!ir.contains("alloc") && !ir.contains("store"), "{ir}");
}

#[test]
fn a_builder_stays_in_the_frame() {
    let ir = ir_of_f(
        "func f(s string) string { var b strings.Builder; b.WriteString(s); return b.String() }",
    );
    assert!(ir.contains("slot(32)") && !ir.contains("alloc("), "{ir}");
}

#[test]
fn the_bytes_of_a_short_constant_stay_in_the_frame() {
    let ir = ir_of_f(r#"func f(i int) byte { b := []byte("hello"); b[i]++; return b[0] }"#);
    assert!(!ir.contains("alloc") && !ir.contains("stringtobytes"), "{ir}");
}

#[test]
fn a_chain_of_any_length_escapes_with_its_head() {
    for length in [10, 200] {
        let nodes: String = (0..length).map(|n| format!("n{n} := &node{{}}\n")).collect();
        let links: String = (1..length).map(|n| format!("n{}.next = n{n}\n", n - 1)).collect();
        let ir = ir_of_f(&format!(
            "type node struct {{ next *node }}\nfunc f() *node {{ {nodes}{links}return n0 }}"
        ));
        assert_eq!(ir.matches("alloc(").count(), length, "{ir}");
    }
}

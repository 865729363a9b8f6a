//! Source that is large, or past any sane limit.

fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|index| line(index, index + 1) + "\n").collect()
}

fn titles(declarations: &str) -> Vec<String> {
    let errors =
        super::on_large_stack(|| super::check(format!("package p\n{declarations}")).1.err());
    errors.into_iter().flatten().map(|error| error.title).collect()
}

#[track_caller]
fn assert_refused(declarations: &str, reason: &str) {
    let titles = titles(declarations);
    assert!(matches!(&titles[..], [only] if only.contains(reason)), "{titles:?}");
}

#[test]
fn huge_constants_are_refused() {
    assert_refused("const c = 1 << 100000000000", "invalid shift count");
    assert_refused("const c = 1 << 512", "512 bits");
    assert_refused("const c = 1e999999999", "out of range");
    assert_refused("const c = 1e-999999999 / 1e-999999998", "out of range");
    assert_refused(&format!("const c = 0.{}", "1".repeat(300_000)), "too many digits");
    assert_refused(
        &(lines(60, |i, next| format!("const c{next} = c{i} * c{i}")) + "const c0 = 1.1"),
        "out of range",
    );
    assert_refused(
        &(lines(60, |i, next| format!("const s{next} = s{i} + s{i}")) + "const s0 = `a`"),
        "longer than 16 MiB",
    );
}

#[test]
fn huge_types_are_refused() {
    assert_refused("var a [1 << 50]int", "too large");
    assert_refused("var a [1 << 40][1 << 40][1 << 40]byte", "too large");
    assert_refused("var a = [...]int{1 << 60: 1}", "too large");
    assert_refused("var s = []int{1 << 49: 1}", "too large");
    assert_refused(
        &(lines(15_000, |i, next| format!("type T{next} [1]T{i}")) + "type T0 int"),
        "nested more than",
    );
}

#[test]
fn generic_types_may_not_multiply_without_bound() {
    let nesting = lines(60, |i, next| format!("type A{next}[T any] = A{i}[A{i}[T]]"));
    assert_refused(&(nesting + "type A0[T any] = *T"), "nested more than");
    let branching =
        lines(60, |i, next| format!("type A{next}[T any] struct {{ a A{i}[*T]; b A{i}[[]T] }}"));
    assert_refused(&(branching + "type A0[T any] struct{}"), "distinct types");
}

#[test]
fn a_type_with_an_exponential_name_gets_a_short_message() {
    let doubling = lines(100, |i, next| format!("type A{next} = struct {{ a, b A{i} }}"));
    let titles = titles(&(doubling + "type A0 = struct{}\nvar x A100\nvar y int = x"));
    assert!(matches!(&titles[..], [only] if only.len() < 400), "{titles:?}");
}

#[test]
fn a_chain_of_forward_references_is_followed_only_so_far() {
    let chain = |length| {
        lines(length, |i, next| format!("var v{i} = v{next} + 1")) + &format!("var v{length} = 1")
    };
    assert_eq!(titles(&chain(15_000)), [""; 0]);
    assert_refused(&chain(25_000), "too long a chain");
}

#[test]
fn twenty_thousand_functions_are_checked() {
    let functions =
        lines(20_000, |i, next| format!("func f{i}(n int) int {{ return f{next}(n * 2) }}"));
    assert_eq!(
        titles(&(functions + "func f20000(int) int { return b }\nvar a, b = f0(1), 2")),
        [""; 0]
    );
}

#[test]
fn errors_past_the_limit_are_counted() {
    let titles = titles(&lines(600, |i, _| format!("var _ = missing{i}")));
    assert_eq!(titles[499..], ["undefined: missing499", "too many errors: 100 more are left out"]);
}

#[test]
fn missing_packages_count_towards_that_limit() {
    let titles = titles(&lines(600, |i, _| format!("import \"p{i}\"")));
    assert_eq!(
        titles[499..],
        ["cannot find package p499", "too many errors: 100 more are left out"]
    );
}

#[test]
fn a_wide_struct_is_searched_through_what_it_embeds() {
    let fields = lines(20_000, |i, _| format!("f{i} int"));
    let declarations = format!("type E struct{{ e int }}\ntype T struct{{ {fields}E }}\nvar t T\n");
    assert_eq!(titles(&(declarations + &"var _ = t.e\n".repeat(20_000))), [""; 0]);
}

#[test]
fn methods_are_declared_through_a_chain_of_aliases() {
    let methods =
        lines(10_000, |i, next| format!("type A{next} = A{i}\nfunc (A{next}) m{i}() {{}}"));
    assert_eq!(titles(&format!("type A0 int\n{methods}var _ = A0.m9999")), [""; 0]);
    assert_refused("type A = B\ntype B = A\nfunc (A) m() {}\nfunc (B) n() {}", "recursive type");
}

#[test]
fn dot_imports_are_limited() {
    let titles = titles(&"import . \"fmt\"\n".repeat(101));
    assert_eq!(titles[100..], ["a file may have at most 100 dot imports"]);
}

#[test]
fn a_huge_string_may_be_used_only_so_often() {
    let doubling = lines(23, |i, next| format!("const s{next} = s{i} + s{i}")) + "const s0 = `a`\n";
    let uses = |count| doubling.clone() + &"var _ = len(s23)\n".repeat(count);
    assert_eq!(titles(&uses(1000)), [""; 0]);
    assert_refused(&uses(1100), "more than 8 GiB");
}

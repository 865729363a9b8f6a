//! A common mistake is reported once, with a hint that fits it.

const DECLARATIONS: &str = "type P struct{ x int }
var (n int; f float64; s string; list []int; p P; e any)
func get() int { return n }
";

#[track_caller]
fn assert_hints(mistakes: &[(&str, &str)]) {
    for (mistake, hint) in mistakes {
        let errors = super::check(format!("{DECLARATIONS}{mistake}")).1.unwrap_err();
        let hints: Vec<_> =
            errors.iter().map(|error| error.hint.as_deref().unwrap_or("")).collect();
        assert!(matches!(hints[..], [only] if only.contains(hint)), "{mistake}: {errors:?}");
    }
}

#[test]
fn syntax_from_other_languages() {
    assert_hints(&[
        ("while n < 3 {}", "only loop"),
        ("for (i := 0; i < 3; i++) {}", "without parentheses"),
        ("for x in list {}", ":= range"),
        ("for i, j := 0, 1; i < j; i++, j-- {}", "i, j = i+1, j-1"),
        ("if p == P{1} { get() }", "needs parentheses"),
        ("if n > 0 {\n} elif n < 0 {\n}", "else if"),
        ("if n > 0 and n < 9 {}", "&&"),
        ("m := n++", "statements"),
        ("def g(x):", "func name("),
        ("func g() int, error {}", "(int, error)"),
        ("let m = 1", "x := 1"),
        ("m := [1, 2]", "[]int{1, 2}"),
        ("type Q struct { a int, b int }", "no commas"),
        ("type Q struct {\n\tfunc m() {}\n}", "outside its type"),
        ("func g() {\n\tif n > 0 {\n}\nfunc (p P) m() {}", "local function"),
    ]);
}

#[test]
fn names_that_are_not_there() {
    assert_hints(&[
        ("e = null", "nil"),
        ("m = 1\nm++\nprintln(m)", ":="),
        ("func (q P) m() int { return x }", "q.x"),
        ("func (q P) m() int { return this.x }", "called q"),
        ("_ = strings", "strings.Name"),
        ("_ = rand.NewPCG(1, 2)", "import \"math/rand/v2\""),
        ("_ = list.length", "len(list)"),
        ("_ = e.x", "e.(T).x"),
        ("sort := 1\nsort.Ints(list)", "hides the package"),
    ]);
}

#[test]
fn values_of_the_wrong_type() {
    assert_hints(&[
        ("_ = n * f", "float64(n)"),
        ("_ = time.Second * n", "time.Duration(n)"),
        ("_ = n + s", "fmt.Sprint(n)"),
        ("_ = s[0] == \"a\"", "single quotes"),
        ("_ = e + 1", "e.(int)"),
        ("_ = int(s)", "strconv.Atoi"),
        ("n = get", "get()"),
        ("var _ error = \"bad\"", "errors.New(\"bad\")"),
        ("var _ []any = list", "copy the elements"),
        ("append(list, 1)", "list = append(list"),
        ("s[0] = 'a'", "[]byte"),
    ]);
}

#[test]
fn a_missing_import_is_reported_once_in_a_file() {
    let source = "package p\nfunc f() { fmt.Print() }\nfunc g() { fmt.Print() }";
    let [error] = super::check(source).1.unwrap_err().try_into().unwrap();
    assert_eq!(error.hint.unwrap(), "add import \"fmt\"");
}

#[test]
fn an_error_says_whether_a_declaration_could_mend_it() {
    for (script, lacks_declaration) in [
        ("later()", true),
        ("type T int; T(0).later()", true),
        ("type T int; var _ error = T(0)", true),
        ("fmt.Later()", false),
        ("var _ int = `undefined`", false),
    ] {
        let errors = super::check(script).1.err().unwrap();
        assert_eq!(errors[0].lacks_declaration, lacks_declaration, "{script}");
    }
}

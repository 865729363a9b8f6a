//! That nothing of one process's memory gets into the IR, or into relocatable code.

use super::{Driver, Form, Options};
use crate::check::Checker;
use crate::load::{self, Input};

/// It names every kind of symbol.
const SOURCE: &str = r#"
    type row struct { name string; note any; more []int }
    type shape interface { Area() int }
    type square struct{ side int }
    func (s square) Area() int { return s.side * s.side }

    func f(m map[int]string, s []int, err error) (shape, any, func() int, bool, []row) {
        for range s { defer fmt.Println(m[1], "text") }
        rows := []row{{"a", "b", []int{1}}, {}, {}, {}, {}, {}, {}, {}}
        return square{len(append(s, s...))}, "boxed", func() int { return 1 }, err == io.EOF, rows
    }
    f(nil, nil, nil)
"#;

/// The driver is returned to keep its memory from the next.
fn compile() -> (Driver, String, Vec<u8>) {
    let mut checker = Checker::new(Default::default(), Default::default());
    let input = Input::Text { name: "symbols.gol".into(), text: SOURCE.into() };
    let packages = load::load(&input, &mut checker.sources, &mut checker.node_ids).unwrap();
    let program = checker.check_program(packages).unwrap();
    let f = checker.declaration_named(*program.packages.last().unwrap(), "f").unwrap();

    let options = Options { relocatable: true, ..Options::default() };
    let mut driver = Driver::new(checker, options).unwrap();
    let ir = driver.dump_function(f, Form::Ir).unwrap();
    let f = driver.module.declared(f);
    let compiled = driver.compile(f).unwrap().compiled;
    (driver, ir, compiled.code)
}

#[test]
fn a_function_is_the_same_wherever_its_data_lies() {
    let (_first, ir, code) = compile();
    let (_second, same_ir, same_code) = compile();
    assert_eq!(ir, same_ir);
    assert_eq!(code, same_code);

    let kinds =
        ["type(", "itab(", "funcval(", "layout(", "data(", "error(\"EOF\")", "literal(", "zeros"];
    for kind in kinds {
        assert!(ir.contains(kind), "no {kind} in {ir}");
    }
}

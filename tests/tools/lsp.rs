//! `gol lsp`, by its protocol.

use std::fs;

use gol::syntax::partial::{Class, classify};
use lsp_server::ErrorCode;
use serde_json::{Value, json};

use crate::client::{Client, show_range};

const SCRIPT: &str = "a tool.gol";
const SAMPLE: &str = include_str!("sample.gol");

/// The sample, with a cursor where `place` has it.
fn sample_at(place: &str) -> String {
    let plain = place.replace('‸', "");
    assert!(SAMPLE.contains(&plain), "{place}");
    SAMPLE.replacen(&plain, place, 1)
}

fn labels(completions: &Value) -> String {
    let items = completions.as_array().unwrap().iter();
    Vec::from_iter(items.map(|item| item["label"].as_str().unwrap())).join(" ")
}

pub fn errors_follow_the_text() {
    let mut client = Client::start(&[]);
    client.open(SCRIPT, "");
    for (text, expected) in [
        (SAMPLE, &[][..]),
        ("x := 1\r\nprintln(\"😀é\", y)", &["1:15-16 undefined: y"]),
        ("\u{feff}println(y)", &["0:9-10 undefined: y"]),
        ("count := 1\nprintln(cuont)", &["1:8-13 undefined: cuont\ndid you mean count?"]),
        ("f(1 2)", &["0:4-5 syntax error"]),
        ("import \"fm\"\nprintln(y)", &["0:7-11 cannot find package fm", "1:8-9 undefined: y"]),
        ("fmt.Println(1)", &[]),
    ] {
        let errors = client.errors_of(SCRIPT, text);
        assert_eq!(errors.len(), expected.len(), "{errors:?}");
        assert!(
            errors.iter().zip(expected).all(|(error, start)| error.starts_with(start)),
            "{errors:?}"
        );
    }
    client.stop();
}

pub fn every_name_has_a_hover() {
    let mut client = Client::start(&[]);
    let first_line = SAMPLE.find('\n').unwrap();
    let mut lacking = Vec::new();
    for (class, range) in classify(SAMPLE).filter(|(_, range)| range.start > first_line) {
        let (before, after) = SAMPLE.split_at(range.start);
        let name = &SAMPLE[range];
        if class == Class::Name && name != "_" {
            let hover = client.ask("hover", SCRIPT, &format!("{before}‸{after}"));
            if !hover["contents"]["value"].as_str().is_some_and(|text| text.contains(name)) {
                lacking.push(after.lines().next().unwrap());
            }
        }
    }
    assert_eq!(lacking, [""; 0]);
    client.stop();
}

pub fn hover_shows_the_declaration_and_its_comment() {
    let mut client = Client::start(&[]);
    let mut hover = |text: &str| {
        client.ask("hover", SCRIPT, text)["contents"]["value"].as_str().unwrap_or("none").to_owned()
    };
    for (place, expected) in [
        ("thing any = b‸ox", "var box *Box[string]"),
        ("limit‸))", "const limit untyped int = 10"),
        ("box.‸Items =", "// Items are in no order.\nfield Items []string"),
        ("shape.‸Area", "// Area is never negative.\nfunc Area() float64"),
        ("range ‸shapes", "var shapes []S"),
        ("‸time.Now", "import \"time\""),
    ] {
        assert_eq!(hover(&sample_at(place)), format!("```go\n{expected}\n```"));
    }
    assert!(hover(&sample_at("‸total(found)")).starts_with("````go\n// total adds"));
    assert!(hover(&sample_at("str.‸Repeat")).contains("\nfunc Repeat("));
    assert!(hover(&sample_at("‸append")).contains("// append returns"));
    assert_eq!(hover(&sample_at("A Sha‸pe has")), "none");
    assert_eq!(hover("x := f(1 2)\nn := 1\nif n‸ > {"), "```go\nvar n int\n```");
    client.stop();
}

pub fn definitions_lead_to_declarations() {
    let mut client = Client::start(&[]);
    for (place, expected) in [
        ("thing any = b‸ox", "29:0-3"),
        ("b.‸Y }", "11:22-23"),
        ("{‸X: 2", "11:19-20"),
        ("shape.‸Area", "8:1-5"),
        ("!ok, ‸box", "40:1-4"),
    ] {
        let location = client.ask("definition", SCRIPT, &sample_at(place));
        assert_eq!(location["uri"], client.uri(SCRIPT));
        assert_eq!(show_range(&location["range"]), expected, "{place}");
    }
    assert_eq!(client.ask("definition", SCRIPT, &sample_at("‸append")), Value::Null);

    // A built-in package's source is in a file for as long as the server runs.
    let location = client.ask("definition", SCRIPT, &sample_at("fmt.‸Println"));
    let path = location["uri"].as_str().unwrap().strip_prefix("file://").unwrap();
    let line = location["range"]["start"]["line"].as_u64().unwrap() as usize;
    let source = fs::read_to_string(path).unwrap();
    assert!(source.lines().nth(line).unwrap().starts_with("func Println("));
    client.stop();
    assert!(!fs::exists(path).unwrap());
}

pub fn completion_knows_the_place() {
    let mut client = Client::start(&[]);
    for (typed, expected) in [
        ("box.‸", "Area Items Point X Y"),
        ("box.it‸ems = nil", "Items"),
        ("if str.HasP‸", "HasPrefix"),
        ("strco‸", "strconv"),
        ("defer time.Now().UnixM‸\nprintln()", "UnixMicro UnixMilli"),
        ("p := Point{X: 1, ‸}", "Y"),
        ("points := []*Point{{‸", "X Y"),
        ("p := Point{X: lim‸}", "limit"),
        ("for index := range 3 {\n\tf(1 2)\n\tprintln(\"😀\", inde‸", "index"),
        ("func later(param int) {\n\tswitch {\n\tcase para‸\nfunc last() {}", "param"),
        ("foun‸", ""),
        ("x := \"box.‸", ""),
        ("// box.‸", ""),
    ] {
        let completions = client.ask("completion", SCRIPT, &format!("{SAMPLE}{typed}"));
        assert_eq!(labels(&completions), expected, "{typed}");
    }
    let completions = client.ask("completion", SCRIPT, "strconv.Ito‸");
    assert!(completions[0]["detail"].as_str().unwrap().starts_with("func Itoa("), "{completions}");
    client.stop();
}

pub fn a_package_is_checked_with_its_unsaved_files() {
    let main = "package main\nimport \"m/shapes\"\nfunc main() { helper(shapes.Unit) }\n";
    let test = "package main\nimport \"testing\"\nfunc TestIt(t *testing.T) { helper(1, 2) }\n";
    let mut client = Client::start(&[
        ("go.mod", "module m\ngo 1.26\n"),
        ("main.go", main),
        ("main_test.go", test),
        ("helper.go", "package main\nfunc helper(int) {}\n"),
        ("shapes/unit.go", "package shapes\nconst Unit = 1\n"),
        ("tool.gol", "func count() {}\ncount()\n"),
        ("lone/a.go", "package main\nfunc main() {}\n"),
        ("lone/b.go", "package main\nfunc main() {}\n"),
    ]);
    assert_eq!(client.errors_of("main.go", main), [""; 0]);
    assert_eq!(client.errors_of("lone/a.go", "package main\nfunc main() {}\n"), [""; 0]);
    assert_eq!(client.errors_of("new.go", "package main\nvar _ = helper\n"), [""; 0]);
    assert!(client.errors_of("main_test.go", test)[0].starts_with("2:38-39 too many arguments"));

    let script_test = "func TestCount(t *testing.T) { cou‸ }";
    assert_eq!(labels(&client.ask("completion", "tool_test.gol", script_test)), "count");

    client.open("shapes/unit.go", "package shapes\n\nconst Unit = \"one\"\nfunc half(");
    assert!(client.errors_of("main.go", main)[0].starts_with("2:21-32 cannot use shapes.Unit"));
    let location = client.ask("definition", "main.go", &main.replace("Unit", "‸Unit"));
    assert_eq!(location["uri"], client.uri("shapes/unit.go"));
    assert_eq!(show_range(&location["range"]), "2:6-10");

    let closed = json!({ "textDocument": { "uri": client.uri("shapes/unit.go") } });
    client.notify("textDocument/didClose", closed);
    assert_eq!(client.errors_of("main.go", main), [""; 0]);
    client.stop();
}

/// A failure, such as a panic that the server has caught, fails `ask`.
pub fn any_half_typed_text_gets_answers() {
    let mut client = Client::start(&[]);
    let mut random = fastrand::Rng::with_seed(1);
    let mut offers = 0;
    for _ in 0..150 {
        let cursor = SAMPLE.floor_char_boundary(random.usize(..SAMPLE.len()));
        let resumed = SAMPLE.floor_char_boundary(cursor + random.usize(..200));
        let text = format!("{}‸{}", &SAMPLE[..cursor], &SAMPLE[resumed..]);
        client.ask("definition", SCRIPT, &text);
        offers += usize::from(!labels(&client.ask("completion", SCRIPT, &text)).is_empty());
    }
    assert!(offers > 50, "{offers}");
    client.stop();
}

pub fn a_bad_request_costs_only_its_answer() {
    let mut client = Client::start(&[]);
    let position = json!({ "line": 99, "character": 99 });
    let cursor = json!({ "textDocument": { "uri": client.uri(SCRIPT) }, "position": position });
    for (method, params, code) in [
        ("textDocument/rename", cursor.clone(), ErrorCode::MethodNotFound),
        ("textDocument/hover", json!([1]), ErrorCode::InvalidParams),
        ("textDocument/hover", cursor.clone(), ErrorCode::RequestFailed),
    ] {
        assert_eq!(client.request(method, params).unwrap_err().code, code as i32);
    }
    client.open(SCRIPT, "x := 1\n");
    assert_eq!(client.request("textDocument/hover", cursor).unwrap(), Value::Null);
    client.stop();
}

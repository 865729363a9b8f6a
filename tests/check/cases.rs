//! Each line of a case that ends in `// error: text` has one error, with the text in its title. No
//! other line has any.

use std::collections::BTreeMap;

#[test]
fn cases_have_the_errors_that_they_mark_and_no_others() {
    let mut faults = Vec::new();
    for (name, text) in super::case_files() {
        let marks = text
            .lines()
            .zip(1..)
            .filter_map(|(line, number)| Some((number, line.split_once("// error: ")?.1)));
        let mut expected: BTreeMap<u32, &str> = marks.collect();
        let (checker, outcome) = super::check(text.as_str());

        for error in outcome.err().unwrap_or_default() {
            let line = checker.sources.position(error.span).line;
            if !expected.remove(&line).is_some_and(|text| error.title.contains(text)) {
                faults.push(format!("{name}:{line}: unexpected: {}", error.title));
            }
        }
        faults
            .extend(expected.iter().map(|(line, text)| format!("{name}:{line}: missing: {text}")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

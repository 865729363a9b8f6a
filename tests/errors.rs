//! What `gol check` prints for each `tests/errors/NAME.gol` is `NAME.err`. `UPDATE_EXPECT=1` rewrites those.

mod support;

use support::{ROOT, Run, gol};

#[test]
fn errors_are_rendered_as_recorded() {
    let dir = format!("{ROOT}/tests/errors");
    let paths = std::fs::read_dir(&dir).unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "gol")) {
        let run = Run::of(gol(&["check"]).arg(path.file_name().unwrap()).current_dir(&dir));
        expect_test::expect_file![path.with_extension("err")].assert_eq(&run.stderr);
        run.ended_with(1);
    }
}

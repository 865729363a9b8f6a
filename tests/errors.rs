//! What `gol check` prints for each `tests/errors/NAME.gol` is `NAME.err`. `UPDATE_EXPECT=1` rewrites those.

use std::process::Command;

#[test]
fn errors_are_rendered_as_recorded() {
    let dir = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/errors");
    let paths = std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "gol")) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gol"));
        let output =
            command.arg("check").arg(path.file_name().unwrap()).current_dir(dir).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{}", path.display());
        expect_test::expect_file![path.with_extension("err")]
            .assert_eq(&String::from_utf8_lossy(&output.stderr));
    }
}

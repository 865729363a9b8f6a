//! `gol test`, on the module in `tests/testing`. `UPDATE_EXPECT=1` rewrites the transcript.

mod support;

use expect_test::expect_file;
use support::{ROOT, Run};

/// The status and the output, of both kinds.
fn shell(command: &str) -> (i32, String) {
    let mut shell = support::shell(command);
    let run = Run::of(shell.env("GOMAXPROCS", "2").current_dir(format!("{ROOT}/tests/testing")));
    (run.status, run.stdout)
}

/// Without tracebacks, and what depends on the clock or the machine.
fn steady(output: &str) -> String {
    let is_time = |field: &str| {
        let number = field.trim_matches(['(', ')', ' ']);
        number
            .strip_suffix('s')
            .or(number.strip_suffix(" ns/op"))
            .is_some_and(|amount| amount.parse::<f64>().is_ok())
    };

    let mut in_traceback = false;
    let mut text = String::new();
    for line in output.lines().filter(|line| !line.starts_with("cpu: ")) {
        in_traceback =
            (in_traceback || line.starts_with("goroutine ")) && !line.starts_with("FAIL\t");
        let separator = if line.ends_with("ns/op") || line.contains("ns/op\t") {
            &['\t'][..]
        } else {
            &['\t', ' ']
        };
        if !in_traceback {
            text.extend(line.split_inclusive(separator).filter(|field| !is_time(field.trim_end())));
            text.truncate(text.trim_end_matches([' ', '\t']).len());
            text.push('\n');
        }
    }
    text
}

#[test]
fn output_and_status_are_those_of_go_test() {
    let commands = [
        "cd basics && gol test",
        "gol test ./basics -v -skip Parallel -word=given",
        "gol test -count=2 -v -run 'Sum/^one_two$|^Example$' ./basics",
        "gol test -run none ./basics",
        "gol test -list 'Sum|Example' ./basics",
        "gol test -run '(' ./basics",
        "gol test basics/sum_test.go -run TestSum",
        "cd failing && gol test",
        "gol test -failfast ./failing",
        "gol test -v ./external",
        "gol test -run Panic ./fatal",
        "gol test -run Goexit ./fatal",
        "gol test -run Exit ./fatal",
        "gol test -run Deadlock ./fatal",
        "gol test -run Spin -timeout 50ms ./fatal",
        "gol test -bench . -benchtime 1000x ./bench",
        "gol test -run Sum basics/... untested failing",
        "gol test -v script_test.gol",
        "gol test --seed 1 -v -run Hour ./racy",
        "gol test ./broken",
    ];
    let entry = |command| {
        let (status, output) = shell(command);
        format!("$ {command}\n{}[status {status}]\n\n", steady(&output))
    };
    expect_file!["testing/transcript.txt"].assert_eq(&commands.map(entry).concat());
}

#[test]
fn a_search_fails_each_faulty_test_and_says_how_to_repeat_it() {
    let (status, output) = shell("gol test --explore 300 ./racy");
    let failed: Vec<_> =
        output.lines().filter(|line| line.starts_with("--- FAIL")).map(steady).collect();
    // The second is the failing run's own report.
    let order = "--- FAIL: TestOrder\n";
    assert_eq!(
        (status, &failed[..]),
        (1, &["--- FAIL: TestAbandoned\n", order, order].map(String::from)[..]),
        "{output}"
    );

    let commands: Vec<_> =
        output.split("repeat it with:\n").skip(1).filter_map(|rest| rest.lines().next()).collect();
    assert_eq!(commands.len(), 2);
    for (command, symptom) in commands.into_iter().zip(["can never wake", "the first came first"]) {
        let (status, output) = shell(command);
        assert!(status == 1 && output.contains(symptom), "{command}\n{output}");
    }
}

#[test]
fn a_search_finds_nothing_in_package_testing_itself() {
    let (status, output) = shell("gol test --explore 100 -run 'Sum|Parallel|Example' ./basics");
    assert!(status == 0 && output.contains("ok  \texample.com/fixture/basics"), "{output}");
}

#[test]
fn failfast_ends_a_search_at_the_first_faulty_test() {
    let (status, output) = shell("gol test --explore 300 -failfast ./racy");
    assert_eq!((status, output.matches("repeat it with:").count()), (1, 1), "{output}");
}

#[test]
fn a_flag_of_go_test_that_gol_lacks_is_refused_by_name() {
    for flag in ["-trimpath", "-vet off", "-memprofile=heap"] {
        let (status, output) = shell(&format!("gol test {flag} ./basics"));
        let refusal =
            format!("flag provided but not defined: {}\n", flag.split([' ', '=']).next().unwrap());
        assert!(status == 1 && output.starts_with(&refusal), "{output}");
    }
}

#[test]
fn a_log_names_its_line_in_a_module_whose_path_begins_with_testing() {
    let (status, output) = shell("cd namesake && gol test -v");
    assert!(status == 0 && output.contains("namesake_test.go:5: here"), "{output}");
}

#[test]
fn fuzzing_is_refused_with_what_to_do() {
    let (status, output) = shell("gol test -fuzz Sum -fuzztime 1s ./basics");
    assert!(
        status == 2 && output.contains("Without -fuzz, a fuzz test runs its seeds"),
        "{output}"
    );
}

/// Without their times, each as the values of its other fields.
fn events(command: &str) -> String {
    let (status, output) = shell(command);
    let mut text = format!("$ {command}\n");
    let is_steady =
        |line: &&str| !line.contains(r#":"cpu: "#) && !line.contains("schedules passed");
    for line in output.lines().filter(is_steady) {
        let event: serde_json::Value = serde_json::from_str(line).expect(line);
        let action = event["Action"].as_str().unwrap();
        assert_eq!(event["Time"].is_string(), !action.starts_with("build-"), "{line}");
        let has_time = ["pass", "fail", "skip"].contains(&action) && !line.contains("Benchmark");
        assert_eq!(event["Elapsed"].is_number(), has_time, "{line}");

        let names =
            ["Action", "Package", "ImportPath", "Test", "Key", "Value", "FailedBuild", "Output"];
        let values = names.into_iter().filter_map(|name| event[name].as_str());
        text += &steady(&Vec::from_iter(values).join(" | ").replace("example.com/fixture/", ""));
    }
    text + &format!("[status {status}]\n\n")
}

#[test]
fn json_has_the_events_of_go_test() {
    let commands = [
        "gol test -json ./events ./untested ./broken",
        "gol test -json -run Sum/one -skip Fuzz -cover ./basics",
        "gol test -json -run none -bench . -benchtime 1x ./events",
        "gol test -json -run Parent --explore 2 ./events",
    ];
    expect_file!["testing/events.txt"].assert_eq(&commands.map(events).concat());
}

#[test]
fn json_keeps_long_lines_and_their_characters_whole() {
    let (_, output) = shell("gol test -json -run Long ./events -long");
    let events =
        output.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let printed: String =
        events.filter_map(|event| Some(event["Output"].as_str()?.to_owned())).collect();
    assert!(printed.contains(&format!("\n{}\u{fffd}\n", "€".repeat(50_000))));
}

#[test]
fn a_switch_takes_the_values_that_go_gives_it() {
    for (flags, is_verbose) in [("-v=1", true), ("-v -v=F", false)] {
        let (status, output) = shell(&format!("gol test {flags} script_test.gol"));
        assert_eq!((status, output.contains("=== RUN")), (0, is_verbose), "{flags}: {output}");
    }
}

#[test]
fn a_benchmark_loop_computes_what_nothing_uses() {
    let dump = |condition: &str| {
        let source = format!(
            "func mix(x int) int {{ return x * 1234567 }}
            func F(b *testing.B, more func() bool) {{ for i := 0; {condition}; i++ {{ mix(i) }} }}"
        );
        let all = Run::of(&mut support::gol(&["dump", "-e", &source])).output();
        all.matches("1234567").count()
    };
    assert_eq!(dump("b.Loop()"), dump("more()") + 1);
}

#[test]
fn what_a_test_wakes_as_it_ends_runs_before_the_next_test() {
    let (status, output) = shell("GOMAXPROCS=1 gol test ./leftover");
    assert_eq!(status, 0, "{output}");
}

//! The trace page, in a headless Chromium. Each test is a function of `trace/checks.js`, and is ignored
//! where no browser is on the path.

mod support;

use std::path::Path;
use std::{env, fs};

use libtest_mimic::{Arguments, Trial};
use support::{ROOT, Run, command, gol};

const CHECKS: &str = include_str!("trace/checks.js");
const BROWSERS: [&str; 3] = ["chromium", "chromium-browser", "google-chrome"];
/// Besides running without a screen, these keep it off the network.
const FLAGS: [&str; 8] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
];

/// A search's seed, whose plan departs nowhere.
const PLAIN_ORDER: &str = "--seed=10000000000:";

const CROWD: &str = "for range 40 {
	go func() {
		for range 20 { runtime.Gosched() }
		own := make(chan int)
		<-own
	}()
}
select {}";

const RACE: &str = "count := 0
for range 40_000 { runtime.Gosched() }
go func() { count = 1 }()
time.Sleep(time.Second)
println(count)
for range 40_000 { runtime.Gosched() }";

fn main() {
    let folders = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    let paths = BROWSERS.iter().flat_map(|name| folders.iter().map(move |dir| dir.join(name)));
    let browser = paths.into_iter().find(|path| path.is_file());

    let crowd = "\n".repeat(1000) + CROWD;
    // The name of a check, the width of the screen, `GOMAXPROCS`, and the program.
    let cases: [(_, _, _, &[&str]); 7] = [
        ("every_goroutine_is_at_its_line", 1200, "4", &["examples/worker_pool.gol"]),
        ("all_works_by_keyboard", 1200, "4", &["examples/worker_pool.gol"]),
        ("a_deadlock_shows_who_holds_what", 1200, "1", &["tests/trace/bank.gol", "0"]),
        ("a_late_deadlock_is_kept", 1200, "1", &["tests/trace/bank.gol", "40000"]),
        ("a_race_has_both_accesses_marked", 1200, "1", &["--race", "-e", RACE]),
        ("a_crowd_fits_a_small_screen", 375, "16", &["-e", &crowd]),
        ("a_searched_schedule_has_one_queue", 375, "1", &[PLAIN_ORDER, "tests/trace/relay"]),
    ];
    let trials = cases.map(|(name, width, procs, program)| {
        let mut gol = gol(&["run"]);
        gol.args((program[0] != PLAIN_ORDER).then_some("--seed=1")).arg("--trace");
        let program = Vec::from_iter(program.iter().map(|&word| word.to_owned()));
        gol.current_dir(ROOT).env("GOMAXPROCS", procs);

        let is_ignored = browser.is_none();
        let browser = browser.clone();
        let test = move || {
            let folder = tempfile::tempdir()?;
            Run::of(gol.arg(folder.path().join("trace.html")).args(program));
            let verdict = check(&browser.ok_or("no browser")?, folder.path(), name, width);
            if verdict == "passed" { Ok(()) } else { Err(verdict.into()) }
        };
        Trial::test(name, test).with_ignored_flag(is_ignored)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit();
}

/// Opens the folder's page in a frame of that width, runs the check in it, and returns what that reports.
fn check(browser: &Path, folder: &Path, name: &str, width: u32) -> String {
    let page = fs::read_to_string(folder.join("trace.html")).unwrap();
    let page = format!("{page}<script>{{{CHECKS}\nreport('{name}');}}</script>");
    let page = page.replace('&', "&amp;").replace('"', "&quot;");
    let frame = format!(
        r#"<!doctype html><meta charset="utf-8"><output>the check did not run</output>
        <iframe width="{width}" height="700" srcdoc="{page}" onload="this.remove()"></iframe>"#
    );
    let path = folder.join("frame.html");
    fs::write(&path, frame).unwrap();

    let mut browser = command(browser);
    browser.args(FLAGS).arg(format!("--user-data-dir={}", folder.join("profile").display()));
    // Chromium refuses to start its sandbox as root.
    browser.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    let shown = Run::of(browser.arg("--dump-dom").arg(path)).passed().stdout;
    let (_, rest) = shown.split_once("<output>").expect("the frame has an output");
    rest.split_once("</output>").unwrap().0.to_owned()
}

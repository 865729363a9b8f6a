//! Times a call in each direction, and the making of a program and of an instance.

use std::hint::black_box;
use std::time::Instant;

use gol::{Compiler, Settings};

const SCRIPT: &str = r#"
func add(a, b int) int { return a + b }

func addByHost(times int) (sum int) {
	for i := range times {
		sum = host.Add(sum, i)
	}
	return
}

func echoByHost(times int) {
	for range times {
		host.Echo("sixteen bytes...")
	}
}
"#;

const ROUNDS: usize = 5;

fn main() {
    let compiler = Compiler::new()
        .function("Add", |a: i64, b: i64| black_box(a + b))
        .function("Echo", |text: String| text);
    let compile = || compiler.compile("bench.gol", SCRIPT).unwrap();
    let program = compile();
    let mut instance = program.instance(Settings::new());

    time("script calls host, two integers", 10_000_000, |times| {
        assert_eq!(instance.call("addByHost", (times,)), Ok(times * (times - 1) / 2));
    });
    time("script calls host, a string each way", 1_000_000, |times| {
        instance.call::<()>("echoByHost", (times,)).unwrap();
    });
    time("host calls script, two integers", 10_000, |times| {
        for n in 0..times {
            assert_eq!(instance.call("add", (n, n)), Ok(2 * n));
        }
    });
    time("make, run and drop an instance", 200, |times| {
        for _ in 0..times {
            program.run(Settings::new()).unwrap();
        }
    });
    time("compile and drop a program", 200, |times| {
        for _ in 0..times {
            drop(compile());
        }
    });
}

/// Prints the best round's time for one repetition.
fn time(what: &str, times: i64, mut repeat: impl FnMut(i64)) {
    let round = |_| {
        let start = Instant::now();
        repeat(times);
        start.elapsed()
    };
    let best = (0..ROUNDS).map(round).min().unwrap_or_default();
    println!("{what:40}{:>12.1} ns", best.as_nanos() as f64 / times as f64);
}

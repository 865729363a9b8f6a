//! A shop lets its staff write pricing rules in Go, and survives their mistakes.
//!
//!     cargo run --example embed

use std::collections::HashMap;
use std::thread;
use std::time::Duration;

use gol::{Capture, Compiler, Error, Settings};

const RULES: &str = r#"
var orders int

func total(basket map[string]int) (cents int, err error) {
	orders++
	for item, count := range basket {
		price, err := host.Price(item)
		if err != nil {
			return 0, fmt.Errorf("order %d: %w", orders, err)
		}
		cents += price * (count - count/3)
	}
	fmt.Println("order", orders, "gets three for two")
	return cents, nil
}

func share(cents, people int) int { return cents / people }

func bestDeal() {
	for {
	}
}
"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let prices = HashMap::from([("tea", 350_i64), ("scone", 275)]);
    let compiler = Compiler::new().allow(["fmt"]).function("Price", move |item: String| {
        prices.get(&*item).copied().ok_or_else(|| format!("we sell no {item}"))
    });

    let refusal = compiler.compile("nosy.gol", "fmt.Println(os.Environ())").unwrap_err();
    let first = &refusal.diagnostics[0];
    println!("refused at {}:{}: {}", first.line, first.column, first.message);

    let log = Capture::new();
    let settings = Settings::new().time_limit(Duration::from_secs(60)).heap_limit(16 << 20);
    let mut rules = compiler.compile("rules.gol", RULES)?.instance(settings.stdout(log.clone()));

    let basket = |item: &str| HashMap::from([(item.to_owned(), 3_i64)]);
    let cents: i64 = rules.call("total", (basket("tea"),))?;
    assert_eq!(cents, 700);
    print!("{cents} cents; the script said: {}", log.take());

    // An error and a panic come back as values, and the rules go on working.
    println!("{}", rules.call::<i64>("total", (basket("gin"),)).unwrap_err());
    println!("{}", rules.call::<i64>("share", (cents, 0_i64)).unwrap_err());

    // Another thread can end a loop that would never end, without waiting for the time limit.
    let canceller = rules.canceller();
    thread::spawn(move || canceller.cancel());
    assert_eq!(rules.call::<()>("bestDeal", ()), Err(Error::Cancelled));
    println!("the search for the best deal was cancelled");
    Ok(())
}

//! Times the language server's answers about a script of 2,000 lines that uses `net/http`.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/tools/client.rs"]
mod client;
#[path = "../tests/support/mod.rs"]
mod support;

use std::time::Instant;

use client::Client;
use serde_json::json;

const SCRIPT: &str = "server.gol";
const ROUNDS: usize = 21;

/// Twenty lines, in which `#` is a number.
const ROUTE: &str = r#"type item# struct {
	Name  string `json:"name"`
	Count int
}

// serve# answers one route.
func serve#(w http.ResponseWriter, r *http.Request) {
	var item item#
	if err := json.NewDecoder(r.Body).Decode(&item); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	for _, word := range strings.Fields(r.URL.Query().Get("q")) {
		item.Count += len(word)
	}
	fmt.Fprintln(w, item.Name, item.Count)
}

http.HandleFunc("/#", serve#)

"#;

fn main() {
    let routes = String::from_iter((0..100).map(|number| ROUTE.replace('#', &number.to_string())));
    let script = format!("import \"net/http\"\n\n{routes}");
    let mut client = Client::start(&[]);

    time("errors", || assert_eq!(client.errors_of(SCRIPT, &script), [""; 0]));
    for (question, last_line) in [
        ("hover", "http.‸ListenAndServe(\"\", nil)"),
        ("definition", "http.‸ListenAndServe(\"\", nil)"),
        ("completion", "if http.‸"),
    ] {
        let text = format!("{script}{last_line}");
        time(question, || assert!(!client.ask(question, SCRIPT, &text).is_null()));
    }

    let options = json!({ "tabSize": 8, "insertSpaces": false });
    let params = json!({ "textDocument": { "uri": client.uri(SCRIPT) }, "options": options });
    time("formatting", || {
        client.open(SCRIPT, &script);
        assert!(client.request("textDocument/formatting", params.clone()).unwrap().is_array());
    });
    client.stop();
}

/// Each round sends the whole text, and waits for the answer.
fn time(what: &str, mut ask: impl FnMut()) {
    let mut times = Vec::from_iter((0..ROUNDS).map(|_| {
        let start = Instant::now();
        ask();
        start.elapsed()
    }));
    let first = times[0];
    times.sort();
    println!("{what:<12} first {first:>8.1?}   median {:>8.1?}", times[ROUNDS / 2]);
}

//! A trace as one web page that needs nothing else. The data is JSON, and the script puts it in the
//! page only as text.

use std::io::{self, Write};

use rustc_hash::FxHashMap;

use super::timeline::{Quoted, Timeline};
use super::{Objects, Trace, What, describe};
use crate::Program;
use crate::scheduler::WaitReason;

const MARKUP: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: [&str; 4] = [
    include_str!("model.js"),
    include_str!("timeline.js"),
    include_str!("board.js"),
    include_str!("controls.js"),
];

impl Trace {
    /// `source` gives the text of a file by its name.
    pub fn write_page(
        &self,
        out: &mut dyn Write,
        program: &dyn Program,
        title: &str,
        source: &dyn Fn(&str) -> Option<String>,
    ) -> io::Result<()> {
        let timeline = Timeline::new(self, program);
        let mut strings = Strings::default();
        let mut files = Strings::default();
        let events = event_rows(&timeline, &mut strings, &mut files);
        let spans = timeline.spans.iter().map(|span| {
            let activity = strings.number(span.activity.name());
            format!("[{},{},{activity},{},{}]", span.p, span.g, span.first, span.last)
        });
        let spans = list(spans);

        let created = self.events.iter().filter(|event| matches!(event.what, What::Create { .. }));
        let goroutines =
            list(created.map(|event| {
                format!("[{},{}]", event.g, strings.number(timeline.function(event.g)))
            }));

        let file = |name: &String| {
            format!("[{},{}]", Quoted(name), Quoted(source(name).unwrap_or_default()))
        };
        let files = list(files.all.iter().map(file));
        let strings = list(strings.all.iter().map(Quoted));

        write!(
            out,
            r#"{MARKUP}<style>
{STYLE}</style>
<script id="data" type="application/json">{{"title":{},"cut":{},"procs":{},
"strings":{strings},
"files":{files},
"goroutines":{goroutines},
"spans":{spans},
"events":{events}}}</script>
<script>
{}</script>
"#,
            Quoted(title),
            self.is_cut,
            timeline.procs,
            SCRIPT.join("\n"),
        )
    }
}

/// `[time, p, g, kind, sentence, file, line, detail]`, with -1 for no P and no file. The detail is
/// what a goroutine parks on, the P stolen from, or the length of a pause.
fn event_rows(timeline: &Timeline, strings: &mut Strings, files: &mut Strings) -> String {
    let mut objects = Objects::default();
    // Those of the `select` that is about to park.
    let mut cases = Vec::new();
    list(timeline.trace.events.iter().map(|event| {
        let sentence = strings.number(&describe(event, &mut objects));
        let detail = match event.what {
            What::Case { channel, sends } => {
                let number = objects.number(channel);
                cases.push(if sends { format!("#{number} ←") } else { format!("← #{number}") });
                0
            }
            What::Park { reason: WaitReason::Select, .. } => {
                strings.number(&format!("select {}", std::mem::take(&mut cases).join(", ")))
            }
            What::Park { reason, object: 0, .. } => strings.number(reason.text()),
            What::Park { reason, object, .. } => {
                strings.number(&format!("{} #{}", reason.text(), objects.number(object)))
            }
            What::Steal { victim } => victim as i64,
            What::Collect { pause } => pause,
            _ => 0,
        };

        let (file, line) =
            timeline.frame(event).map_or((-1, 0), |frame| (files.number(&frame.file), frame.line));
        let p = event.p.map_or(-1, |p| p as i64);
        let kind = strings.number(event.what.name());
        format!("[{},{p},{},{kind},{sentence},{file},{line},{detail}]", event.time, event.g)
    }))
}

fn list(items: impl Iterator<Item = impl ToString>) -> String {
    format!("[{}]", items.map(|item| item.to_string()).collect::<Vec<_>>().join(","))
}

/// Each is written once, and known by its position.
#[derive(Default)]
struct Strings {
    all: Vec<String>,
    numbers: FxHashMap<String, i64>,
}

impl Strings {
    fn number(&mut self, text: &str) -> i64 {
        *self.numbers.entry(text.to_owned()).or_insert_with(|| {
            self.all.push(text.to_owned());
            self.all.len() as i64 - 1
        })
    }
}

//! A trace as one web page that needs nothing else. The data is JSON, and the script puts it in the
//! page only as text.

use std::io::{self, Write};

use rustc_hash::FxHashMap;

use super::quoted::Quoted;
use super::text::{access, short_place};
use super::timeline::Timeline;
use super::{Hold, Trace, What};
use crate::Program;
use crate::program::Author;

const MARKUP: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: [&str; 5] = [
    include_str!("model.js"),
    include_str!("timeline.js"),
    include_str!("board.js"),
    include_str!("source.js"),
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
        let events = list((0..self.events.len()).map(|index| row(&timeline, index, &mut strings)));
        let spans = list(timeline.spans.iter().map(|span| {
            let activity = strings.number(span.activity.name());
            format!("[{},{},{activity},{},{}]", span.p, span.g, span.first, span.last)
        }));

        let created = self.events.iter().filter(|event| matches!(event.what, What::Create { .. }));
        let goroutines = list(created.map(|event| {
            format!("[{},{}]", event.g, strings.number(timeline.names.function(event.g)))
        }));

        let mut files = Strings::default();
        let sites = list(timeline.sites().map(|(index, g, frame)| {
            format!("[{index},{g},{},{}]", files.number(&frame.file), frame.line)
        }));
        let accesses = list(self.events.iter().enumerate().filter_map(|(index, event)| {
            let frame = timeline.frame(event).filter(|frame| frame.author != Author::Library)?;
            let is_access = matches!(event.what, What::Race { .. } | What::Rival { .. });
            is_access.then(|| format!("[{index},{},{}]", files.number(&frame.file), frame.line))
        }));
        let files = list(files.all.iter().map(|name| {
            format!("[{},{}]", Quoted(name), Quoted(source(name).unwrap_or_default()))
        }));

        let strings = list(strings.all.iter().map(Quoted));
        let cut = self.cut.map(|cut| cut.remainder(self.events.len() - self.start));
        let ending = self.ending.as_ref().map_or("null".into(), |ending| {
            let reports = Quoted(ending.races.clone() + &ending.report);
            format!("[{},{},{reports}]", ending.status, Quoted(ending.headline()))
        });

        write!(
            out,
            r#"{MARKUP}<style>
{STYLE}</style>
<script id="data" type="application/json">{{"title":{},"cut":{},"start":{},"procs":{},
"ending":{ending},
"strings":{strings},
"files":{files},
"goroutines":{goroutines},
"sites":{sites},
"accesses":{accesses},
"spans":{spans},
"events":{events}}}</script>
<script>
{}</script>
"#,
            Quoted(title),
            Quoted(cut.unwrap_or_default()),
            self.start,
            timeline.procs,
            SCRIPT.join("\n"),
        )
    }
}

/// `[time, p, g, kind, sentence, place, label, number]`, with -1 for no P. The label is of a wait, a
/// lock or an access. The number is a lock's holder, the P stolen from, or the length of a pause.
fn row(timeline: &Timeline, index: usize, strings: &mut Strings) -> String {
    let Timeline { names, trace, .. } = timeline;
    let event = &trace.events[index];
    let lock_label = |lock, hold| match hold {
        Hold::Exclusive => names.object(lock),
        Hold::Shared => names.object(lock) + ", for reading",
    };
    let (label, number) = match event.what {
        What::Park { .. } => (names.wait(index), 0),
        What::Lock { lock, hold, .. } => (lock_label(lock, hold), event.g as i64),
        What::Unlock { lock, hold, holder, .. } => (lock_label(lock, hold), holder as i64),
        What::Race { writes, .. } => (access(writes, event.g), 0),
        What::Rival { writes, rival, .. } => (format!("earlier {}", access(writes, rival)), 0),
        What::Steal { victim } => (String::new(), victim as i64),
        What::Collect { pause } => (String::new(), pause),
        _ => (String::new(), 0),
    };

    let place = timeline.frame(event).map(short_place).unwrap_or_default();
    let [kind, sentence, place, label] =
        [event.what.name(), &names.sentence(index), &place, &label]
            .map(|text| strings.number(text));
    let p = event.p.map_or(-1, |p| p as i64);
    format!("[{},{p},{},{kind},{sentence},{place},{label},{number}]", event.time, event.g)
}

fn list(items: impl Iterator<Item = impl ToString>) -> String {
    format!("[{}]", items.map(|item| item.to_string()).collect::<Vec<_>>().join(","))
}

/// Each is written once, and known by its position.
#[derive(Default)]
struct Strings {
    all: Vec<String>,
    numbers: FxHashMap<String, usize>,
}

impl Strings {
    fn number(&mut self, text: &str) -> usize {
        *self.numbers.entry(text.to_owned()).or_insert_with(|| {
            self.all.push(text.to_owned());
            self.all.len() - 1
        })
    }
}

//! Chrome's trace format, which Perfetto opens: a track for each P, and one for the collector.

use std::io::{self, Write};

use rustc_hash::FxHashMap;

use super::quoted::Quoted;
use super::timeline::{Activity, Span, Timeline};
use super::{Cut, Event, Trace, What};
use crate::Program;

impl Trace {
    pub fn write_chrome(
        &self,
        out: &mut dyn Write,
        program: &dyn Program,
        title: &str,
    ) -> io::Result<()> {
        let timeline = Timeline::new(self, program);
        write!(
            out,
            r#"{{"displayTimeUnit":"ns","otherData":{{"cut":{}}},"traceEvents":[
{{"ph":"M","pid":1,"tid":0,"ts":0,"name":"process_name","args":{{"name":{}}}}}"#,
            self.cut.is_some(),
            Quoted(title)
        )?;

        let mut chrome = Chrome { out, timeline: &timeline };
        chrome.tracks()?;
        for span in &timeline.spans {
            chrome.span(span)?;
        }
        chrome.moments()?;
        writeln!(chrome.out, "\n]}}")
    }
}

struct Chrome<'a> {
    out: &'a mut dyn Write,
    timeline: &'a Timeline<'a>,
}

impl Chrome<'_> {
    fn tracks(&mut self) -> io::Result<()> {
        let names = (0..self.timeline.procs).map(|p| format!("P{p}")).chain(["runtime".to_owned()]);
        for (track, name) in names.enumerate() {
            self.record('M', track, 0, "thread_name", &format!(r#""args":{{"name":"{name}"}}"#))?;
        }
        Ok(())
    }

    fn span(&mut self, span: &Span) -> io::Result<()> {
        let events = &self.timeline.trace.events;
        let start = events[span.first].time;
        let duration = microseconds(events[span.last].time - start);
        let category = span.activity.name();

        // A run is described by the event that ends it, and the others by the one that begins them.
        let (name, described_by) = match span.activity {
            Activity::Run => {
                (format!("G{} {}", span.g, self.timeline.names.function(span.g)), span.last)
            }
            activity => (activity.name().to_owned(), span.first),
        };
        let rest = format!(
            r#""cat":"{category}","dur":{duration},{}"#,
            self.arguments(span.g, described_by)
        );
        self.record('X', span.p, start, name.trim_end(), &rest)
    }

    /// Marks, collections, and an arrow from where a goroutine is made or woken to where it runs.
    fn moments(&mut self) -> io::Result<()> {
        let trace = self.timeline.trace;
        // The track after the last P's.
        let runtime = self.timeline.procs;
        let mut wakings = FxHashMap::default();
        for (index, &Event { time, p, g, what }) in
            trace.events.iter().enumerate().skip(trace.start)
        {
            let track = p.unwrap_or(runtime);
            match what {
                What::Create { parent: 1.., .. } | What::Ready { by: 1.., .. } => {
                    wakings.insert(g, (track, time));
                }
                What::Run if let Some((from, since)) = wakings.remove(&g) => {
                    let flow = format!(r#""cat":"wake","id":{index}"#);
                    self.record('s', from, since, "wake", &flow)?;
                    self.record('f', track, time, "wake", &(flow + r#","bp":"e""#))?;
                }
                What::Collect { pause } => {
                    let rest = format!(r#""cat":"gc","dur":{}"#, microseconds(pause));
                    self.record('X', runtime, time - pause, "GC", &rest)?;
                }
                _ => {}
            }

            use What::*;
            if let Create { .. }
            | Steal { .. }
            | Preempt { .. }
            | Pick { .. }
            | Overflow
            | Handoff
            | Race { .. }
            | End = what
            {
                let rest = format!(r#""cat":"scheduler","s":"t",{}"#, self.arguments(g, index));
                self.record('i', track, time, what.name(), &rest)?;
            }
        }
        let edge = match trace.cut {
            Some(Cut::Beginning) => &trace.events[0],
            Some(Cut::End | Cut::Both) => &trace.events[trace.events.len() - 1],
            None => return Ok(()),
        };
        self.record('i', runtime, edge.time, "the trace is cut here", r#""s":"g""#)
    }

    fn arguments(&self, g: u64, index: usize) -> String {
        let frame = self.timeline.frame(&self.timeline.trace.events[index]);
        let at = frame
            .map(|frame| format!(r#","at":{}"#, Quoted(format!("{}:{}", frame.file, frame.line))));
        let at = at.unwrap_or_default();
        let sentence = Quoted(self.timeline.names.sentence(index));
        format!(r#""args":{{"goroutine":{g},"event":{sentence}{at}}}"#)
    }

    fn record(
        &mut self,
        phase: char,
        track: usize,
        time: i64,
        name: &str,
        rest: &str,
    ) -> io::Result<()> {
        let time = microseconds(time);
        let name = Quoted(name);
        write!(
            self.out,
            ",\n{{\"ph\":\"{phase}\",\"pid\":1,\"tid\":{track},\"ts\":{time},\"name\":{name},{rest}}}"
        )
    }
}

fn microseconds(nanoseconds: i64) -> String {
    format!("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000)
}

//! Formats source as gofmt does, and by the same code: see [`gofmt`]. A [`script`] is first made to look like Go.

mod gofmt;
mod script;

use std::time::Duration;

use gofmt::Gofmt;
use similar::TextDiff;

use crate::diagnostics::Diagnostic;
use crate::source::{SourceMap, Span};
use crate::syntax::{self, NodeIds, outline};

/// The shortest difference can take quadratic time to find. After this long, a longer one will do.
const DIFF_PATIENCE: Duration = Duration::from_secs(1);

pub struct Formatter(Gofmt);

impl Formatter {
    /// Fails without Go's source.
    pub fn new() -> Result<Formatter, Box<Diagnostic>> {
        Gofmt::new().map(Formatter)
    }

    /// The new text of the file at `span`.
    pub fn format(&mut self, sources: &SourceMap, span: Span) -> Result<String, Vec<Diagnostic>> {
        let text = sources.text(span).replace("\r\n", "\n");
        let (interpreter, code) = split_interpreter_line(&text);
        let parsed = syntax::parse_file(sources, span, &mut NodeIds::default()).map(drop);

        let formatted = if outline::package_name(code).is_some() {
            self.0.format(code)
        } else {
            parsed.clone()?;
            script::format(code, &mut self.0)
        };

        match formatted {
            Ok(code) if code.is_empty() && !interpreter.is_empty() => {
                Ok(format!("{}\n", interpreter.trim_end()))
            }
            Ok(code) => Ok(interpreter + &code),
            // Whether a Go file can be formatted is for gofmt to say, but gol explains a mistake better.
            Err(reason) => Err(parsed.err().unwrap_or_else(|| {
                let name = sources.position(span).file;
                vec![Diagnostic::new(Span::default(), format!("cannot format {name}: {reason}"))]
            })),
        }
    }
}

/// What formatting has changed, by lines.
pub fn difference<'a>(old: &'a str, new: &'a str) -> TextDiff<'a, 'a, str> {
    TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(old, new)
}

/// The `#!` line, with a blank one if any follow it, and then the code, whose lines keep their numbers.
fn split_interpreter_line(text: &str) -> (String, &str) {
    if !text.starts_with("#!") {
        return (String::new(), text);
    }
    let (line, code) = text.split_at(text.find('\n').unwrap_or(text.len()));
    let is_set_apart = code.lines().nth(1).is_some_and(|next| next.trim().is_empty());
    (format!("{line}{}", if is_set_apart { "\n\n" } else { "\n" }), code)
}

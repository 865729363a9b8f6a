//! Compile errors as data, and the one place that renders them.

use std::io::{self, IsTerminal, Write};
use std::ops::Range;

use ariadne::{Color, Config, Fmt, IndexType, Report, ReportKind};

use crate::source::{SourceMap, Span};

/// Errors beyond these are only counted.
pub const MAX_ERRORS: usize = 500;
/// A longer line is left out of a report, which would otherwise be as large as the file.
const MAX_LINE_SHOWN: usize = 400;

/// One mistake in a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub title: String,
    /// Where the mistake is: the default span if it is in no file, like a file that cannot be read.
    pub span: Span,
    /// What to write under `span`; may be empty.
    pub label: String,
    /// The other places that matter.
    pub secondary: Vec<Label>,
    pub hint: Option<String>,
    /// It is about a name or method that one more declaration could supply.
    pub lacks_declaration: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub span: Span,
    pub text: String,
}

impl Diagnostic {
    pub fn new(span: Span, title: impl Into<String>) -> Diagnostic {
        Diagnostic {
            title: title.into(),
            span,
            label: String::new(),
            secondary: Vec::new(),
            hint: None,
            lacks_declaration: false,
        }
    }

    #[must_use]
    pub fn with_label(mut self, text: impl Into<String>) -> Diagnostic {
        self.label = text.into();
        self
    }

    #[must_use]
    pub fn with_secondary(mut self, span: Span, text: impl Into<String>) -> Diagnostic {
        self.secondary.push(Label { span, text: text.into() });
        self
    }

    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Diagnostic {
        self.hint = Some(hint.into());
        self
    }

    /// Keeps the hint that there is already, if any.
    #[must_use]
    pub fn or_hint(self, hint: Option<String>) -> Diagnostic {
        Diagnostic { hint: self.hint.or(hint), ..self }
    }

    #[must_use]
    pub fn for_lack_of_declaration(self) -> Diagnostic {
        Diagnostic { lacks_declaration: true, ..self }
    }
}

/// Replaces the errors past [`MAX_ERRORS`] with their count.
pub fn capped(mut errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    if errors.len() > MAX_ERRORS {
        let rest = errors.drain(MAX_ERRORS..).count();
        let title = format!("too many errors: {rest} more are left out");
        errors.push(Diagnostic::new(Span::default(), title));
    }
    errors
}

/// Whether the user has left `NO_COLOR` unset.
pub fn allows_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Writes the errors to standard error, in colour if that is a terminal.
pub fn report(errors: &[Diagnostic], sources: &SourceMap) {
    let colour = io::stderr().is_terminal() && allows_colour();
    // There is nowhere left to report that standard error is closed.
    let _ = io::stderr().write_all(render(errors, sources, colour).as_bytes());
}

/// Renders each error as a line `file:line:col: title`, followed by the source that it points at.
pub fn render<'a>(errors: &[Diagnostic], sources: &'a SourceMap, colour: bool) -> String {
    let mut cache = ariadne::FnCache::new(|file: &FileId<'a>| Ok::<_, ()>(file.text));
    let mut text = String::new();
    for error in errors {
        let place = match sources.claimed_position(error.span) {
            Some(claimed) => claimed.to_string(),
            None if sources.file(error.span).is_some() => sources.position(error.span).to_string(),
            None => "gol".to_owned(),
        };
        text += &format!("{}: {}\n", place.fg(colour.then_some(Color::Red)), error.title);
        if let Some(report) = snippet(error, sources, colour) {
            let mut drawing = Vec::new();
            report.write(&mut cache, &mut drawing).expect("writing to memory cannot fail");
            // The first line is ariadne's own heading.
            text.extend(
                String::from_utf8_lossy(&drawing)
                    .lines()
                    .skip(1)
                    .flat_map(|line| [line.trim_end(), "\n"]),
            );
        } else if let Some(hint) = &error.hint {
            text += &format!("  Help: {hint}\n");
        }
    }
    text
}

type Excerpt<'a> = (FileId<'a>, Range<usize>);

fn snippet<'a>(
    error: &Diagnostic,
    sources: &'a SourceMap,
    colour: bool,
) -> Option<Report<'static, Excerpt<'a>>> {
    let primary =
        (error.span, if error.label.is_empty() { "here" } else { &error.label }, Color::Red);
    let secondary =
        error.secondary.iter().map(|label| (label.span, label.text.as_str(), Color::Blue));
    let mut labels: Vec<_> = secondary.chain([primary]).collect();

    // ariadne starts a new snippet wherever a label lies before the one it follows.
    labels.sort_by_key(|&(span, ..)| span);
    let labels = labels.into_iter().filter_map(|(span, text, colour)| {
        Some(ariadne::Label::new(excerpt(span, sources)?).with_message(text).with_color(colour))
    });
    let mut report = Report::build(ReportKind::Error, excerpt(error.span, sources)?)
        .with_config(Config::new().with_color(colour).with_index_type(IndexType::Byte))
        .with_labels(labels);
    report.with_helps(&error.hint);
    Some(report.finish())
}

/// A file as ariadne knows it.
#[derive(Clone, Copy, Debug)]
struct FileId<'a> {
    base: u32,
    name: &'a str,
    text: &'a str,
}

impl PartialEq for FileId<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.base == other.base
    }
}

impl Eq for FileId<'_> {}

impl std::hash::Hash for FileId<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.base.hash(state);
    }
}

impl std::fmt::Display for FileId<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

/// The part of `span` that is on its first line, if that line can be shown.
fn excerpt(span: Span, sources: &SourceMap) -> Option<Excerpt<'_>> {
    let file = sources.file(span)?;
    let text = &*file.text;
    let range = file.range(span);
    let start = text.floor_char_boundary(range.start);
    let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
    let line_end = text[start..].find(['\r', '\n']).map_or(text.len(), |length| start + length);
    let range = start..text.floor_char_boundary(range.end.clamp(start, line_end));
    let id = FileId { base: file.span.start, name: &file.name, text };
    let line = &text[line_start..line_end];
    let is_printable = || !line.contains(|c: char| c.is_control() && c != '\t' && c != '\r');
    ((1..=MAX_LINE_SHOWN).contains(&line.len()) && is_printable()).then_some((id, range))
}

//! Source text, and positions in it.
//!
//! All files of a compilation share one space of offsets, so a [`Span`] needs no file number.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

/// A range of bytes in a [`SourceMap`]. The default span lies in no file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub const fn new(start: u32, end: u32) -> Span {
        Span { start, end }
    }

    /// From the start of `self` to the end of `last`.
    pub const fn to(self, last: Span) -> Span {
        Span::new(self.start, last.end)
    }

    /// The final byte, such as a block's closing brace.
    pub const fn last_byte(self) -> Span {
        Span::new(self.end.saturating_sub(1), self.end)
    }
}

/// The files of one compilation, in the order of their offsets.
#[derive(Debug, Default)]
pub struct SourceMap {
    files: Vec<SourceFile>,
}

impl SourceMap {
    pub fn new() -> SourceMap {
        SourceMap::default()
    }

    /// Adds a file and returns the span of its whole text, whose start is the file's base.
    pub fn add(&mut self, name: impl Into<String>, text: impl Into<Cow<'static, str>>) -> Span {
        // A gap of one byte keeps a file's end apart from the next one's start, and offset 0 unused.
        let base = self.files.last().map_or(0, |file| file.span.end) + 1;
        let text = text.into();
        let end = u32::try_from(base as usize + text.len())
            .expect("the loader limits the size of source");
        let span = Span::new(base, end);
        self.files.push(SourceFile {
            name: name.into(),
            path: None,
            text,
            span,
            line_starts: OnceLock::new(),
            line_directives: OnceLock::new(),
        });
        span
    }

    /// Says where on the disk the file that was added last is.
    pub fn set_last_path(&mut self, path: Option<String>) {
        self.files.last_mut().expect("a file has been added").path = path.map(Arc::from);
    }

    /// The file in which `span` starts.
    pub fn file(&self, span: Span) -> Option<&SourceFile> {
        let following = self.files.partition_point(|file| file.span.start <= span.start);
        self.files[..following].last().filter(|file| span.start <= file.span.end)
    }

    pub fn named(&self, name: &str) -> Option<&SourceFile> {
        self.files.iter().find(|file| file.name == name)
    }

    /// The text under `span`, which is empty if it lies in no file.
    pub fn text(&self, span: Span) -> &str {
        self.file(span).and_then(|file| file.text.get(file.range(span))).unwrap_or("")
    }

    /// Where `span` starts; `?:0` if it lies in no file.
    pub fn position(&self, span: Span) -> Position<'_> {
        self.file(span)
            .map_or(Position { file: "?", line: 0, column: 0 }, |file| file.position(span.start))
    }

    /// Where a line directive says that `span` starts, if one does. Errors and tracebacks prefer this.
    pub fn claimed_position(&self, span: Span) -> Option<Position<'_>> {
        self.file(span)?.claimed_position(span.start)
    }

    /// How many offsets are taken.
    pub fn size(&self) -> usize {
        self.files.last().map_or(0, |file| file.span.end as usize)
    }
}

#[derive(Debug)]
pub struct SourceFile {
    pub name: String,
    /// Absolute. The running program is told this in place of the name.
    pub path: Option<Arc<str>>,
    pub text: Cow<'static, str>,
    pub span: Span,
    line_starts: OnceLock<Vec<u32>>,
    /// In source order. The parser finds them.
    line_directives: OnceLock<Vec<LineDirective>>,
}

/// A `//line file:line:column` comment, by which generated code says where it has come from.
#[derive(Debug)]
pub struct LineDirective {
    /// The offset of the text that has this position.
    pub start: u32,
    pub file: Arc<str>,
    pub line: u32,
    /// If it gives none, no column is known until the next directive.
    pub column: Option<u32>,
}

impl SourceFile {
    /// `span` as a range of this file's text.
    pub fn range(&self, span: Span) -> std::ops::Range<usize> {
        (span.start - self.span.start) as usize
            ..(span.end.min(self.span.end) - self.span.start) as usize
    }

    pub fn position(&self, offset: u32) -> Position<'_> {
        let line_starts = self.line_starts.get_or_init(|| {
            let newlines = memchr::memchr_iter(b'\n', self.text.as_bytes());
            std::iter::once(0).chain(newlines.map(|newline| newline as u32 + 1)).collect()
        });
        let offset = offset - self.span.start;
        let line = line_starts.partition_point(|&start| start <= offset);
        Position { file: &self.name, line: line as u32, column: offset - line_starts[line - 1] + 1 }
    }

    pub fn set_line_directives(&self, directives: Vec<LineDirective>) {
        self.line_directives.get_or_init(|| directives);
    }

    fn claimed_position(&self, offset: u32) -> Option<Position<'_>> {
        let directives = self.line_directives.get()?;
        let earlier = directives.partition_point(|directive| directive.start <= offset);
        let directive = directives[..earlier].last()?;

        let base = self.position(directive.start);
        let actual = self.position(offset);
        let column = match directive.column {
            Some(column) if actual.line == base.line => column + (actual.column - base.column),
            Some(_) => actual.column,
            None => 0,
        };
        let line = directive.line + (actual.line - base.line);
        Some(Position { file: &directive.file, line, column })
    }
}

/// A place as people name it. Lines and columns count from 1; columns count bytes, as Go's do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position<'a> {
    pub file: &'a str,
    pub line: u32,
    /// Zero if it is not known.
    pub column: u32,
}

impl fmt::Display for Position<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.column {
            0 => write!(f, "{}:{}", self.file, self.line),
            column => write!(f, "{}:{}:{column}", self.file, self.line),
        }
    }
}

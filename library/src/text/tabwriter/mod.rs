//! The natives of `text/tabwriter`.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use crate::support::scratch::Scratch;
use crate::support::slice_or_nil;
use gol_runtime::heap::Owned;
use gol_runtime::panic::Panic;
use gol_runtime::scheduler::{Goroutine, Running};
use gol_runtime::text::utf8;
use gol_runtime::value::Slice;

const ESCAPE: u8 = 0xff;
const VERTICAL_TAB: u8 = 0x0b;
const FORM_FEED: u8 = 0x0c;

/// Numbered as the bits of the flags in the gol source.
#[derive(Clone, Copy)]
enum Flag {
    FilterHtml,
    StripEscape,
    AlignRight,
    DiscardEmptyColumns,
    TabIndent,
    Debug,
}

gol_runtime::natives! {
    [bounded]
    fn newTable(
        g: &Goroutine,
        min_width: i64,
        tab_width: i64,
        padding: i64,
        pad: u8,
        flags: u64,
    ) -> Result<Owned<Mutex<Table>>, Panic> {
        let [Ok(min_width), Ok(tab_width), Ok(padding)] =
            [min_width, tab_width, padding].map(usize::try_from)
        else {
            return Err(Panic::Text("negative minwidth, tabwidth, or padding".into()));
        };
        let style = Style { min_width, tab_width, padding, pad, flags };
        Ok(g.adopt(Mutex::new(Table { style, ..Table::default() }), 1 << 10))
    }

    [paced]
    fn layOut(
        g: &mut Running,
        table: Owned<Mutex<Table>>,
        text: &[u8],
        flush: bool,
    ) -> Result<(Slice<u8>, usize), Panic> {
        let lock = || table.lock().unwrap_or_else(PoisonError::into_inner);
        let mut out = Scratch::take();
        let mut taken = 0;
        let pending = if flush { lock().text.len() } else { 0 };
        let work = 16 * (text.len() + pending);

        g.compute(work, || {
            let mut table = lock();
            for &byte in text {
                taken += usize::from(out.is_empty());
                table.take(&mut out, byte)?;
            }
            if flush { table.flush(&mut out) } else { Ok(()) }
        })?;
        Ok((slice_or_nil(g, &out), taken))
    }
}

#[derive(Clone, Copy, Default)]
struct Style {
    min_width: usize,
    tab_width: usize,
    padding: usize,
    pad: u8,
    flags: u64,
}

/// The lines whose columns are not yet complete.
#[derive(Default)]
struct Table {
    style: Style,
    text: Vec<u8>,
    lines: Vec<Vec<Cell>>,
    /// The line being written, and where in `text` its next cell starts.
    line: Vec<Cell>,
    start: usize,
    /// The width of that cell's text up to `counted`.
    width: usize,
    counted: usize,
    /// What ends the escaped text, tag or entity being written.
    closer: Option<u8>,
}

struct Cell {
    text: Range<usize>,
    width: usize,
    ends_with_tab: bool,
    column_width: usize,
}

impl Table {
    #[inline]
    fn take(&mut self, out: &mut Scratch, byte: u8) -> Result<(), Panic> {
        match (self.closer, byte) {
            (None, b'\t' | VERTICAL_TAB) => self.end_cell(byte == b'\t'),
            (None, b'\n' | FORM_FEED) => return self.end_line(out, byte),
            (None, ESCAPE) => self.open(byte, ESCAPE),
            (None, b'<') if self.style.has(Flag::FilterHtml) => self.open(byte, b'>'),
            (None, b'&') if self.style.has(Flag::FilterHtml) => self.open(byte, b';'),
            (Some(closer), _) if byte == closer => {
                self.keep(byte);
                self.close();
            }
            _ => self.text.push(byte),
        }
        Ok(())
    }

    fn open(&mut self, opener: u8, closer: u8) {
        self.measure();
        self.keep(opener);
        self.closer = Some(closer);
    }

    fn keep(&mut self, mark: u8) {
        if mark != ESCAPE || !self.style.has(Flag::StripEscape) {
            self.text.push(mark);
        }
    }

    fn close(&mut self) {
        match self.closer.take() {
            Some(b';') => self.width += 1,
            Some(ESCAPE) => {
                self.measure();
                let marks = if self.style.has(Flag::StripEscape) { 0 } else { 2 };
                self.width = self.width.saturating_sub(marks);
            }
            Some(_) => {}
            None => return,
        }
        self.counted = self.text.len();
    }

    fn measure(&mut self) {
        self.width += utf8::count(&self.text[self.counted..]);
        self.counted = self.text.len();
    }

    fn end_cell(&mut self, ends_with_tab: bool) {
        self.measure();
        let text = self.start..self.text.len();
        self.line.push(Cell { text, width: self.width, ends_with_tab, column_width: 0 });
        self.start = self.text.len();
        self.width = 0;
    }

    fn end_line(&mut self, out: &mut Scratch, ending: u8) -> Result<(), Panic> {
        self.end_cell(false);
        let has_columns = self.line.len() > 1;
        self.lines.push(std::mem::take(&mut self.line));
        if ending == FORM_FEED || !has_columns {
            self.flush(out)?;
        }
        if ending == FORM_FEED && self.style.has(Flag::Debug) {
            out.extend_from_slice(b"---\n");
        }
        Ok(())
    }

    fn flush(&mut self, out: &mut Scratch) -> Result<(), Panic> {
        if self.text.len() > self.start {
            self.close();
            self.end_cell(false);
        }
        self.lines.push(std::mem::take(&mut self.line));
        self.size_columns();

        for (index, line) in self.lines.iter().enumerate() {
            if index > 0 {
                out.push(b'\n');
            }
            self.style.write_line(out, &self.text, line)?;
        }

        self.text.clear();
        self.lines.clear();
        self.start = 0;
        self.width = 0;
        self.counted = 0;
        self.closer = None;
        Ok(())
    }

    /// The first line of a column goes down it, and the others find it done.
    fn size_columns(&mut self) {
        let style = self.style;
        let mut done = 0;
        // A line's last cell belongs to no column.
        let columns = |line: &Vec<Cell>| line.len().saturating_sub(1);
        for top in 0..self.lines.len() {
            for place in done..columns(&self.lines[top]) {
                let height =
                    self.lines[top..].iter().take_while(|line| place < columns(line)).count();
                let lines = &mut self.lines[top..top + height];
                let cells = || lines.iter().map(|line| &line[place]);
                let is_discarded = style.has(Flag::DiscardEmptyColumns)
                    && cells().all(|cell| !cell.ends_with_tab && cell.width == 0);
                let widest = cells().map(|cell| cell.width).max().unwrap_or(0);
                let width =
                    if is_discarded { 0 } else { style.min_width.max(widest + style.padding) };
                for line in lines {
                    line[place].column_width = width;
                }
            }
            done = columns(&self.lines[top]);
        }
    }
}

impl Style {
    fn has(self, flag: Flag) -> bool {
        self.flags >> flag as u8 & 1 == 1
    }

    fn write_line(self, out: &mut Scratch, text: &[u8], line: &[Cell]) -> Result<(), Panic> {
        let mut indenting = self.has(Flag::TabIndent);
        for (place, cell) in line.iter().enumerate() {
            if place > 0 && self.has(Flag::Debug) {
                out.push(b'|');
            }

            indenting &= cell.text.is_empty();
            let (pad, count) = match self.tab_width {
                _ if place == line.len() - 1 => (self.pad, 0),
                _ if self.pad != b'\t' && !indenting => (self.pad, cell.column_width - cell.width),
                0 => (b'\t', 0),
                tab => {
                    (b'\t', (cell.column_width.next_multiple_of(tab) - cell.width).div_ceil(tab))
                }
            };

            out.make_room(count)?;
            let text = &text[cell.text.clone()];
            let padding = std::iter::repeat_n(pad, count);
            if self.has(Flag::AlignRight) && self.pad != b'\t' {
                out.extend(padding);
                out.extend_from_slice(text);
            } else {
                out.extend_from_slice(text);
                out.extend(padding);
            }
        }
        Ok(())
    }
}

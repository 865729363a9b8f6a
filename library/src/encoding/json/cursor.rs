//! Reads the keys and values of text that has been checked, in order.
//!
//! The text is the program's, which may have changed it since. So nothing here relies on the check.

use super::scan::{Container, plain_len};

/// A value, or an object's key.
#[derive(Clone, Copy)]
pub struct Node {
    pub start: usize,
    pub end: usize,
    /// How many elements or members it has; for a string, 1 unless it is ASCII with no escapes.
    pub count: u32,
    /// Its place on the tape, if it is an array or an object.
    place: u32,
}

impl Node {
    /// Stands for the text inside this string, which may be a literal of any kind.
    pub fn unquoted(self) -> Node {
        Node { count: 1, ..self }
    }
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub text: &'a [u8],
    pub tape: &'a [Container],
    pub at: usize,
    /// The place on the tape of the next array or object.
    place: u32,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8], tape: &'a [Container]) -> Cursor<'a> {
        Cursor { text, tape, at: 0, place: 0 }
    }

    /// Passes the next key or the whole of the next value. Only changed text has none.
    #[inline(always)]
    pub fn next(&mut self) -> Option<Node> {
        let mut start = self.at;
        while matches!(self.text.get(start)?, 0..=b' ' | b',' | b':' | b']' | b'}') {
            start += 1;
        }

        let place = self.place;
        let (end, count) = match self.text[start] {
            b'"' => self.string(start)?,
            b'[' | b'{' => {
                let container = self.tape.get(place as usize)?;
                self.place += container.span;
                (container.end, container.count)
            }
            b'n' | b't' => (start + "null".len(), 0),
            b'f' => (start + "false".len(), 0),
            _ => {
                let in_number =
                    |byte: &&u8| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E');
                (start + self.text[start..].iter().take_while(in_number).count(), 0)
            }
        };
        self.at = end;
        (start < end && end <= self.text.len()).then_some(Node { start, end, count, place })
    }

    /// Goes back to just inside the array or object that was last passed.
    #[inline]
    pub fn enter(&mut self, container: Node) {
        self.at = container.start + 1;
        self.place = container.place + 1;
    }

    #[inline]
    pub fn literal(&self, node: Node) -> &'a [u8] {
        &self.text[node.start..node.end]
    }

    /// A string's end and [`Node::count`].
    #[inline]
    fn string(&self, start: usize) -> Option<(usize, u32)> {
        let mut at = start + 1;
        let mut is_special = false;
        loop {
            at += plain_len(self.text.get(at..)?);
            at += match self.text.get(at)? {
                b'"' => return Some((at + 1, is_special.into())),
                b'\\' => 2,
                _ => 1,
            };
            is_special = true;
        }
    }
}

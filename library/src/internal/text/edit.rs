//! Makes new text from old.

use smallvec::SmallVec;

use super::Text;
use super::search::each_match;
use crate::support::scratch::{Scratch, allocatable};
use crate::unicode::Case;
use gol_runtime::panic::Panic;
use gol_runtime::scheduler::Running;
use gol_runtime::text::utf8;

/// Copies `part` to the start of `room`, and leaves the rest.
#[inline]
fn put(room: &mut &mut [u8], part: &[u8]) {
    room.split_off_mut(..part.len()).expect("the length was counted").copy_from_slice(part);
}

pub fn join<T: Text>(g: &mut Running, parts: &[T], separator: &[u8]) -> Result<T, Panic> {
    let Some((first, others)) = parts.split_first() else { return Ok(T::new(g, &[])) };
    if others.is_empty() {
        return Ok(first.unchanged(g));
    }

    let len = first.len() + others.iter().map(|part| separator.len() + part.len()).sum::<usize>();
    Ok(T::build(g, allocatable(len)?, |mut room| {
        put(&mut room, first);
        for part in others {
            put(&mut room, separator);
            put(&mut room, part);
        }
    }))
}

pub fn repeat<T: Text>(g: &mut Running, text: T, count: i64, package: &str) -> Result<T, Panic> {
    let fault = |what| Panic::Text(format!("{package}: {what}"));
    if count < 0 {
        return Err(fault("negative Repeat count"));
    }

    let len = count.checked_mul(text.len() as i64);
    let len = len.ok_or_else(|| fault("Repeat output length overflow"))? as usize;
    Ok(T::build(g, allocatable(len)?, |room| {
        if let [byte] = *text {
            return room.fill(byte);
        }

        // One copy of the text, and then what is filled doubles.
        let mut filled = text.len().min(len);
        room[..filled].copy_from_slice(&text[..filled]);
        while filled < len {
            let more = filled.min(len - filled);
            room.copy_within(..more, filled);
            filled += more;
        }
    }))
}

pub fn replace<T: Text>(
    g: &mut Running,
    text: T,
    old: &[u8],
    new: &[u8],
    limit: usize,
) -> Result<T, Panic> {
    let mut starts = SmallVec::<[usize; 32]>::new();
    g.compute(text.len(), || each_match(&text, old, limit, |found| starts.push(found.start)));
    if starts.is_empty() {
        return Ok(text.unchanged(g));
    }

    let len = text.len() - starts.len() * old.len() + starts.len() * new.len();
    Ok(T::build(g, allocatable(len)?, |mut room| {
        let mut copied = 0;
        for &start in &starts {
            put(&mut room, &text[copied..start]);
            put(&mut room, new);
            copied = start + old.len();
        }
        put(&mut room, &text[copied..]);
    }))
}

pub fn change_case<T: Text>(g: &mut Running, text: T, case: Case) -> T {
    if !g.compute(text.len(), || text.is_ascii()) {
        return map(g, &text, |c| case.map(c));
    }

    let changing = if case == Case::Lower { b'A'..=b'Z' } else { b'a'..=b'z' };
    if !text.is_empty()
        && !g.compute(text.len(), || text.iter().any(|byte| changing.contains(byte)))
    {
        return text.unchanged(g);
    }

    T::build(g, text.len(), |room| {
        room.copy_from_slice(&text);
        if case == Case::Lower { room.make_ascii_lowercase() } else { room.make_ascii_uppercase() }
    })
}

pub fn capitalize_words<T: Text>(g: &mut Running, text: T) -> T {
    let mut after_break = true;
    map(g, &text, |c| {
        let mapped = if after_break { Case::Title.map(c) } else { c };
        after_break = c.is_whitespace() || c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_';
        mapped
    })
}

fn map<T: Text>(g: &mut Running, text: &[u8], mut mapping: impl FnMut(char) -> char) -> T {
    let mut out = Scratch::take();
    g.compute(text.len(), || {
        for (c, _) in utf8::runes(text) {
            utf8::push(&mut out, mapping(c));
        }
    });
    T::new(g, &out)
}

/// Replaces each run of invalid bytes.
pub fn make_valid<T: Text>(g: &mut Running, text: T, replacement: &[u8]) -> Result<T, Panic> {
    let mut out = Scratch::take();
    g.compute(text.len(), || {
        for (index, chunk) in text.utf8_chunks().enumerate() {
            out.extend_from_slice(chunk.valid().as_bytes());
            let continues_run = index > 0 && chunk.valid().is_empty();
            if !chunk.invalid().is_empty() && !continues_run {
                out.append(replacement)?;
            }
        }
        Ok::<_, Panic>(())
    })?;
    Ok(T::new(g, &out))
}

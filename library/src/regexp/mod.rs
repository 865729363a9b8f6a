//! The natives of `regexp`.

mod automata;
mod classes;
mod engine;
mod parse;
mod pike;
mod prefix;
mod program;
mod surrogates;

use std::sync::{Mutex, PoisonError};

use smallvec::{Array, SmallVec};

use self::engine::Engine;
use self::pike::Search;
use crate::internal::text::Text;
use crate::internal::text::search::first_where;
use crate::support::scratch::{Scratch, afford, out_of_memory};
use crate::support::slice_or_nil;
use crate::unicode;
use gol_runtime::heap::Owned;
use gol_runtime::natives;
use gol_runtime::panic::Panic;
use gol_runtime::scheduler::{Goroutine, Running};
use gol_runtime::value::{Pointer, Slice, Str};

/// Stands for any byte of invalid UTF-8, and is never part of valid UTF-8.
const INVALID_BYTE: u8 = 0xff;

natives! {
    [paced]
    fn newEngine(g: &mut Running, pattern: &[u8], posix: bool, longest: bool) -> (Pointer, Str, Str) {
        // Each byte of a pattern can become thousands of instructions.
        let work = pattern.len() << 12;
        let compile = |pattern| Engine::new(pattern, posix, longest);
        let compiled = g.compute_apart(work, || str::from_utf8(pattern).map(compile));
        let (what, part) = match compiled {
            Ok(Ok(engine)) => {
                let size = engine.memory_usage();
                return (g.adopt(engine, size).pointer(), Str::EMPTY, Str::EMPTY);
            }
            Ok(Err(parse::Error(what, part))) => (what, part.as_bytes()),
            Err(error) => ("invalid UTF-8", &pattern[error.valid_up_to()..]),
        };
        (Pointer(std::ptr::null_mut()), g.new_string(what.as_bytes()), g.new_string(part))
    }

    [bounded]
    fn groupNames(g: &Goroutine, engine: Owned<Engine>) -> Slice<Str> {
        g.build_slice(engine.names.len(), engine.names.iter().map(|name| g.new_string(name.as_bytes())))
    }

    [bounded]
    fn literalPrefix(engine: Owned<Engine>) -> (String, bool) {
        prefix::literal_prefix(&engine.program)
    }

    [paced]
    fn isMatch(g: &mut Running, engine: Owned<Engine>, text: &[u8]) -> bool {
        g.compute_apart(engine.program.work(text), || engine.is_match(text))
    }

    [paced]
    fn search(g: &mut Running, engine: Owned<Engine>, text: &[u8], limit: i64, groups: bool) -> Result<Slice<i64>, Panic> {
        let mut all = SmallVec::<[i64; 32]>::new();
        let limit = limit.try_into().unwrap_or(usize::MAX);
        g.compute_apart(engine.program.work(text), || engine.each_match(text, limit, groups, |bounds| {
            room_for(&mut all, bounds.len())?;
            all.extend_from_slice(bounds);
            Ok::<_, Panic>(())
        }))?;
        Ok(slice_or_nil(g, &all))
    }

    [bounded]
    fn newStream(g: &Goroutine, engine: Owned<Engine>, width: usize) -> Owned<Mutex<Search>> {
        g.adopt(Mutex::new(engine.new_stream(width)), engine.program.memory_usage() + (1 << 10))
    }

    [bounded]
    fn feed(engine: Owned<Engine>, stream: Owned<Mutex<Search>>, rune: u32, size: i64) -> bool {
        let mut stream = stream.lock().unwrap_or_else(PoisonError::into_inner);
        engine.feed(&mut stream, Some(rune), size)
    }

    [bounded]
    fn finish(g: &Goroutine, engine: Owned<Engine>, stream: Owned<Mutex<Search>>, at_end: bool) -> Slice<i64> {
        let found = {
            let mut stream = stream.lock().unwrap_or_else(PoisonError::into_inner);
            if at_end {
                engine.feed(&mut stream, None, 0);
            }
            stream.found.take()
        };
        found.map_or(Slice::NIL, |bounds| g.new_slice(&bounds))
    }

    [paced]
    fn searchStrings(g: &mut Running, engine: Owned<Engine>, text: Str, limit: i64, groups: bool) -> Result<Slice<Str>, Panic> {
        matched_texts(g, &engine, text, limit, groups)
    }

    [paced]
    fn searchBytes(g: &mut Running, engine: Owned<Engine>, text: Slice<u8>, limit: i64, groups: bool) -> Result<Slice<Slice<u8>>, Panic> {
        matched_texts(g, &engine, text, limit, groups)
    }

    [paced]
    fn replace(g: &mut Running, engine: Owned<Engine>, text: &[u8], with: &[u8], expands: bool) -> Result<Slice<u8>, Panic> {
        let mut out = Scratch::take();
        let mut copied = 0;
        let groups = expands && with.contains(&b'$');
        g.compute_apart(engine.program.work(text), || engine.each_match(text, usize::MAX, groups, |bounds| {
            out.extend_from_slice(&text[copied..bounds[0] as usize]);
            copied = bounds[1] as usize;
            if groups {
                expand_into(&mut out, &engine.names, with, text, bounds)
            } else {
                out.append(with)
            }
        }))?;
        out.extend_from_slice(&text[copied..]);
        Ok(if out.is_empty() { Slice::NIL } else { g.copy_bytes(&out) })
    }

    [long(template.len().saturating_mul(match_len(&bounds)))]
    fn expand(engine: Owned<Engine>, template: &[u8], text: &[u8], bounds: Slice<i64>) -> Result<Scratch, Panic> {
        let mut out = Scratch::take();
        expand_into(&mut out, &engine.names, template, text, &bounds)?;
        Ok(out)
    }
}

/// How long the whole match is, of bounds that the program may have made up.
fn match_len(bounds: &[i64]) -> usize {
    match *bounds {
        [start, end, ..] => end.abs_diff(start) as usize,
        _ => 0,
    }
}

fn matched_texts<T: Text>(
    g: &mut Running,
    engine: &Engine,
    text: T,
    limit: i64,
    groups: bool,
) -> Result<Slice<T>, Panic> {
    let mut all = SmallVec::<[T; 16]>::new();
    g.compute_apart(engine.program.work(&text), || {
        engine.each_match(&text, limit.try_into().unwrap_or(usize::MAX), groups, |bounds| {
            room_for(&mut all, bounds.len() / 2)?;
            all.extend(bounds.as_chunks().0.iter().map(|&[start, end]| match start {
                -1 => T::ZERO,
                _ => text.piece(start as usize..end as usize),
            }));
            Ok::<_, Panic>(())
        })
    })?;
    Ok(slice_or_nil(g, &all))
}

/// Many groups in many matches take far more memory than the pattern and the text.
#[inline]
fn room_for<A: Array>(found: &mut SmallVec<A>, more: usize) -> Result<(), Panic> {
    if more <= found.capacity() - found.len() {
        return Ok(());
    }
    afford((found.len() + more) * size_of::<A::Item>())?;
    found.try_reserve(more).map_err(|_| out_of_memory())
}

/// Appends `template`, with the text of the group for each `$1`, `$name` or `${name}`.
fn expand_into(
    out: &mut Scratch,
    names: &[String],
    mut template: &[u8],
    text: &[u8],
    bounds: &[i64],
) -> Result<(), Panic> {
    let group = |index: usize| {
        let &[start, end] = bounds.get(2 * index..)?.first_chunk()?;
        Some(usize::try_from(start).ok()?..end as usize)
    };
    while let Some(dollar) = memchr::memchr(b'$', template) {
        out.append(&template[..dollar])?;
        template = &template[dollar + 1..];
        let Some((name, rest)) = reference(template) else {
            out.push(b'$');
            template = template.strip_prefix(b"$").unwrap_or(template);
            continue;
        };
        template = rest;
        let found = match name.parse::<u32>() {
            Ok(index) if name == "0" || !name.starts_with('0') => group(index as usize),
            _ => (0..names.len()).filter(|&index| names[index] == name).find_map(group),
        };
        let outside = || Panic::Runtime("slice bounds out of range".into());
        out.append(text.get(found.unwrap_or_default()).ok_or_else(outside)?)?;
    }
    out.append(template)
}

/// The name that follows a `$`, and what follows that.
fn reference(text: &[u8]) -> Option<(&str, &[u8])> {
    let inside = text.strip_prefix(b"{");
    let text = inside.unwrap_or(text);
    let len = first_where(text, |c| c != '_' && !unicode::is_letter_or_digit(c));
    let (name, rest) = text.split_at(len.unwrap_or(text.len()));
    let rest = if inside.is_some() { rest.strip_prefix(b"}")? } else { rest };
    Some((str::from_utf8(name).ok().filter(|name| !name.is_empty())?, rest))
}

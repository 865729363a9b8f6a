//! UTF-8 as Go reads it, where each bad byte is one U+FFFD.

/// The first character and its length.
#[inline]
pub fn first(text: &[u8]) -> Option<(char, usize)> {
    let &lead = text.first()?;
    if lead.is_ascii() {
        return Some((lead.into(), 1));
    }

    let size = lead.leading_ones() as usize;
    let decoded = || {
        // A code below this has a shorter form, and so is invalid in this one.
        let least = *[0x80, 0x800, 0x1_0000].get(size.checked_sub(2)?)?;
        let code =
            text.get(1..size)?.iter().try_fold(u32::from(lead) & 0x7f >> size, |code, &byte| {
                is_continuation(byte).then_some(code << 6 | u32::from(byte & 0x3f))
            })?;
        char::from_u32(code).filter(|_| code >= least)
    };
    Some(decoded().map_or((char::REPLACEMENT_CHARACTER, 1), |c| (c, size)))
}

/// The last character and its length.
#[inline]
pub fn last(text: &[u8]) -> Option<(char, usize)> {
    if let Some(&byte) = text.last().filter(|byte| byte.is_ascii()) {
        return Some((byte.into(), 1));
    }
    let trailing = text.iter().rev().take(3).take_while(|&&byte| is_continuation(byte)).count();
    let tail = &text[text.len().saturating_sub(trailing + 1)..];
    let (c, size) = first(tail)?;
    Some(if size == tail.len() { (c, size) } else { (char::REPLACEMENT_CHARACTER, 1) })
}

/// `text` without a last character that more bytes could still complete.
#[inline]
pub fn without_unfinished(text: &[u8]) -> &[u8] {
    let is_unfinished = |&at: &usize| !text[at].is_ascii() && !starts_with_whole(&text[at..]);
    let mut last_three = text.len().saturating_sub(3)..text.len();
    &text[..last_three.find(is_unfinished).unwrap_or(text.len())]
}

/// Whether more bytes would not change what the first character is.
#[inline]
pub fn starts_with_whole(text: &[u8]) -> bool {
    match str::from_utf8(&text[..text.len().min(4)]) {
        Ok(start) => !start.is_empty(),
        Err(error) => error.valid_up_to() > 0 || error.error_len().is_some(),
    }
}

#[inline]
pub fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

/// Each character and its length.
#[inline]
pub fn runes(mut text: &[u8]) -> impl Iterator<Item = (char, usize)> + Clone {
    std::iter::from_fn(move || {
        let (c, size) = first(text)?;
        text = &text[size..];
        Some((c, size))
    })
}

#[inline]
pub fn count(text: &[u8]) -> usize {
    if text.is_ascii() { text.len() } else { runes(text).count() }
}

/// The character that a rune is written as.
#[inline]
pub fn scalar(rune: u32) -> char {
    char::from_u32(rune).unwrap_or(char::REPLACEMENT_CHARACTER)
}

#[inline]
pub fn push(out: &mut Vec<u8>, c: char) {
    if c.is_ascii() {
        out.push(c as u8);
    } else {
        out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
    }
}

//! The named sets of characters.

use regex_syntax::hir::{self, Hir};
use unicode_sets::hir::{ClassUnicode, ClassUnicodeRange};

use crate::unicode::class_named;

const SURROGATE_NAMES: [&str; 2] = ["Cs", "Surrogate"];

/// The code points from `low` to `high`, but for surrogates, which no text holds.
pub fn span(low: u32, high: u32) -> ClassUnicode {
    let low = char::from_u32(low).unwrap_or('\u{e000}');
    let high = char::from_u32(high).unwrap_or('\u{d7ff}');
    ClassUnicode::new((low <= high).then(|| ClassUnicodeRange::new(low, high)))
}

pub fn newline() -> ClassUnicode {
    span('\n'.into(), '\n'.into())
}

pub fn contains(class: &ClassUnicode, c: char) -> bool {
    class.iter().any(|range| (range.start()..=range.end()).contains(&c))
}

/// What matches one member of the class.
pub fn expression(class: &ClassUnicode) -> Hir {
    let ranges = class.iter().map(|range| hir::ClassUnicodeRange::new(range.start(), range.end()));
    Hir::class(hir::Class::Unicode(hir::ClassUnicode::new(ranges)))
}

/// `\d`, `\s` or `\w`.
pub fn perl(letter: u8) -> Option<ClassUnicode> {
    match letter {
        b'd' => ascii("digit"),
        b's' => Some(ascii_where(u8::is_ascii_whitespace)),
        b'w' => ascii("word"),
        _ => None,
    }
}

/// `[:name:]`.
pub fn ascii(name: &str) -> Option<ClassUnicode> {
    Some(ascii_where(match name {
        "alnum" => u8::is_ascii_alphanumeric,
        "alpha" => u8::is_ascii_alphabetic,
        "ascii" => u8::is_ascii,
        "blank" => |byte| b" \t".contains(byte),
        "cntrl" => u8::is_ascii_control,
        "digit" => u8::is_ascii_digit,
        "graph" => u8::is_ascii_graphic,
        "lower" => u8::is_ascii_lowercase,
        "print" => |byte| !byte.is_ascii_control(),
        "punct" => u8::is_ascii_punctuation,
        "space" => |&byte| char::from(byte).is_whitespace(),
        "upper" => u8::is_ascii_uppercase,
        "word" => |&byte| regex_syntax::is_word_byte(byte),
        "xdigit" => u8::is_ascii_hexdigit,
        _ => return None,
    }))
}

fn ascii_where(test: fn(&u8) -> bool) -> ClassUnicode {
    let members = (0..0x80).filter(test).map(char::from);
    ClassUnicode::new(members.map(|c| ClassUnicodeRange::new(c, c)))
}

/// `\p{name}`: a general category or a script.
pub fn unicode(name: &str) -> Option<ClassUnicode> {
    if SURROGATE_NAMES.contains(&name) {
        return Some(ClassUnicode::empty());
    }
    let plain = name.bytes().all(|byte| byte.is_ascii_alphabetic() || b" _-".contains(&byte));
    ["gc", "sc"].iter().filter(|_| plain).find_map(|key| class_named(&format!("{key}={name}")))
}

/// Whether the surrogates belong to a class that [`unicode`] has given. Those that have more than
/// them, such as `C` and `Any`, are the ones with both control and private characters.
pub fn has_surrogates(name: &str, class: &ClassUnicode) -> bool {
    SURROGATE_NAMES.contains(&name) || (contains(class, '\0') && contains(class, '\u{e000}'))
}

//! Properties and case mappings of characters, and the natives of `unicode`.

pub mod utf8;

use unicode_general_category::GeneralCategory::{self, *};
use unicode_general_category::get_general_category;
use unicode_sets::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use gol_runtime::natives;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::text::utf8::runes;
use gol_runtime::value::Slice;

/// The first letter of the general category: `L`, `M`, `N`, `P`, `S`, `Z` or `C`.
fn major_category(c: char) -> u8 {
    match get_general_category(c) {
        UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter => b'L',
        NonspacingMark | SpacingMark | EnclosingMark => b'M',
        DecimalNumber | LetterNumber | OtherNumber => b'N',
        ConnectorPunctuation | DashPunctuation | OpenPunctuation | ClosePunctuation
        | InitialPunctuation | FinalPunctuation | OtherPunctuation => b'P',
        MathSymbol | CurrencySymbol | ModifierSymbol | OtherSymbol => b'S',
        SpaceSeparator | LineSeparator | ParagraphSeparator => b'Z',
        Control | Format | Surrogate | PrivateUse | Unassigned => b'C',
    }
}

pub fn is_letter_or_digit(c: char) -> bool {
    major_category(c) == b'L' || get_general_category(c) == DecimalNumber
}

pub fn is_print(c: char) -> bool {
    c == ' ' || !matches!(major_category(c), b'Z' | b'C')
}

pub fn is_graphic(c: char) -> bool {
    is_print(c) || get_general_category(c) == SpaceSeparator
}

/// Numbered as `unicode.UpperCase` and its fellows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Case {
    Upper,
    Lower,
    Title,
}

const CASES: [Case; 3] = [Case::Upper, Case::Lower, Case::Title];

impl Case {
    /// The simple mapping: one character to one. Rust has the full mappings, which agree with it
    /// but for the characters named here.
    pub fn map(self, c: char) -> char {
        // Most of the world's letters have no case, and Rust's tables are slow to say so. They may
        // also be of a later Unicode than the categories.
        if matches!(get_general_category(c), OtherLetter | Unassigned) {
            return c;
        }
        let shifted = |by: u32| char::from_u32(u32::from(c) + by);
        let mapped = match (self, c) {
            (Case::Lower, 'İ') => Some('i'),
            (Case::Lower, _) => only(c.to_lowercase()),
            (Case::Title, 'Ǆ'..='ǆ') => Some('ǅ'),
            (Case::Title, 'Ǉ'..='ǉ') => Some('ǈ'),
            (Case::Title, 'Ǌ'..='ǌ') => Some('ǋ'),
            (Case::Title, 'Ǳ'..='ǳ') => Some('ǲ'),
            (Case::Title, 'ა'..='ჿ') => None,
            (_, 'ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ') => shifted(8),
            (_, 'ᾳ' | 'ῃ' | 'ῳ') => shifted(9),
            _ => only(c.to_uppercase()),
        };
        mapped.filter(|&mapped| get_general_category(mapped) != Unassigned).unwrap_or(c)
    }
}

fn only(mut chars: impl ExactSizeIterator<Item = char>) -> Option<char> {
    if chars.len() == 1 { chars.next() } else { None }
}

/// Whether two texts differ only in case.
#[inline]
pub fn equal_fold(a: &[u8], b: &[u8]) -> bool {
    let agree = |(x, y): &(&u8, &u8)| x.is_ascii() && x.eq_ignore_ascii_case(y);
    let agreed = std::iter::zip(a, b).take_while(agree).count();
    let folded = |text| runes(text).map(|(c, _)| fold(c));
    // What is left starts with a difference, or with a character beyond ASCII.
    match (&a[agreed..], &b[agreed..]) {
        ([], rest) | (rest, []) => rest.is_empty(),
        ([0..0x80, ..], [0..0x80, ..]) => false,
        (a, b) => folded(a).eq(folded(b)),
    }
}

/// One character for all those that differ from `c` only in case.
fn fold(c: char) -> char {
    match c {
        ..='\x7f' | 'İ' | 'ı' => c.to_ascii_lowercase(),
        _ => Case::Lower.map(Case::Upper.map(c)),
    }
}

/// The characters of a category, script or property.
pub fn class_named(name: &str) -> Option<ClassUnicode> {
    match unicode_sets::parse(&format!("\\p{{{name}}}")).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(class)) => Some(class),
        HirKind::Literal(literal) => str::from_utf8(&literal.0).ok()?.chars().next().map(class_of),
        _ => None,
    }
}

fn class_of(c: char) -> ClassUnicode {
    ClassUnicode::new([ClassUnicodeRange::new(c, c)])
}

fn has_category(rune: u32, wanted: GeneralCategory) -> bool {
    char::from_u32(rune).is_some_and(|c| get_general_category(c) == wanted)
}

natives! {
    [bounded]
    fn category(rune: u32) -> u8 {
        char::from_u32(rune).map_or(b'C', major_category)
    }

    [bounded]
    fn isUpper(rune: u32) -> bool {
        has_category(rune, UppercaseLetter)
    }

    [bounded]
    fn isLower(rune: u32) -> bool {
        has_category(rune, LowercaseLetter)
    }

    [bounded]
    fn IsTitle(rune: u32) -> bool {
        has_category(rune, TitlecaseLetter)
    }

    [bounded]
    fn isDigit(rune: u32) -> bool {
        has_category(rune, DecimalNumber)
    }

    [bounded]
    fn isSpace(rune: u32) -> bool {
        char::from_u32(rune).is_some_and(char::is_whitespace)
    }

    [bounded]
    fn IsPrint(rune: u32) -> bool {
        char::from_u32(rune).is_some_and(is_print)
    }

    [bounded]
    fn IsGraphic(rune: u32) -> bool {
        char::from_u32(rune).is_some_and(is_graphic)
    }

    [bounded]
    fn To(case: usize, rune: u32) -> u32 {
        let Some(case) = CASES.get(case) else { return char::REPLACEMENT_CHARACTER.into() };
        char::from_u32(rune).map_or(rune, |c| case.map(c).into())
    }

    [bounded]
    fn SimpleFold(rune: u32) -> u32 {
        let Some(c) = char::from_u32(rune) else { return rune };
        let mut orbit = class_of(c);
        orbit.case_fold_simple();
        let members = || orbit.iter().flat_map(|range| range.start()..=range.end());
        members().find(|&member| member > c).or(members().next()).unwrap_or(c).into()
    }

    [bounded]
    fn rangesOf(g: &Goroutine, name: &[u8], other_cases: bool) -> Slice<u32> {
        let name = String::from_utf8_lossy(name);
        let mut class = class_named(&name).unwrap_or_else(ClassUnicode::empty);
        if other_cases {
            let own = class.clone();
            class.case_fold_simple();
            class.difference(&own);
        }
        let mut spans: Vec<_> =
            class.iter().map(|range| range.start().into()..=range.end().into()).collect();
        // A `char` is never a surrogate, though a range of them may span the surrogates.
        if name == "Cs" {
            spans.push(0xd800..=0xdfff);
        }
        g.new_slice(strided(spans.into_iter().flatten()).as_flattened())
    }
}

/// Ascending code points as the first, last and stride of each run, none of which crosses 0x10000.
fn strided(members: impl Iterator<Item = u32>) -> Vec<[u32; 3]> {
    let mut runs = Vec::<[u32; 3]>::new();
    for member in members {
        match runs.last_mut() {
            Some([first, last, stride])
                if (*first > 0xffff) == (member > 0xffff)
                    && (first == last || member - *last == *stride) =>
            {
                *stride = member - *last;
                *last = member;
            }
            _ => runs.push([member, member, 1]),
        }
    }
    runs
}

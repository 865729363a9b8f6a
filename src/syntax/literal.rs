//! Checks and decodes literals, whose extent the lexer has found.

use std::sync::Arc;

use super::ast::Literal;

/// What is wrong with a literal, and at which byte of it.
#[derive(Debug, PartialEq, Eq)]
pub struct Malformed {
    pub offset: usize,
    pub message: String,
}

fn malformed<T>(offset: usize, message: impl Into<String>) -> Result<T, Malformed> {
    Err(Malformed { offset, message: message.into() })
}

pub fn number(text: &str) -> Result<Literal, Malformed> {
    if let Ok(value) = text.parse()
        && (value == 0 || !text.starts_with('0'))
    {
        return Ok(Literal::Int(value));
    }
    let text = text.to_ascii_lowercase();
    match text.strip_suffix('i') {
        Some(coefficient) => Ok(Literal::Imaginary(Box::new(real(coefficient, 10)?))),
        None => real(&text, 8),
    }
}

/// `leading_zero_radix` is that of an integer like `017`, which is decimal before an `i`.
fn real(text: &str, leading_zero_radix: u32) -> Result<Literal, Malformed> {
    let (prefix, radix) = match text.get(..2) {
        Some("0x") => (2, 16),
        Some("0o") => (2, 8),
        Some("0b") => (2, 2),
        _ => (0, 10),
    };

    let exponent = text.find(|c| c == 'p' || (c == 'e' && radix != 16));
    let mantissa = &text[prefix..exponent.unwrap_or(text.len())];
    if !mantissa.contains(|c: char| c.is_ascii_hexdigit()) {
        return malformed(0, format!("{} literal has no digits", radix_name(radix)));
    }
    check_separators(text, radix)?;
    if exponent.is_some() || mantissa.contains('.') {
        check_float(text, radix, exponent)?;
        return Ok(Literal::Float(text.replace('_', "").into()));
    }

    let radix = if radix == 10 && text.len() > 1 && text.starts_with('0') {
        leading_zero_radix
    } else {
        radix
    };

    match mantissa.char_indices().find(|&(_, c)| c != '_' && !c.is_digit(radix)) {
        Some((at, digit)) => malformed(
            prefix + at,
            format!("invalid digit '{digit}' in {} literal", radix_name(radix)),
        ),
        None => {
            let digits = mantissa.replace('_', "");
            Ok(match u64::from_str_radix(&digits, radix) {
                Ok(value) => Literal::Int(value),
                Err(_) => Literal::LongInt { digits: digits.into(), radix },
            })
        }
    }
}

fn radix_name(radix: u32) -> &'static str {
    match radix {
        2 => "binary",
        8 => "octal",
        16 => "hexadecimal",
        _ => "decimal",
    }
}

fn check_separators(text: &str, radix: u32) -> Result<(), Malformed> {
    let is_digit = |at: usize| {
        text.as_bytes().get(at).is_some_and(|&byte| char::from(byte).is_digit(radix.max(10)))
    };
    let follows_prefix = |at| at == 2 && radix != 10;
    match text
        .match_indices('_')
        .find(|&(at, _)| !((is_digit(at - 1) || follows_prefix(at)) && is_digit(at + 1)))
    {
        Some((at, _)) => malformed(at, "'_' must separate successive digits"),
        None => Ok(()),
    }
}

fn check_float(text: &str, radix: u32, exponent: Option<usize>) -> Result<(), Malformed> {
    match (radix, exponent) {
        (2 | 8, _) => malformed(
            0,
            format!("{} literal cannot have a fraction or an exponent", radix_name(radix)),
        ),
        (16, None) => malformed(0, "hexadecimal mantissa requires a 'p' exponent"),
        (10, Some(at)) if text[at..].starts_with('p') => {
            malformed(at, "'p' exponent requires hexadecimal mantissa")
        }
        (_, Some(at)) if !text.ends_with(|c: char| c.is_ascii_digit()) => {
            malformed(at, "exponent has no digits")
        }
        _ => Ok(()),
    }
}

pub fn rune(text: &str) -> Result<u32, Malformed> {
    let closing_quote = text.len() - 1;
    let (value, length) = match text[1..closing_quote].chars().next() {
        None => return malformed(0, "empty rune literal or unescaped ' in rune literal"),
        Some('\\') => match escape(text, 1)? {
            (Escape::Byte(byte), length) => (byte.into(), length),
            (Escape::Char(c), length) => (c.into(), length),
        },
        Some(c) => (c.into(), c.len_utf8()),
    };
    if 1 + length < closing_quote {
        return malformed(
            0,
            "more than one character in rune literal (a string takes double quotes)",
        );
    }
    Ok(value)
}

pub fn string(text: &str) -> Result<Arc<[u8]>, Malformed> {
    let closing_quote = text.len() - 1;
    if memchr::memchr2(b'\\', b'\r', text.as_bytes()).is_none() {
        return Ok(text.as_bytes()[1..closing_quote].into());
    }
    if text.starts_with('`') {
        return Ok(text[1..closing_quote].bytes().filter(|&byte| byte != b'\r').collect());
    }

    let mut bytes = Vec::with_capacity(text.len());
    let mut at = 1;
    while let Some(plain) = text[at..closing_quote].find('\\') {
        bytes.extend_from_slice(&text.as_bytes()[at..at + plain]);
        let (value, length) = escape(text, at + plain)?;
        match value {
            Escape::Byte(byte) => bytes.push(byte),
            Escape::Char(c) => bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
        at += plain + length;
    }
    bytes.extend_from_slice(&text.as_bytes()[at..closing_quote]);
    Ok(bytes.into())
}

enum Escape {
    Byte(u8),
    Char(char),
}

/// Decodes the escape whose backslash is at `at` in a quoted literal, and gives its length.
fn escape(literal: &str, at: usize) -> Result<(Escape, usize), Malformed> {
    let numeric = |start: usize, end: usize, radix: u32| {
        let value = literal.get(at + start..at + end).and_then(|digits| {
            digits
                .chars()
                .try_fold(0, |value: u32, digit| Some(value * radix + digit.to_digit(radix)?))
        });
        value.map_or_else(
            || malformed(at, format!("escape needs {} {} digits", end - start, radix_name(radix))),
            Ok,
        )
    };

    let byte = |start, radix| match u8::try_from(numeric(start, 4, radix)?) {
        Ok(byte) => Ok((Escape::Byte(byte), 4)),
        Err(_) => malformed(at, "octal escape value is greater than 255"),
    };

    let code_point = |length| match char::from_u32(numeric(2, length, 16)?) {
        Some(c) => Ok((Escape::Char(c), length)),
        None => malformed(at, "escape is invalid Unicode code point"),
    };

    let value = match literal.as_bytes()[at + 1] {
        b'a' => 0x07,
        b'b' => 0x08,
        b'f' => 0x0c,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => 0x0b,
        b'\\' => b'\\',
        quote if quote == literal.as_bytes()[0] => quote,
        b'0'..=b'7' => return byte(1, 8),
        b'x' => return byte(2, 16),
        b'u' => return code_point(6),
        b'U' => return code_point(10),
        _ => return malformed(at, r"unknown escape sequence (a backslash is written \\)"),
    };
    Ok((Escape::Byte(value), 2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_lose_prefixes_and_separators() {
        for (text, literal) in [
            ("0", Literal::Int(0)),
            ("1_000", Literal::Int(1000)),
            ("0X_Be", Literal::Int(0xbe)),
            ("0b10", Literal::Int(2)),
            ("0o17", Literal::Int(15)),
            ("0_17", Literal::Int(15)),
            (
                "0x1_0000000000000000",
                Literal::LongInt { digits: "10000000000000000".into(), radix: 16 },
            ),
            ("089.", Literal::Float("089.".into())),
            ("0x1_0.8P-2", Literal::Float("0x10.8p-2".into())),
            ("089i", Literal::Imaginary(Box::new(Literal::Int(89)))),
            ("0o17i", Literal::Imaginary(Box::new(Literal::Int(15)))),
        ] {
            assert_eq!(number(text), Ok(literal));
        }
    }

    #[test]
    fn malformed_numbers_point_at_the_fault() {
        let cases = [
            ("0x", 0),
            ("09", 1),
            ("0b12", 3),
            ("1__0", 1),
            ("1_.0", 1),
            ("1e+", 1),
            ("0x1.8", 0),
            ("1p2", 1),
        ];
        for (text, offset) in cases {
            assert_eq!(number(text).map_err(|error| error.offset), Err(offset), "{text}");
        }
    }

    #[test]
    fn escapes_give_bytes_or_code_points() {
        assert_eq!(&*string(r#""a\t\"\xff\377\u00ff""#).unwrap(), b"a\t\"\xff\xff\xc3\xbf");
        assert_eq!(&*string("`a\\n\r\nb`").unwrap(), b"a\\n\nb");
        assert_eq!(
            [r"'\xff'", "'世'", r"'\''", r"'\U0001F600'"].map(|text| rune(text).unwrap()),
            [255, 0x4e16, 39, 0x1f600]
        );
        for text in [
            r#""\'""#,
            r#""\400""#,
            r#""\x+1""#,
            r#""\ud800""#,
            r#""\u12""#,
            r#""\x世""#,
            r#""\世""#,
        ] {
            assert_eq!(string(text).map_err(|error| error.offset), Err(1), "{text}");
        }
        for text in ["''", "'ab'", r#"'\"'"#, r"'\U00110000'"] {
            assert!(rune(text).is_err(), "{text}");
        }
    }
}

//! Struct tags.

use std::borrow::Cow;

use crate::strconv::quote;

/// The value under `key` in a tag of the form `key:"value" key:"value"`.
pub fn lookup<'a>(tag: &'a [u8], key: &[u8]) -> Option<Cow<'a, [u8]>> {
    let literal = quoted_value(tag, key)?;
    if literal.iter().all(|byte| matches!(byte, b' '..=b'~') && *byte != b'\\') {
        return Some(literal[1..literal.len() - 1].into());
    }

    let mut value = Vec::new();
    quote::unquote(&mut value, literal).map(|_| value.into())
}

fn quoted_value<'a>(mut tag: &'a [u8], key: &[u8]) -> Option<&'a [u8]> {
    loop {
        tag = &tag[tag.iter().position(|&byte| byte != b' ')?..];
        let name_len = tag.iter().position(|byte| matches!(byte, 0..=b' ' | b':' | b'"' | 0x7f))?;
        let (name, rest) = tag.split_at(name_len);
        let rest =
            rest.strip_prefix(b":").filter(|rest| name_len > 0 && rest.starts_with(b"\""))?;

        let mut end = 1;
        while *rest.get(end)? != b'"' {
            end += 1 + usize::from(rest[end] == b'\\');
        }
        if name == key {
            return Some(&rest[..=end]);
        }
        tag = &rest[end + 1..];
    }
}

/// A field's tag as the name of a struct type shows it.
pub fn quoted_tag(tag: &[u8]) -> String {
    let mut quoted = Vec::new();
    quote::string(&mut quoted, tag, quote::Show::Printable);
    String::from_utf8(quoted).expect("what is not UTF-8 has been escaped")
}

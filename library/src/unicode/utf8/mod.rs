//! Package `unicode/utf8`.

use gol_runtime::natives;
use gol_runtime::text::utf8::{count, first, last, starts_with_whole};

natives! {
    [bounded]
    fn decodeFirst(text: &[u8]) -> (u32, usize) {
        first(text).map_or((0xfffd, 0), |(c, size)| (c.into(), size))
    }

    [bounded]
    fn DecodeLastRuneInString(text: &[u8]) -> (u32, usize) {
        last(text).map_or((0xfffd, 0), |(c, size)| (c.into(), size))
    }

    [bounded]
    fn FullRuneInString(text: &[u8]) -> bool {
        starts_with_whole(text)
    }

    [long(text.len())]
    fn RuneCountInString(text: &[u8]) -> usize {
        count(text)
    }

    [long(text.len())]
    fn ValidString(text: &[u8]) -> bool {
        str::from_utf8(text).is_ok()
    }
}

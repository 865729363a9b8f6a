//! Base 64 in any alphabet, with Go's rules for newlines, padding and where an error is.

use crate::support::scratch::Scratch;
use gol_runtime::natives;
use gol_runtime::scheduler::Running;
use gol_runtime::value::Slice;

const NO_DIGIT: u8 = 0xff;

#[repr(C)]
pub struct Encoding {
    digits: [u8; 64],
    /// One more than each byte's value, or zero.
    values: [u8; 256],
    /// A byte, or -1.
    padding: i32,
    strict: bool,
}

gol_runtime::twins! {
    Encoding is "encoding/base64.Encoding" { digits, values, padding, strict }
}

pub const STANDARD: Encoding = {
    let digits = *b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let mut values = [0; 256];
    let mut value = 0;
    while value < digits.len() {
        values[digits[value] as usize] = value as u8 + 1;
        value += 1;
    }
    Encoding { digits, values, padding: b'=' as i32, strict: false }
};

impl Encoding {
    pub fn encode(&self, out: &mut Vec<u8>, bytes: &[u8]) {
        let digits_of = |[a, b, c]: [u8; 3]| {
            let bits = u32::from_be_bytes([0, a, b, c]) as usize;
            [18, 12, 6, 0].map(|shift| self.digits[bits >> shift & 63])
        };
        let (triples, rest) = bytes.as_chunks();
        out.extend(triples.iter().flat_map(|&triple| digits_of(triple)));

        if let [first, others @ ..] = rest {
            let second = others.first().copied().unwrap_or(0);
            out.extend(&digits_of([*first, second, 0])[..=rest.len()]);
            out.extend(u8::try_from(self.padding).iter().cycle().take(3 - rest.len()));
        }
    }

    /// Appends what it can. An error is the offset of the fault.
    pub fn decode(&self, out: &mut Vec<u8>, text: &[u8]) -> Result<(), usize> {
        let past_newlines =
            |at: usize| at + text[at..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        let is_padding = |at: usize| text.get(at).is_some_and(|&byte| self.padding == byte.into());

        let mut bits = 0u32;
        let mut count = 0;
        let mut at = 0;
        while let Some(&byte) = text.get(at) {
            match self.values[usize::from(byte)].wrapping_sub(1) {
                NO_DIGIT if b"\r\n".contains(&byte) => {}
                NO_DIGIT if is_padding(at) && count >= 2 => break,
                NO_DIGIT => return Err(at),
                value => {
                    bits = bits << 6 | u32::from(value);
                    count += 1;
                }
            }
            if count == 4 {
                out.extend_from_slice(&bits.to_be_bytes()[1..]);
                count = 0;
            }
            at += 1;
        }

        // What is left is a last group of `count` digits. Unless the text has ended, `at` is at its
        // padding.
        match count {
            0 => return Ok(()),
            _ if at == text.len() && (count == 1 || self.padding >= 0) => return Err(at - count),
            _ if at == text.len() => {}
            2 => match past_newlines(at + 1) {
                second if second == text.len() => return Err(second),
                second if is_padding(second) => at = past_newlines(second + 1),
                second => return Err(second - 1),
            },
            _ => at = past_newlines(at + 1),
        }

        let last = (bits << (6 * (4 - count))).to_be_bytes();
        // In strict mode, the bits beyond the last whole byte must be zero.
        if self.strict && last[count] != 0 {
            return Err(at - (4 - count));
        }
        out.extend_from_slice(&last[1..count]);
        if at < text.len() { Err(at) } else { Ok(()) }
    }
}

natives! {
    [long(bytes.len())]
    fn encode(encoding: &Encoding, bytes: &[u8]) -> Scratch {
        Scratch::with(|out| encoding.encode(out, bytes))
    }

    [paced]
    fn decode(g: &mut Running, encoding: &Encoding, text: &[u8]) -> (Slice<u8>, i64) {
        let mut out = Scratch::take();
        let outcome = g.compute(text.len(), || encoding.decode(&mut out, text));
        let fault = outcome.map_or_else(|at| at as i64, |()| -1);
        (g.copy_bytes(&out), fault)
    }
}

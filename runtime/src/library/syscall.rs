//! Package `syscall`: identities, and the texts of errors and signals.

use std::ffi::CStr;

/// The C library's sentence as Go words it: in lower case, unless it starts with an abbreviation.
fn phrase(sentence: &CStr) -> Vec<u8> {
    let mut text = sentence.to_bytes().to_vec();
    if let [first, second, ..] = &mut text[..]
        && second.is_ascii_lowercase()
    {
        first.make_ascii_lowercase();
    }
    text
}

macro_rules! identities {
    ($($name:ident => $call:ident),*; $($rest:tt)*) => {
        crate::natives! {
            $(fn $name() -> i64 {
                // SAFETY: it takes nothing and cannot fail.
                unsafe { libc::$call() }.into()
            })*
            $($rest)*
        }
    };
}

identities! {
    Getpid => getpid, Getppid => getppid, Getuid => getuid, Geteuid => geteuid, Getgid => getgid, Getegid => getegid;

    fn Errno_Error(errno: usize) -> Vec<u8> {
        let mut text = [0u8; 128];
        // SAFETY: the range is `text`, less a byte that stays NUL.
        let known = (1..=libc::ERFKILL as usize).contains(&errno)
            && unsafe { libc::strerror_r(errno as i32, text.as_mut_ptr().cast(), text.len() - 1) } == 0;
        match CStr::from_bytes_until_nul(&text) {
            Ok(sentence) if known => phrase(sentence),
            _ => format!("errno {}", errno as i64).into_bytes(),
        }
    }

    fn Signal_String(signal: i64) -> Vec<u8> {
        if !(1..=libc::SIGSYS.into()).contains(&signal) {
            return format!("signal {signal}").into_bytes();
        }
        // SAFETY: the text of a standard signal is a constant C string.
        phrase(unsafe { CStr::from_ptr(libc::strsignal(signal as i32)) })
    }
}

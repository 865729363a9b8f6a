//! The one function of `math/bits` that is no intrinsic.

use std::arch::asm;

use crate::panic::Panic;

crate::natives! {
    fn Div64(high: u64, low: u64, divisor: u64) -> Result<(u64, u64), Panic> {
        if high >= divisor {
            return Err(Panic::Runtime(if divisor == 0 { "integer divide by zero" } else { "integer overflow" }.into()));
        }
        let (quotient, remainder);
        // Rust's `u128` division is a call, which tests for this case all over again.
        // SAFETY: the quotient fits a word, so the instruction does not trap.
        unsafe {
            asm!("div {}", in(reg) divisor, inout("rax") low => quotient, inout("rdx") high => remainder, options(pure, nomem, nostack));
        }
        Ok((quotient, remainder))
    }
}

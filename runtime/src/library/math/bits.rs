//! The one function of `math/bits` that is no intrinsic.

use crate::panic::Panic;

crate::natives! {
    fn Div64(high: u64, low: u64, divisor: u64) -> Result<(u64, u64), Panic> {
        if high >= divisor {
            return Err(Panic::Runtime(if divisor == 0 { "integer divide by zero" } else { "integer overflow" }.into()));
        }
        let quotient = ((u128::from(high) << 64 | u128::from(low)) / u128::from(divisor)) as u64;
        Ok((quotient, low.wrapping_sub(quotient.wrapping_mul(divisor))))
    }
}

//! The one function of `math/bits` that is no intrinsic.

use gol_runtime::arch;
use gol_runtime::panic::Panic;

gol_runtime::natives! {
    [bounded]
    fn Div64(high: u64, low: u64, divisor: u64) -> Result<(u64, u64), Panic> {
        arch::divide_wide(high, low, divisor).ok_or_else(|| {
            let problem = if divisor == 0 { "integer divide by zero" } else { "integer overflow" };
            Panic::Runtime(problem.into())
        })
    }
}

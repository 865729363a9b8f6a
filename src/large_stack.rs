//! A stack for the passes, which recurse over trees up to [`crate::syntax::MAX_DEPTH`] high.

/// Only the pages that are touched cost memory.
const SIZE: usize = 256 << 20;

/// Runs `work` on a large stack, or says why there is none.
pub fn with_large_stack<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    // `stacker` panics if a limit on the process refuses the mapping.
    let mut trial = Vec::<u8>::new();
    if trial.try_reserve_exact(SIZE + (1 << 20)).is_err() {
        let megabytes = SIZE >> 20;
        return Err(format!(
            "out of memory: cannot reserve {megabytes} MB of address space for the compiler's stack"
        ));
    }
    drop(std::hint::black_box(trial));
    Ok(stacker::grow(SIZE, work))
}

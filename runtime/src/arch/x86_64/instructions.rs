//! Instructions that Rust has no portable name for, and what the processor says of itself.

use std::arch::asm;
use std::arch::x86_64::{
    __cpuid, __cpuid_count, __m128i, _MM_HINT_T0, _mm_cmpeq_epi8, _mm_loadu_si128,
    _mm_movemask_epi8, _mm_prefetch, _mm_set1_epi8, _xgetbv,
};

// `memchr`'s searches with the vectors that every such processor has. They can be inlined, where its
// portable ones first choose by the processor.
pub use memchr::arch::x86_64::sse2::memchr::One as ByteFinder;
pub use memchr::arch::x86_64::sse2::packedpair::Finder as PairFinder;

/// Sixteen bytes in a vector register.
#[derive(Clone, Copy)]
pub struct Bytes16(__m128i);

impl Bytes16 {
    /// # Safety
    /// Sixteen bytes at `address` are readable. They need no alignment.
    #[inline(always)]
    pub unsafe fn load(address: *const u8) -> Bytes16 {
        // SAFETY: the instruction reads just those bytes, at any alignment.
        Bytes16(unsafe { _mm_loadu_si128(address.cast()) })
    }

    /// Bit n says whether byte n is `byte`.
    #[inline(always)]
    pub fn equal_to(self, byte: u8) -> u16 {
        // SAFETY: every x86-64 has SSE2.
        Bytes16(unsafe { _mm_cmpeq_epi8(self.0, _mm_set1_epi8(byte as i8)) }).high_bits()
    }

    /// Bit n is the highest bit of byte n.
    #[inline(always)]
    pub fn high_bits(self) -> u16 {
        // SAFETY: every x86-64 has SSE2.
        unsafe { _mm_movemask_epi8(self.0) as u16 }
    }
}

/// Starts to bring an address into the cache.
#[inline(always)]
pub fn prefetch(address: *const u8) {
    // SAFETY: a prefetch reads nothing for the program, and never faults.
    unsafe { _mm_prefetch(address.cast(), _MM_HINT_T0) }
}

/// The quotient and remainder of a number of two words, unless the quotient is too large for one.
/// Rust's `u128` division is a call, which tests for that case all over again.
#[inline(always)]
pub fn divide_wide(high: u64, low: u64, divisor: u64) -> Option<(u64, u64)> {
    if high >= divisor {
        return None;
    }
    let (quotient, remainder);
    // SAFETY: the divisor is above `high`, so it is not zero, the quotient fits, and nothing traps.
    unsafe {
        asm!(
            "div {}",
            in(reg) divisor,
            inout("rax") low => quotient,
            inout("rdx") high => remainder,
            options(pure, nomem, nostack),
        );
    }
    Some((quotient, remainder))
}

/// Runs `work`, compiled so that `mul_add` and rounding are single instructions if the processor has
/// them. That reaches only what is inlined into it. The result is the same either way.
#[inline(always)]
pub fn with_fused_multiply_add<T>(work: impl FnOnce() -> T) -> T {
    #[target_feature(enable = "fma,sse4.1")]
    fn with_instructions<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    if is_x86_feature_detected!("fma") {
        // SAFETY: the processor has FMA, and all that have it have SSE4.1.
        unsafe { with_instructions(work) }
    } else {
        work()
    }
}

/// Says what the processor lacks, if generated code cannot run on it.
pub fn check_processor() -> Result<(), &'static str> {
    if is_x86_feature_detected!("sse4.1") {
        Ok(())
    } else {
        Err("gol needs a processor with SSE4.1")
    }
}

/// One page of its description of itself: what `cpuid` leaves in `eax`, `ebx`, `ecx` and `edx`.
pub fn processor_features(leaf: u32, subleaf: u32) -> [u32; 4] {
    let registers = __cpuid_count(leaf, subleaf);
    [registers.eax, registers.ebx, registers.ecx, registers.edx]
}

/// A bit for each kind of register that the kernel saves.
pub fn saved_register_kinds() -> u64 {
    // SAFETY: the processor has the instruction, and the kernel has enabled it.
    if is_x86_feature_detected!("xsave") { unsafe { _xgetbv(0) } } else { 0 }
}

/// Its maker's name for it.
pub fn processor_name() -> String {
    const BRAND_LEAVES: [u32; 3] = [0x8000_0002, 0x8000_0003, 0x8000_0004];
    let words = BRAND_LEAVES.map(__cpuid).map(|leaf| [leaf.eax, leaf.ebx, leaf.ecx, leaf.edx]);
    let bytes: Vec<u8> = words.iter().flatten().flat_map(|word| word.to_le_bytes()).collect();
    String::from_utf8_lossy(&bytes).trim_matches(['\0', ' ']).to_owned()
}

//! Package `internal/linked`: the instructions that `golang.org/x/sys/cpu` has in assembly.

use std::arch::x86_64::{__cpuid_count, _xgetbv};

gol_runtime::natives! {
    [bounded]
    fn golang_org_x_sys_cpu_cpuid(leaf: u32, subleaf: u32) -> (u32, u32, u32, u32) {
        let registers = __cpuid_count(leaf, subleaf);
        (registers.eax, registers.ebx, registers.ecx, registers.edx)
    }

    /// The kinds of register that the kernel saves.
    [bounded]
    fn golang_org_x_sys_cpu_xgetbv() -> (u32, u32) {
        // SAFETY: the processor has the instruction, and the kernel has enabled it.
        let kinds = if is_x86_feature_detected!("xsave") { unsafe { _xgetbv(0) } } else { 0 };
        (kinds as u32, (kinds >> 32) as u32)
    }
}

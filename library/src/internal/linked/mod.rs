//! Package `internal/linked`: the instructions that `golang.org/x/sys/cpu` has in assembly.

use gol_runtime::arch;

gol_runtime::natives! {
    [bounded]
    fn golang_org_x_sys_cpu_cpuid(leaf: u32, subleaf: u32) -> (u32, u32, u32, u32) {
        arch::processor_features(leaf, subleaf).into()
    }

    [bounded]
    fn golang_org_x_sys_cpu_xgetbv() -> (u32, u32) {
        let kinds = arch::saved_register_kinds();
        (kinds as u32, (kinds >> 32) as u32)
    }
}

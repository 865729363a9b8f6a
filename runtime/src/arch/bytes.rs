//! Shortcuts for a few bytes, where the trip to g0 would cost more than the work. Each is entered as
//! `systemstack` would be for its native, and goes on there if the bytes are many.

use std::arch::naked_asm;

use super::systemstack;

/// For `memmove(to, from, count)`. Both ends are loaded before either is stored.
///
/// # Safety
/// Only generated code may call it.
#[unsafe(naked)]
pub unsafe extern "C" fn move_bytes() {
    naked_asm!(
        "cmp rcx, 32; ja {systemstack}",
        "cmp ecx, 8; jb 3f",
        "cmp ecx, 16; ja 2f",
        "mov rax, [rdx]; mov rdi, [rdx + rcx - 8]",
        "mov [rsi], rax; mov [rsi + rcx - 8], rdi",
        "ret",
        "2: movups xmm0, [rdx]; movups xmm1, [rdx + rcx - 16]",
        "movups [rsi], xmm0; movups [rsi + rcx - 16], xmm1",
        "ret",
        "3: cmp ecx, 4; jb 4f",
        "mov eax, [rdx]; mov edi, [rdx + rcx - 4]",
        "mov [rsi], eax; mov [rsi + rcx - 4], edi",
        "ret",
        // The first, middle and last of up to three.
        "4: test ecx, ecx; jz 5f",
        "mov r8d, ecx; shr r8d, 1",
        "movzx eax, byte ptr [rdx]; movzx edi, byte ptr [rdx + r8]; movzx r9d, byte ptr [rdx + rcx - 1]",
        "mov [rsi], al; mov [rsi + r8], dil; mov [rsi + rcx - 1], r9b",
        "5: ret",
        systemstack = sym systemstack,
    )
}

/// For `memequal(a, b, count)`.
///
/// # Safety
/// Only generated code may call it.
#[unsafe(naked)]
pub unsafe extern "C" fn compare_bytes() {
    naked_asm!(
        "cmp rcx, 16; ja {systemstack}",
        "cmp ecx, 8; jb 2f",
        "mov rax, [rsi]; xor rax, [rdx]",
        "mov rdi, [rsi + rcx - 8]; xor rdi, [rdx + rcx - 8]",
        "or rax, rdi; sete al",
        "ret",
        "2: cmp ecx, 4; jb 3f",
        "mov eax, [rsi]; xor eax, [rdx]",
        "mov edi, [rsi + rcx - 4]; xor edi, [rdx + rcx - 4]",
        "or eax, edi; sete al",
        "ret",
        "3: test ecx, ecx; jz 4f",
        "mov r8d, ecx; shr r8d, 1",
        "movzx eax, byte ptr [rsi]; xor al, [rdx]",
        "movzx edi, byte ptr [rsi + r8]; xor dil, [rdx + r8]; or eax, edi",
        "movzx edi, byte ptr [rsi + rcx - 1]; xor dil, [rdx + rcx - 1]; or eax, edi",
        "4: sete al",
        "ret",
        systemstack = sym systemstack,
    )
}

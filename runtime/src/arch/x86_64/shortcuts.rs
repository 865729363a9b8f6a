//! The easy cases of a few natives, for which the trip to g0 would cost more than the work.
//!
//! Each shortcut is entered as `systemstack` would be, with the native's arguments from `rsi` on, and goes
//! on there with them intact if the case is not easy. Only generated code may call one.
//!
//! None has a loop over bytes. A length between n and 2n is covered by its first n bytes and its last
//! n, which may overlap.

use std::arch::naked_asm;
use std::mem::offset_of;

use super::SYSTEM_PAGE;
use super::switch::{detour, mcall, systemstack};
use crate::bind::Native;
use crate::types::{Itab, Type};

pub type Stub = unsafe extern "C" fn();

/// What generated code calls in order to run the native.
pub fn stub_for(native: &Native) -> Stub {
    match native.effects.shortcut {
        Some(shortcut) if !native.effects.is_rare => shortcut,
        _ if native.switches => mcall,
        _ => systemstack,
    }
}

/// The same, for a call that has to preserve every register, of a rare native.
pub fn detour_for(native: &Native) -> Stub {
    native.effects.shortcut.unwrap_or(detour)
}

/// For `memmove(to, from, count)`. Both ends are loaded before either is stored.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn move_bytes() {
    naked_asm!(
        "cmp rcx, 32; ja 6f",
        "cmp ecx, 8; jb 3f",
        "cmp ecx, 16; ja 2f",
        "mov rax, [rdx]; mov rdi, [rdx + rcx - 8]",
        "mov [rsi], rax; mov [rsi + rcx - 8], rdi",
        "ret",
        // 17 to 32 bytes.
        "2: movups xmm0, [rdx]; movups xmm1, [rdx + rcx - 16]",
        "movups [rsi], xmm0; movups [rsi + rcx - 16], xmm1",
        "ret",
        // 4 to 7.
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
        // 33 to 64, and then up to 128.
        "6: cmp rcx, 128; ja {systemstack}",
        "movups xmm0, [rdx]; movups xmm1, [rdx + 16]",
        "movups xmm2, [rdx + rcx - 32]; movups xmm3, [rdx + rcx - 16]",
        "cmp ecx, 64; jbe 7f",
        "movups xmm4, [rdx + 32]; movups xmm5, [rdx + 48]",
        "movups xmm6, [rdx + rcx - 64]; movups xmm7, [rdx + rcx - 48]",
        "movups [rsi + 32], xmm4; movups [rsi + 48], xmm5",
        "movups [rsi + rcx - 64], xmm6; movups [rsi + rcx - 48], xmm7",
        "7: movups [rsi], xmm0; movups [rsi + 16], xmm1",
        "movups [rsi + rcx - 32], xmm2; movups [rsi + rcx - 16], xmm3",
        "ret",
        systemstack = sym systemstack,
    )
}

/// For `memclr(to, count)`, which is a move of zeros.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn clear_bytes() {
    static ZEROS: [u8; 128] = [0; _];
    naked_asm!(
        "cmp rdx, {most}; ja {systemstack}",
        "mov rcx, rdx; lea rdx, [rip + {zeros}]",
        "jmp {move_bytes}",
        most = const size_of_val(&ZEROS),
        zeros = sym ZEROS,
        move_bytes = sym move_bytes,
        systemstack = sym systemstack,
    )
}

/// For `IndexByte(text, len, byte)`, where the text is short or the byte is among its first 32.
///
/// # Safety
/// Only generated code may call it.
#[unsafe(naked)]
pub unsafe extern "C" fn find_byte() {
    naked_asm!(
        // It reads 32 bytes however few the text has, which is harmless if they are in one page.
        "test rdx, rdx; jz 2f",
        "mov eax, esi; and eax, {page} - 1; cmp eax, {page} - 32; ja {systemstack}",
        "movzx eax, cl; imul eax, eax, 0x01010101; movd xmm0, eax; pshufd xmm0, xmm0, 0",
        "movups xmm1, [rsi]; movups xmm2, [rsi + 16]; pcmpeqb xmm1, xmm0; pcmpeqb xmm2, xmm0",
        "pmovmskb eax, xmm1; pmovmskb r8d, xmm2; shl r8d, 16; or eax, r8d; jz 3f",
        "bsf eax, eax; cmp rax, rdx; jae 2f",
        "ret",
        "3: cmp rdx, 32; ja {systemstack}",
        "2: mov rax, -1",
        "ret",
        page = const SYSTEM_PAGE,
        systemstack = sym systemstack,
    )
}

/// For `memequal(a, b, count)`.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn equal_bytes() {
    naked_asm!(
        "cmp rcx, 16; ja 5f",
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
        // Sixteen bytes at a time from the end, and then the first sixteen.
        "5: cmp rcx, 128; ja {systemstack}",
        "6: movups xmm0, [rsi + rcx - 16]; movups xmm1, [rdx + rcx - 16]",
        "pcmpeqb xmm0, xmm1; pmovmskb eax, xmm0; cmp eax, 0xffff; jne 4b",
        "sub ecx, 16; cmp ecx, 16; ja 6b",
        "movups xmm0, [rsi]; movups xmm1, [rdx]",
        "pcmpeqb xmm0, xmm1; pmovmskb eax, xmm0; cmp eax, 0xffff; jmp 4b",
        systemstack = sym systemstack,
    )
}

/// For `cmpstring(a, a_len, b, b_len)`, where the first eight bytes tell.
///
/// # Safety
/// Only generated code may call it.
#[unsafe(naked)]
pub unsafe extern "C" fn order_strings() {
    naked_asm!(
        // `r9` is the shorter length. Read big-endian, bytes compare as numbers do.
        "mov r9, rdx; cmp r8, rdx; cmovb r9, r8",
        "cmp r9, 8; jb 2f",
        "mov rax, [rsi]; mov r10, [rcx]",
        "cmp rax, r10; je {systemstack}",
        "bswap rax; bswap r10; jmp 5f",
        "2: cmp r9d, 4; jb 3f",
        "mov eax, [rsi + r9 - 4]; mov r11d, [rsi]; shl rax, 32; or rax, r11; bswap rax",
        "mov r10d, [rcx + r9 - 4]; mov r11d, [rcx]; shl r10, 32; or r10, r11; bswap r10",
        "jmp 4f",
        // The first, middle and last of up to three.
        "3: xor eax, eax; xor r10d, r10d; test r9d, r9d; jz 4f",
        "mov edi, r9d; shr edi, 1",
        "mov al, [rsi]; shl eax, 8; mov al, [rsi + rdi]; shl eax, 8; mov al, [rsi + r9 - 1]",
        "mov r10b, [rcx]; shl r10d, 8; mov r10b, [rcx + rdi]; shl r10d, 8; mov r10b, [rcx + r9 - 1]",
        // If one begins with the other, the lengths decide.
        "4: cmp rax, r10; cmove rax, rdx; cmove r10, r8",
        "5: xor edx, edx; cmp rax, r10; seta dl; sbb rdx, 0; mov rax, rdx",
        "ret",
        systemstack = sym systemstack,
    )
}

/// For `ifaceeq(type, a, b)`, where the words are the values themselves.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn equal_words() {
    naked_asm!(
        "movzx eax, byte ptr [rsi + {direct}]; test al, [rsi + {plain}]; jz {systemstack}",
        "cmp rdx, rcx; sete al",
        "ret",
        direct = const offset_of!(Type, direct),
        plain = const offset_of!(Type, plain),
        systemstack = sym systemstack,
    )
}

/// For `getitab(interface, type)`, where the answer has been worked out before.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn find_itab() {
    naked_asm!(
        "test rdx, rdx; jz 3f",
        "cmp byte ptr [rdx + {has_methods}], 0; je 3f",
        // Search the type's `Itabs`.
        "mov r8, [rdx + {itabs}]; test r8, r8; jz {systemstack}",
        "mov ecx, [rsi + {id}]",
        "2: and ecx, [r8]; inc ecx",
        "mov rax, [r8 + 8 * rcx]; test rax, rax; jz {systemstack}",
        "cmp rsi, [rax + {interface}]; jne 2b",
        "cmp qword ptr [rax + {missing}], 0; jne 3f",
        "ret",
        "3: xor eax, eax",
        "ret",
        has_methods = const offset_of!(Type, has_methods),
        itabs = const offset_of!(Type, itabs),
        interface = const offset_of!(Itab, interface),
        id = const offset_of!(Type, id),
        missing = const offset_of!(Itab, missing),
        systemstack = sym systemstack,
    )
}

/// For `decoderune(data, len, at)`, where two or three bytes are well formed. It is entered as `detour` is.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn decode_rune() {
    macro_rules! shift_in_next_byte {
        () => {
            "inc rdx; cmp rdx, [rdi + 16]; jae 3f
            movzx ecx, byte ptr [rsi + rdx]; xor ecx, 0x80; cmp ecx, 0x40; jae 3f
            shl eax, 6; or eax, ecx"
        };
    }
    naked_asm!(
        "push rax; push rcx; push rdx; push rsi",
        "mov rsi, [rdi + 8]; mov rdx, [rdi + 24]",
        "movzx eax, byte ptr [rsi + rdx]; sub eax, 0xc0; cmp eax, 0x30; jae 3f",
        shift_in_next_byte!(),
        // Below 0x80 it is overlong, and below 0x800 complete. Otherwise the first byte began three.
        "cmp eax, 0x80; jb 3f",
        "cmp eax, 0x800; jb 2f",
        "sub eax, 0x800",
        shift_in_next_byte!(),
        "cmp eax, 0x800; jb 3f",
        // Surrogates are no characters.
        "lea ecx, [rax - 0xd800]; cmp ecx, 0x800; jb 3f",
        "2: inc rdx; mov [rdi], rax; mov [rdi + 8], rdx",
        "pop rsi; pop rdx; pop rcx; pop rax",
        "ret",
        "3: pop rsi; pop rdx; pop rcx; pop rax",
        "jmp {detour}",
        detour = sym detour,
    )
}

//! The race detector's easy cases, for which the trip to g0 would cost more than the work.
//!
//! An access is easy if it lies in one word, and either its epoch has recorded it already, or the word has
//! one record of each kind and both are in its past. `race::shadow` has the rules.

use std::arch::naked_asm;
use std::mem::offset_of;

use super::switch::detour;
use crate::abi::{G_CONTEXT, G_EPOCH};
use crate::race::shadow::{self, Kind, extent};
use crate::race::witness::{self, View};
use crate::race::{natives, region, stacks};
use crate::scheduler::Goroutine;

/// Goes to `8` unless the record in the register is in the goroutine's past. It changes that and `rcx`.
macro_rules! require_in_past {
    ($record:literal) => {
        concat!(
            "shr ",
            $record,
            ", {lane_shift}\n",
            "mov rcx, ",
            $record,
            "; movzx ecx, cl; shl ecx, 2\n",
            "add rcx, [r10 + {past}]; mov ecx, [rcx]\n",
            "shr ",
            $record,
            ", {time_shift} - {lane_shift}\n",
            "cmp ",
            $record,
            ", rcx; ja 8f",
        )
    };
}

macro_rules! restore {
    () => {
        "pop r10; pop r9; pop r8; pop rbx; pop rdx; pop rcx; pop rax"
    };
}

macro_rules! stub {
    ($(#[$doc:meta])* $name:ident, $kind:expr, $other:expr, $writes:literal) => {
        $(#[$doc])*
        ///
        /// # Safety
        /// Only generated code may call it, with an address in `rdi` and its [`extent`] in `rsi`.
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name() {
            naked_asm!(
                "push rax",
                "mov rax, rdi; shr rax, {region_shift}; dec rax; jz 2f",
                "pop rax",
                "ret",
                "2: push rcx; push rdx; push rbx; push r8; push r9; push r10",
                "mov rbx, [r15 + {epoch}]; cmp rbx, {unwatched}; je 7f; ja 8f",
                // `rdx` is the access's bytes as a record has them, and `r8` the first record of its kind.
                "movzx edx, sil; mov ecx, edi; and ecx, 7; shl edx, cl",
                "lea eax, [rdx - 1]; cmp eax, 0xff; jae 8f",
                "shl edx, {bytes_shift}",
                "mov r8, {distance}; add r8, rdi; and r8, -8",
                // Look for a record of this epoch that has those bytes.
                "mov r9, r8; lea r10, [rdx + {atomic} - (1 << {lane_shift})]",
                "3: mov rax, [r9]; mov rcx, rax; xor rcx, rbx; test rcx, r10; jz 7f",
                "test eax, {more}; jz 4f",
                "mov rcx, {stride}; add r9, rcx; jmp 3b",
                "4: cmp r9, r8; jne 8f",
                // `rax` is the only record of its kind. That of the other kind must not race with it.
                "mov r10, [r15 + {view}]",
                "mov r9, {to_other}; mov r9, [r8 + r9]",
                "test r9d, {more}; jnz 8f",
                "test r9d, edx; jz 5f",
                require_in_past!("r9"),
                // An element joins a record of its epoch, and supersedes an older one whatever its bytes.
                "5: mov r9, rax",
                "test esi, {is_element}; jz 52f",
                "mov rcx, rax; xor rcx, rbx; test rcx, {atomic} - (1 << {lane_shift}); jnz 53f",
                "and eax, {bytes}; or edx, eax; jmp 6f",
                "52: mov ecx, edx; xor ecx, {bytes}; test eax, ecx; jnz 8f",
                "53:",
                require_in_past!("rax"),
                // The stack's number has to be in the cache.
                "6: mov rax, [rsp + 56]; add rax, [r15 + {context}]",
                "mov rcx, {multiplier}; imul rax, rcx",
                "mov rcx, rax; shr rcx, 64 - {cache_bits}",
                "mov r10, [r10 + {stacks}]; mov rcx, [r10 + 8 * rcx]",
                "xor rax, rcx; shr rax, {stack_bits}; jnz 8f",
                // Whoever put it there may just have recorded this very word.
                "cmp r9, [r8]; jne 8f",
                "and ecx, {more} - 1; or edx, ecx",
                "xor rbx, {bytes}; or rbx, rdx; mov [r8], rbx",
                "7:",
                restore!(),
                "ret",
                // `detour` takes a list of the function and its arguments, of which the last is the caller.
                "8:",
                restore!(),
                "push rdi; push qword ptr [rsp + 8]; push rsi; push rdi",
                "lea rdi, [rip + {access}]; push rdi",
                "mov rdi, rsp; call {detour}",
                "add rsp, 32; pop rdi",
                "ret",
                region_shift = const region::SHIFT,
                stride = const region::STRIDE,
                distance = const $kind.distance(),
                to_other = const $other.distance() as i64 - $kind.distance() as i64,
                epoch = const G_EPOCH,
                context = const G_CONTEXT,
                view = const offset_of!(Goroutine, witness) + witness::VIEW,
                past = const offset_of!(View, past),
                stacks = const offset_of!(View, stacks),
                unwatched = const witness::UNWATCHED as i64,
                is_element = const extent::IS_ELEMENT,
                stack_bits = const shadow::STACK_BITS,
                more = const shadow::MORE,
                atomic = const shadow::ATOMIC,
                bytes = const shadow::BYTES,
                bytes_shift = const shadow::BYTES_SHIFT,
                lane_shift = const shadow::LANE_SHIFT,
                time_shift = const shadow::TIME_SHIFT,
                multiplier = const stacks::MULTIPLIER as i64,
                cache_bits = const stacks::CACHE_BITS,
                access = sym natives::access::<$writes>,
                detour = sym detour,
            )
        }
    };
}

stub!(
    /// Records a read. It preserves every register.
    watch_read, Kind::Read, Kind::Write, false
);
stub!(
    /// Records a write. It preserves every register.
    watch_write, Kind::Write, Kind::Read, true
);

//! The shapes in which registers rest while their goroutine does not run.

use super::switch::{gostart, mcall};
use crate::bind::Shim;

/// What `rbp` points at. A goroutine's oldest record has no caller.
#[repr(C)]
pub struct FrameRecord {
    pub caller: *const FrameRecord,
    pub return_address: usize,
}

/// What every stub pushes on the goroutine's stack before it leaves for g0: Go's `gobuf`.
/// The fields are in order of address, so the last pushed is first.
#[repr(C)]
pub struct Context {
    r14: usize,
    r13: usize,
    r12: usize,
    rbx: usize,
    pub frame: FrameRecord,
}

impl Context {
    /// Continues at `pc` in the function whose `rbp` is `frame`.
    pub fn at(pc: usize, frame: *const FrameRecord) -> Context {
        let frame = FrameRecord { caller: frame, return_address: pc };
        Context { r14: 0, r13: 0, r12: 0, rbx: 0, frame }
    }

    /// The context of a goroutine that has not started. Resuming it leads to `gostart`, which calls
    /// `code(funcval)` and then `goexit`.
    pub fn gostartcall(code: usize, funcval: usize) -> Context {
        let start = Context::at(gostart as *const () as usize, std::ptr::null());
        Context { r12: code, rbx: funcval, ..start }
    }

    /// The stack pointer as it was on entry to the stub that pushed this context.
    pub fn callee_sp(&self) -> usize {
        (&raw const self.frame.return_address).addr()
    }
}

/// The registers that a [`Context`] leaves out, for stubs that interrupt a function and not a call.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Registers {
    /// `rax rcx rdx rsi rdi r8 r9 r10 r11`.
    general: [usize; 9],
    /// Where to go once they are restored. At first, back to the stub's caller.
    pub continuation: usize,
    vectors: [[usize; 2]; 16],
}

impl Registers {
    /// What `morestack` and `first_call` receive in `rax`.
    pub fn operand(&self) -> usize {
        self.general[0]
    }

    /// What `refill` receives in `rdi`.
    pub fn first_argument(&self) -> usize {
        self.general[4]
    }
}

/// The registers of a thread that is in a signal handler.
pub struct Trap<'a>(pub &'a mut libc::ucontext_t);

impl Trap<'_> {
    pub fn pc(&self) -> usize {
        self.0.uc_mcontext.gregs[libc::REG_RIP as usize] as usize
    }

    /// Makes it look as if the trapping instruction had called a switching native.
    ///
    /// # Safety
    /// The instruction is generated code, so its stack has a guard's slack to spare.
    pub unsafe fn call(self, shim: Shim, arguments: [usize; 3]) {
        // One byte in, since whoever looks up a return address steps back by one.
        let return_address = self.pc() + 1;
        let registers = &mut self.0.uc_mcontext.gregs;
        let sp = registers[libc::REG_RSP as usize] as usize - 8;
        // SAFETY: the word is just below a stack pointer of generated code, within the slack.
        unsafe { (sp as *mut usize).write(return_address) };
        for (register, value) in [
            (libc::REG_RSP, sp),
            (libc::REG_RIP, mcall as *const () as usize),
            (libc::REG_RDI, shim as usize),
            (libc::REG_RSI, arguments[0]),
            (libc::REG_RDX, arguments[1]),
            (libc::REG_RCX, arguments[2]),
        ] {
            registers[register as usize] = value as i64;
        }
    }
}

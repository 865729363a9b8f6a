//! The states that a goroutine passes through.
//!
//! ```text
//!             newproc             execute             goexit
//!     Idle ----------> Runnable ----------> Running ----------> Dead
//!     Dead               ^  ^               | | | ^
//!                        |  +--- gosched ---+ | | |
//!                goready |                    | v |  blocking
//!                        |       gopark       | Syscall
//!                     Waiting <---------------+
//! ```
//!
//! A coroutine goes from `Waiting` straight to `Running`.

/// It also says who owns the goroutine, and so may touch its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Status {
    /// New, in a free list. It is zero, as is a G whose slab was released.
    Idle,
    /// In a run queue.
    Runnable,
    /// Its M's.
    Running,
    /// Still its M's, but that may have lost its P.
    Syscall,
    /// Parked. It belongs to whoever takes it out of the queue that it waits in.
    Waiting,
    /// Ended, and in a free list again.
    Dead,
}

impl Status {
    pub fn text(self) -> &'static str {
        match self {
            Status::Runnable => "runnable",
            Status::Running => "running",
            Status::Syscall => "syscall",
            Status::Waiting => "waiting",
            Status::Idle | Status::Dead => "dead",
        }
    }
}

/// What is left to do, by the M that picks a goroutine, before that can go on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnResume {
    Nothing,
    /// It parked in a `select`: take the cases that lost out of their channels' queues.
    WithdrawCases,
    /// It was preempted: move its registers from [`Rare`](super::Rare) to the M.
    RestoreRegisters,
    /// It is in the middle of a native, on an M that lost its P: give that M this one's.
    HandOverProcessor,
}

/// Why a goroutine is `Waiting`, as tracebacks show it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitReason {
    Receive,
    ReceiveNil,
    Send,
    SendNil,
    Select,
    SelectNoCases,
    Sleep,
    Mutex,
    ReadLock,
    WriteLock,
    Cond,
    WaitGroup,
    Coroutine,
    Io,
}

impl WaitReason {
    pub fn text(self) -> &'static str {
        match self {
            WaitReason::Receive => "chan receive",
            WaitReason::ReceiveNil => "chan receive (nil chan)",
            WaitReason::Send => "chan send",
            WaitReason::SendNil => "chan send (nil chan)",
            WaitReason::Select => "select",
            WaitReason::SelectNoCases => "select (no cases)",
            WaitReason::Sleep => "sleep",
            WaitReason::Mutex => "sync.Mutex.Lock",
            WaitReason::ReadLock => "sync.RWMutex.RLock",
            WaitReason::WriteLock => "sync.RWMutex.Lock",
            WaitReason::Cond => "sync.Cond.Wait",
            WaitReason::WaitGroup => "sync.WaitGroup.Wait",
            WaitReason::Coroutine => "coroutine",
            WaitReason::Io => "IO wait",
        }
    }
}

//! What a native's declaration says in brackets. Each word there is a function of [`Effects`].

use super::Borrow;
use crate::arch::Stub;

/// How a native keeps from holding up the scheduler. Rust has no polls, so while a native holds its P,
/// that P runs no goroutine or timer, and the world cannot stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Time {
    Bounded,
    Long,
    Paced,
    Blocks,
    Resumable,
    Pauses,
    StopsWorld,
    Unbounded,
}

#[derive(Clone, Copy)]
pub struct Effects {
    pub time: Time,
    pub is_step: bool,
    pub wakes: bool,
    pub only_seeded: bool,
    pub only_reads: bool,
    pub is_rare: bool,
    pub sends: bool,
    pub receives: bool,
    pub shortcut: Option<Stub>,
}

/// The first word.
impl Effects {
    /// Its time is constant, or grows only with a type, a name, a key or a format. It may park.
    pub const fn bounded() -> Effects {
        Effects::taking(Time::Bounded)
    }

    /// `long(work)`: its whole body is a [computation](crate::scheduler::Running::compute) of that
    /// much work, which is an expression in its parameters. So it cannot take the goroutine.
    pub const fn long(_work: &str) -> Effects {
        Effects::taking(Time::Long)
    }

    /// It does its long parts as computations, and allocates between them.
    pub const fn paced() -> Effects {
        Effects::taking(Time::Paced)
    }

    /// It makes [system calls that may block](crate::scheduler::Running::blocking).
    pub const fn blocks() -> Effects {
        Effects::taking(Time::Blocks)
    }

    /// It does a bounded share of the work, and its caller polls and calls again. This is for work that
    /// allocates or stores pointers as it goes.
    pub const fn resumable() -> Effects {
        Effects::taking(Time::Resumable)
    }

    /// It goes in steps, and lets others run between two (`Goroutine::pause`). This is for work that moves
    /// pointers and that generated code cannot call again, as on a map.
    pub const fn pauses() -> Effects {
        Effects::taking(Time::Pauses)
    }

    /// To stop the world is its purpose.
    pub const fn stops_world() -> Effects {
        Effects::taking(Time::StopsWorld)
    }

    /// Its time grows with its input, and it holds its P regardless. That is a defect:
    /// `tests/library.rs` lists the library's, so that none is added by accident.
    pub const fn unbounded() -> Effects {
        Effects::taking(Time::Unbounded)
    }

    const fn taking(time: Time) -> Effects {
        Effects {
            time,
            is_step: false,
            wakes: false,
            only_seeded: false,
            only_reads: false,
            is_rare: false,
            sends: false,
            receives: false,
            shortcut: None,
        }
    }
}

/// The other words.
impl Effects {
    /// Another goroutine could observe it, so a seeded run may switch before it.
    pub const fn step(self) -> Effects {
        Effects { is_step: true, ..self }
    }

    /// It may let another goroutine go on, so a seeded run may switch after it.
    pub const fn wakes(self) -> Effects {
        Effects { wakes: true, ..self }
    }

    /// It has no result, and only code for a seeded run calls it at all.
    pub const fn only_seeded(self) -> Effects {
        Effects { only_seeded: true, ..self }
    }

    /// All that it does with the program's memory is to read it, and it keeps no address of it.
    pub const fn only_reads(self) -> Effects {
        Effects { only_reads: true, ..self }
    }

    /// It stands behind a fast path in generated code, so a loop calls it by `detour`.
    pub const fn rare(self) -> Effects {
        Effects { is_rare: true, ..self }
    }

    /// It writes to a descriptor or closes one. To the race detector, what its caller has done comes before
    /// whatever later [receives](Effects::receives).
    pub const fn sends(self) -> Effects {
        Effects { sends: true, ..self }
    }

    /// It reads from a descriptor, or waits for one.
    pub const fn receives(self) -> Effects {
        Effects { receives: true, ..self }
    }

    /// Its easy cases are done in assembly. If it is rare, `stub` stands in for `detour`, and
    /// otherwise for `systemstack`.
    pub const fn shortcut(self, stub: Stub) -> Effects {
        Effects { shortcut: Some(stub), ..self }
    }

    /// Fails the build if the parameters do not bear the declaration out.
    pub const fn checked(self, borrows: &[Borrow]) -> Effects {
        let shared = Borrow::Goroutine.count(borrows);
        let exclusive = Borrow::GoroutineMut.count(borrows);
        assert!(
            exclusive == 0 || shared + exclusive == 1,
            "`&mut Running` must be the only way to the goroutine"
        );

        match self.time {
            Time::Bounded => {
                assert!(exclusive == 0, "a bounded native has no use for `&mut Running`")
            }
            Time::Long => {
                assert!(shared + exclusive == 0, "a long native runs without its goroutine")
            }
            Time::Paced | Time::Blocks => {
                assert!(exclusive == 1, "only `&mut Running` can give up the P")
            }
            Time::Pauses => {
                assert!(shared + exclusive > 0, "only its goroutine can pause a native")
            }
            Time::Resumable | Time::StopsWorld | Time::Unbounded => {}
        }
        let keeps_processor =
            exclusive == 0 && !matches!(self.time, Time::Long | Time::Pauses | Time::StopsWorld);
        assert!(keeps_processor || !self.is_rare, "`detour` cannot give up the P");

        let written = Borrow::SliceMut.count(borrows);
        let slices = written + Borrow::Slice.count(borrows) + Borrow::Cells.count(borrows);
        assert!(written == 0 || slices == 1, "slices may overlap, so write through `&[Cell<T>]`");
        self
    }
}

//! The passes that a program can do without, and the way to run one.
//!
//! `GOLDEBUG=no-inline` switches one off, which is how a miscompile is narrowed down.

use super::{Function, verify};

#[derive(Clone, Copy, Debug)]
pub enum Pass {
    Simplify,
    Words,
    Inline,
    Escape,
    Promote,
    Copies,
    Buffers,
    Comparisons,
    Remainders,
    Selects,
    /// Leaving the polls out of loops that are sure to be short.
    ShortLoops,
    Rotate,
    Invariants,
    Mirrors,
    Pins,
    Floats,
    LiveRanges,
    NilChecks,
    /// Not a walk of its own: the rule that typed accesses to different classes do not overlap.
    TypedMemory,
}

/// Which passes run, and whether what each leaves is verified.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Passes {
    /// A bit for each pass.
    disabled: u32,
    verifies: bool,
}

impl Default for Passes {
    /// All of them. The tests run a debug build, and so verify everything.
    fn default() -> Passes {
        Passes { disabled: 0, verifies: cfg!(debug_assertions) }
    }
}

impl Passes {
    pub const NAMES: [(&'static str, Pass); 19] = [
        ("simplify", Pass::Simplify),
        ("words", Pass::Words),
        ("inline", Pass::Inline),
        ("escape", Pass::Escape),
        ("promote", Pass::Promote),
        ("copies", Pass::Copies),
        ("buffers", Pass::Buffers),
        ("comparisons", Pass::Comparisons),
        ("remainders", Pass::Remainders),
        ("selects", Pass::Selects),
        ("short-loops", Pass::ShortLoops),
        ("rotate", Pass::Rotate),
        ("invariants", Pass::Invariants),
        ("mirrors", Pass::Mirrors),
        ("pins", Pass::Pins),
        ("floats", Pass::Floats),
        ("live-ranges", Pass::LiveRanges),
        ("nil-checks", Pass::NilChecks),
        ("typed-memory", Pass::TypedMemory),
    ];

    /// Reads the words `noopt`, `no-PASS` and `verify`, and passes over others.
    pub fn from_settings<'a>(settings: impl Iterator<Item = &'a str>) -> Passes {
        let mut passes = Passes::default();
        for setting in settings {
            passes.verifies |= setting == "verify";
            for (name, pass) in Passes::NAMES {
                if setting == "noopt" || setting.strip_prefix("no-") == Some(name) {
                    passes.disabled |= 1 << pass as u32;
                }
            }
        }
        passes
    }

    pub fn has(self, pass: Pass) -> bool {
        self.disabled & (1 << pass as u32) == 0
    }

    /// A pass that is switched off gives the default result, which means that it changed nothing.
    pub fn run<T: Default>(
        self,
        pass: Pass,
        function: &mut Function,
        work: impl FnOnce(&mut Function) -> T,
    ) -> T {
        if !self.has(pass) {
            return T::default();
        }
        let result = work(function);
        self.verify(function, pass);
        result
    }

    /// Panics, blaming `step`, if the function is malformed.
    pub fn verify(self, function: &Function, step: impl std::fmt::Debug) {
        if self.verifies
            && let Err(fault) = verify::verify(function)
        {
            panic!("malformed IR after {step:?}: {fault}");
        }
    }
}

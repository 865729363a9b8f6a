//! Where a package comes from, and what follows from that. The rest of the compiler asks for a
//! property, never for an origin, so a new source of packages is a new answer to each.

use gol_runtime::program::Author;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// The standard library that is part of gol.
    BuiltIn,
    /// A built-in package that gol's own tests check as strictly as a program.
    BuiltInUnderTest,
    /// A standard package that is read from Go's source tree.
    GoTree,
    /// A package of Go's tree, with its tests.
    GoTreeUnderTest,
    /// The functions that a host registers.
    Host,
    /// What gol writes to call a package's tests.
    Harness,
    /// A module that the program requires.
    Dependency,
    /// The root package, and the rest of the main modules.
    Program,
}

impl Origin {
    /// Whether it is compiled into gol or its host. Only such a package has natives.
    pub fn is_embedded(self) -> bool {
        matches!(self, Origin::BuiltIn | Origin::BuiltInUnderTest | Origin::Host)
    }

    /// Whether its source is in `library/src`.
    pub fn is_built_in(self) -> bool {
        matches!(self, Origin::BuiltIn | Origin::BuiltInUnderTest)
    }

    /// Whether a declaration is parsed only when something names it, and a body checked only when it
    /// is lowered.
    pub fn is_lazily_checked(self) -> bool {
        matches!(self, Origin::BuiltIn | Origin::GoTree)
    }

    /// Whether each variable is initialised on its first use. Some are used before `main`, for their effects.
    pub fn is_lazily_initialised(self) -> bool {
        matches!(self, Origin::BuiltIn | Origin::GoTree)
    }

    /// Whether no code assigns its variables of type `error`, unless that code has been checked whole.
    pub fn keeps_its_errors(self) -> bool {
        self == Origin::BuiltIn
    }

    /// Whether gol's stand-ins may have taken the place of some of its declarations.
    pub fn has_stand_ins(self) -> bool {
        matches!(self, Origin::GoTree | Origin::GoTreeUnderTest)
    }

    /// Whose code it is, to someone who asks where a goroutine is.
    pub fn author(self) -> Author {
        match self {
            Origin::Program | Origin::BuiltInUnderTest | Origin::GoTreeUnderTest => Author::User,
            Origin::Dependency => Author::Dependency,
            Origin::BuiltIn | Origin::GoTree | Origin::Host | Origin::Harness => Author::Library,
        }
    }

    /// Whether it is one of Go's standard packages, which a user cannot edit.
    pub fn is_standard(self) -> bool {
        matches!(self, Origin::BuiltIn | Origin::GoTree)
    }
}

//! Where a package comes from, and what follows from that. The rest of the compiler asks for a
//! property, never for an origin, so a new source of packages is a new answer to each.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The standard library that is part of gol.
    BuiltIn,
    /// A built-in package that gol's own tests check as strictly as a program.
    BuiltInUnderTest,
    /// The functions that a host registers.
    Host,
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

    /// Whether a declaration is parsed only when something names it, and a body checked only when it
    /// is lowered.
    pub fn is_lazily_checked(self) -> bool {
        self == Origin::BuiltIn
    }

    /// Whether each variable is initialised on its first use. Such a package has no `init`.
    pub fn is_lazily_initialised(self) -> bool {
        self == Origin::BuiltIn
    }

    /// Whether it is known to be free of errors, so that checks which only find errors are skipped.
    pub fn is_trusted(self) -> bool {
        self == Origin::BuiltIn
    }

    /// Whether it is one of Go's standard packages, which a user cannot edit.
    pub fn is_standard(self) -> bool {
        self == Origin::BuiltIn
    }
}

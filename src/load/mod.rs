//! Finds, reads and parses the packages of a program.

pub mod library;

use crate::syntax::ast;

/// A package of the program's own, parsed in full. Packages come in dependency order, the root last.
/// An import path that names none of them names a package of the standard library.
#[derive(Debug)]
pub struct Package {
    /// The path that imports it; `main` for the root.
    pub path: String,
    /// In the order of their names. All have the same package clause, or the only one is a script.
    pub files: Vec<ast::File>,
}

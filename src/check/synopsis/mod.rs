//! An imported package's [synopsis](crate::load::synopsis): all that the rest of a program needs to know
//! of it before any of its declarations is parsed again.
//!
//! Checking a package whole finds its errors, and a few facts that concern the program as a whole. One that
//! has a synopsis had no errors, and the facts are its [`Findings`]. All else that the checker works out
//! belongs to one declaration, and is worked out again if that is ever needed.

mod record;
mod restore;

use serde::{Deserialize, Serialize};

use super::decl::StandardStart;

/// A file's number in its package, and an offset in that file.
type Offset = (u32, u32);

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Findings {
    name: String,
    may_cast: bool,
    boxes_as_go: bool,
    /// The package and name of each variable like `io.EOF` that it may change.
    changed_errors: Vec<(String, String)>,
    links: Vec<StoredLink>,
    /// The first target of each initialiser, in the order in which they run.
    initializers: Vec<Offset>,
    /// Its `init` functions.
    start: StandardStart,
    /// Those that are not among the globals themselves, and so are allocated at the start.
    large_variables: Vec<Offset>,
    /// The types that are declared within functions, in the order of their numbers.
    local_types: Vec<Offset>,
}

#[derive(Debug, Serialize, Deserialize)]
struct StoredLink {
    local: String,
    target: String,
    start: Offset,
    length: u32,
    is_assembly: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredFile<'a> {
    name: &'a str,
    path: Option<&'a str>,
    text: &'a str,
    version: u32,
    /// The name by which the file knows each, and its path.
    imports: Vec<(&'a str, &'a str)>,
    /// Where each starts and ends.
    declarations: Vec<(u32, u32, Declares<'a>)>,
}

#[derive(Serialize, Deserialize)]
enum Declares<'a> {
    Names(Vec<&'a str>),
    Method { receiver: &'a str, name: &'a str },
    Init,
}

//! The `//go:` and `//gol:` comments: those that gol acts on, and where any may stand. A build constraint is read
//! elsewhere, since it decides whether a file is parsed at all.

use rustc_hash::FxHashSet;

use super::ast::{File, Item};
use super::lexer::{Lexeme, Token};
use crate::diagnostics::Diagnostic;
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Build,
    /// For the library: the code that leads to a call of this function seldom runs.
    Cold,
    Debug,
    Embed,
    LinkName,
    NoInline,
    NoRace,
    /// `//gol:require`, by which a script names a module.
    Require,
    /// The function's `uintptr` arguments keep alive the pointers that they were converted from.
    UintptrEscapes,
    /// One that tells Go's compiler how to compile a function, and means nothing to gol.
    ForFunction,
    /// One that Go allows only in its runtime.
    ForRuntime,
    /// One that Go allows only in what cgo writes.
    ForCgo,
    /// One for some tool, such as `//go:generate`.
    Other,
}

#[derive(Clone, Debug)]
pub struct Directive {
    pub kind: Kind,
    pub span: Span,
    /// What follows the name, without the space around it.
    pub arguments: String,
    /// Whether only space precedes it on its line. Go heeds no other.
    pub starts_line: bool,
    /// The offset of what it stands above: the next token, or after `var` the first name.
    pub target: u32,
    /// Whether it comes before the file's first token.
    pub is_in_header: bool,
}

/// What the directives above a function ask for.
#[derive(Clone, Copy, Debug, Default)]
pub struct FuncDirectives {
    pub noinline: bool,
    pub cold: bool,
    pub norace: bool,
    pub uintptr_escapes: bool,
}

/// The directives among `comments`, which lie between the `lexemes` of `text`, which lies at `span`.
pub(super) fn parse(
    text: &str,
    span: Span,
    comments: &[Span],
    lexemes: &[Lexeme],
) -> Vec<Directive> {
    let directive = |&comment: &Span| {
        let (before, rest) = text.split_at((comment.start - span.start) as usize);
        let line = rest[..(comment.end - comment.start) as usize].trim_end();
        let (name, arguments) = line.split_once(' ').unwrap_or((line, ""));
        let kind = match name.strip_prefix("//go:").unwrap_or(name) {
            "//gol:require" => Kind::Require,
            _ if !name.starts_with("//go:") => return None,
            "build" => Kind::Build,
            "cold" => Kind::Cold,
            "debug" => Kind::Debug,
            "embed" => Kind::Embed,
            "linkname" => Kind::LinkName,
            "noinline" => Kind::NoInline,
            "uintptrescapes" => Kind::UintptrEscapes,
            "norace" => Kind::NoRace,
            "nocheckptr" | "noescape" | "nosplit" => Kind::ForFunction,
            "nowritebarrier" | "nowritebarrierrec" | "yeswritebarrierrec" | "systemstack" => {
                Kind::ForRuntime
            }
            "cgo_dynamic_linker" | "cgo_export_dynamic" | "cgo_export_static"
            | "cgo_import_static" | "cgo_ldflag" => Kind::ForCgo,
            _ => Kind::Other,
        };

        let before = before.trim_end_matches([' ', '\t']);
        let next = lexemes.partition_point(|lexeme| lexeme.span.start < comment.end);
        let target = lexemes[next..].iter().find(|lexeme| lexeme.token != Token::Var);
        Some(Directive {
            kind,
            span: comment,
            arguments: arguments.trim_start().to_owned(),
            starts_line: before.is_empty() || before.ends_with('\n'),
            target: target.map_or(span.end, |lexeme| lexeme.span.start),
            is_in_header: next == 0,
        })
    };
    comments.iter().filter_map(directive).collect()
}

/// An error for each directive that would have no effect where it stands. The loader judges
/// `//go:embed` and `//gol:require`.
pub(super) fn mistakes(file: &File) -> Vec<Diagnostic> {
    if file.directives.is_empty() {
        return Vec::new();
    }
    let start_of_function = |item: &Item| match item {
        Item::Func(func) => Some(func.span.start),
        _ => None,
    };
    let functions: FxHashSet<u32> = file.items.iter().filter_map(start_of_function).collect();

    let error = |directive: &Directive| {
        let hint = match directive.kind {
            Kind::Embed | Kind::Require => return None,
            _ if !directive.starts_line => "a directive needs a line of its own",
            Kind::ForRuntime => "this one is allowed only in Go's runtime",
            Kind::ForCgo => "this one is allowed only in code that cgo writes, and gol has no cgo",
            Kind::Build if !directive.is_in_header => {
                "a build constraint goes at the top of the file"
            }
            Kind::NoInline | Kind::NoRace | Kind::UintptrEscapes | Kind::ForFunction
                if !functions.contains(&directive.target) =>
            {
                "this one goes above the declaration of a function"
            }
            _ => return None,
        };
        Some(Diagnostic::new(directive.span, "misplaced compiler directive").with_hint(hint))
    };
    file.directives.iter().filter_map(error).collect()
}

/// Those of a file's directives that stand above the offset `target`.
pub fn above(directives: &[Directive], target: u32) -> impl Iterator<Item = &Directive> {
    let first = directives.partition_point(|directive| directive.target < target);
    directives[first..]
        .iter()
        .take_while(move |directive| directive.target == target)
        .filter(|directive| directive.starts_line)
}

impl FuncDirectives {
    /// Those of the function whose keyword is at the offset `start`.
    pub(super) fn of(directives: &[Directive], start: u32) -> FuncDirectives {
        let has = |kind| above(directives, start).any(|directive| directive.kind == kind);
        FuncDirectives {
            noinline: has(Kind::NoInline),
            cold: has(Kind::Cold),
            norace: has(Kind::NoRace),
            uintptr_escapes: has(Kind::UintptrEscapes),
        }
    }
}

//! The standard packages: an index of each one's declarations, made without parsing it.
//!
//! They are formatted by gofmt, so a top-level declaration starts with its keyword in column 0,
//! and the specs of a group start after exactly one tab. The lines of a raw string or a block comment
//! must not look like either.

use gol_library as library;
use rustc_hash::FxHashMap;

use super::{Origin, Package};
use crate::diagnostics::Diagnostic;
use crate::source::{SourceMap, Span};
use crate::syntax::{self, NodeIds, Symbol, ast};

pub fn is_built_in(path: &str) -> bool {
    library::package(path).is_some()
}

/// Indexes the built-in package at `path`, if there is one, but for its rare files.
pub fn open(path: &str, sources: &mut SourceMap) -> Option<Index> {
    let mut index = Index::default();
    for &(name, text) in library::package(path)?.files {
        let file = index.add_file(name, text, sources);
        if is_rare(name) {
            index.unread.push((file, text));
        } else {
            index.read(file, text);
        }
    }
    Some(index)
}

/// Whether a built-in package has an `init`, which is always in a file of this name.
pub fn registers_itself(path: &str) -> bool {
    let mut files = library::package(path).into_iter().flat_map(|package| package.files);
    files.any(|(name, _)| name.ends_with("/register.gol"))
}

/// Whether a built-in file is one of those that few programs need.
pub fn is_rare(file_name: &str) -> bool {
    file_name.rsplit('/').nth(1) == Some("rare")
}

/// Parses all of a built-in package, for gol's own tests.
pub fn parse_whole(
    package: &library::Package,
    sources: &mut SourceMap,
    ids: &mut NodeIds,
) -> Result<Package, Vec<Diagnostic>> {
    let mut files = Vec::new();
    for &(name, text) in package.files {
        let span = sources.add(name, text);
        files.push(syntax::parse_file(sources, span, ids)?);
    }
    Ok(Package::new(package.path, Origin::BuiltInUnderTest, files))
}

/// Where each declaration of a package is.
#[derive(Debug, Default)]
pub struct Index {
    pub files: Vec<IndexedFile>,
    /// The names of a group all map to the whole group.
    pub names: FxHashMap<&'static str, Location>,
    /// The methods of each receiver type, in source order.
    pub methods: FxHashMap<&'static str, Vec<(&'static str, Location)>>,
    /// All the declarations, in source order.
    pub locations: Vec<Location>,
    /// A standard package's `var` declarations, in source order.
    pub variables: Vec<Location>,
    /// The `init` functions, in source order.
    pub inits: Vec<Location>,
    /// The files whose declarations are not yet among these, and their texts.
    unread: Vec<(usize, &'static str)>,
}

#[derive(Debug)]
pub struct IndexedFile {
    pub span: Span,
    pub imports: Vec<IndexedImport>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexedImport {
    /// The name by which the file knows the package.
    pub name: &'static str,
    pub path: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// An index into [`Index::files`].
    pub file: usize,
    /// From the keyword to the next declaration's keyword.
    pub span: Span,
}

impl Location {
    /// Parses the declaration, with the directives that end its comment.
    pub fn parse(
        self,
        sources: &SourceMap,
        ids: &mut NodeIds,
    ) -> Result<ast::Item, Vec<Diagnostic>> {
        let file_start = sources.file(self.span).map_or(self.span.start, |file| file.span.start);
        let above =
            sources.text(Span::new(file_start, self.span.start)).split_inclusive('\n').rev();
        let length: usize = above.take_while(|line| line.starts_with("//go:")).map(str::len).sum();

        let span = Span::new(self.span.start - length as u32, self.span.end);
        syntax::parse_declaration(sources, span, ids)
    }
}

impl Index {
    /// Indexes a package, and adds its files (pairs of name and text) to `sources`. Of two
    /// declarations of a name, the later counts.
    pub fn new(files: &[(&'static str, &'static str)], sources: &mut SourceMap) -> Index {
        let mut index = Index::default();
        for &(name, text) in files {
            let file = index.add_file(name, text, sources);
            index.read(file, text);
        }
        index
    }

    /// Where a package-level name is declared.
    pub fn find(&mut self, name: Symbol) -> Option<Location> {
        if let Some(&location) = self.names.get(name.as_str()) {
            return Some(location);
        }
        if self.unread.is_empty() || !name.is_exported() {
            return None;
        }
        self.complete();
        self.find(name)
    }

    /// Adds the declarations of the rare files.
    pub fn complete(&mut self) {
        for (file, text) in std::mem::take(&mut self.unread) {
            self.read(file, text);
            self.locations.sort_by_key(|location| location.span);
        }
    }

    pub fn method(&self, receiver: &str, name: &str) -> Option<Location> {
        self.methods.get(receiver)?.iter().rfind(|method| method.0 == name).map(|method| method.1)
    }

    /// What its files import, in order.
    pub fn import_paths(&self) -> Vec<String> {
        let imports = self.files.iter().flat_map(|file| &file.imports);
        let mut paths: Vec<&str> = imports.map(|import| import.path).collect();
        paths.sort_unstable();
        paths.dedup();
        paths.into_iter().map(String::from).collect()
    }

    /// The declaration in which `position` lies.
    pub fn around(&mut self, position: u32) -> Option<Location> {
        let next = self.locations.partition_point(|location| location.span.end <= position);
        let found = self.locations.get(next).filter(|location| location.span.start <= position);
        if found.is_some() || self.unread.is_empty() {
            return found.copied();
        }
        self.complete();
        self.around(position)
    }

    pub fn add_file(&mut self, name: &str, text: &'static str, sources: &mut SourceMap) -> usize {
        self.files.push(IndexedFile { span: sources.add(name, text), imports: Vec::new() });
        self.files.len() - 1
    }

    fn read(&mut self, file: usize, text: &'static str) {
        let base = self.files[file].span.start;
        let mut starts = declaration_starts(text).peekable();
        while let Some(start) = starts.next() {
            let end = starts.peek().copied().unwrap_or(text.len());
            let span = Span::new(base + start as u32, base + end as u32);
            self.locations.push(Location { file, span });
            self.declare(&text[start..end], Location { file, span });
        }
    }

    fn declare(&mut self, declaration: &'static str, location: Location) {
        match declaration.split_once(' ') {
            Some(("func", rest)) => self.declare_function(rest, location),
            Some(("import", rest)) => {
                self.files[location.file].imports.extend(specs(rest).filter_map(import))
            }
            Some((keyword, rest)) => {
                if keyword == "var" {
                    self.variables.push(location);
                }
                let names = specs(rest).flat_map(leading_names).filter(|&name| name != "_");
                self.names.extend(names.map(|name| (name, location)));
            }
            None => {}
        }
    }

    fn declare_function(&mut self, header: &'static str, location: Location) {
        if let Some((receiver, rest)) =
            header.strip_prefix('(').and_then(|method| method.split_once(") "))
        {
            let without_params = receiver.split('[').next().unwrap_or(receiver);
            let type_name = without_params.rsplit([' ', '*']).next().unwrap_or(without_params);
            self.methods.entry(type_name).or_default().push((leading_name(rest), location));
            return;
        }
        match leading_name(header) {
            "init" => self.inits.push(location),
            name => {
                self.names.insert(name, location);
            }
        }
    }
}

fn declaration_starts(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    // A package's comment is often a block, with examples.
    let clause = memchr::memmem::find(bytes, b"\npackage ").unwrap_or(0);
    let newlines = memchr::memchr_iter(b'\n', &bytes[clause..]);
    newlines.map(move |newline| clause + newline + 1).filter(move |&start| {
        matches!(
            bytes[start..],
            [b'f', b'u', b'n', b'c', b' ', ..]
                | [b't', b'y', b'p', b'e', b' ', ..]
                | [b'v', b'a', b'r', b' ', ..]
                | [b'c', b'o', b'n', b's', b't', b' ', ..]
                | [b'i', b'm', b'p', b'o', b'r', b't', b' ', ..]
        )
    })
}

/// The first line of each spec in what follows a declaration's keyword.
fn specs(text: &str) -> impl Iterator<Item = &str> {
    let group = text.strip_prefix('(');
    let lines =
        group.into_iter().flat_map(|group| group.lines().take_while(|line| !line.starts_with(')')));
    let grouped = lines
        .filter_map(|line| line.strip_prefix('\t'))
        .filter(|spec| !spec.starts_with(['\t', '/']));
    grouped.chain(text.lines().next().filter(|_| group.is_none()))
}

fn import(spec: &'static str) -> Option<IndexedImport> {
    let (name, rest) = spec.split_once('"')?;
    let (path, _) = rest.split_once('"')?;
    Some(IndexedImport {
        name: if name.is_empty() { package_name(path) } else { name.trim_end() },
        path,
    })
}

/// The name of the standard package at `path`: `rand` for both `math/rand` and `math/rand/v2`.
pub fn package_name(path: &str) -> &str {
    let path = path.strip_suffix("/v2").unwrap_or(path);
    path.rsplit('/').next().unwrap_or(path)
}

fn leading_name(text: &str) -> &str {
    let is_in_name = |&byte: &u8| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii();
    &text[..text.bytes().take_while(is_in_name).count()]
}

/// The `a` and `b` of `a, b = 1, 2`.
fn leading_names(spec: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(spec), |rest| rest[leading_name(rest).len()..].strip_prefix(", "))
        .map(leading_name)
        .take_while(|name| !name.is_empty())
}

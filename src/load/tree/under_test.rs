//! A package of Go's tree that is being tested. It is parsed whole, with its tests.

use std::path::Path;

use super::{import_target, stand_in};
use crate::load::files::Reader;
use crate::syntax::Symbol;
use crate::syntax::ast::{Decl, ExprKind, File, Item};

/// The path that imports a directory of module `std`, given the one that its go.mod implies.
pub fn standard_path(in_module: &str) -> Option<&str> {
    in_module.strip_prefix("std/")
}

impl Reader<'_> {
    /// Makes of `files`, which are the package at `path`, what an import of that would get.
    pub fn adapt_to_gol(&mut self, path: &str, files: &mut Vec<File>) {
        for import in files.iter_mut().flat_map(|file| &mut file.imports) {
            import.path = import_target(&import.path);
        }

        let Some((name, text)) = stand_in(path).map(|stand_in| stand_in.file) else { return };
        let Some(stand_in) = self.lone_file(name.to_owned(), Path::new("."), Ok(text.into()))
        else {
            return;
        };
        let replaced: Vec<Symbol> = stand_in.items.iter().filter_map(declared_name).collect();
        let methods: Vec<_> = stand_in.items.iter().filter_map(method_name).collect();
        for file in files.iter_mut() {
            file.items.retain(|item| owner(item).is_none_or(|name| !replaced.contains(&name)));
            file.items.retain(|item| method_name(item).is_none_or(|name| !methods.contains(&name)));
        }
        files.push(stand_in);
    }
}

/// The name of a function, or of a type that is declared alone.
fn declared_name(item: &Item) -> Option<Symbol> {
    match item {
        // A package can have any number of these.
        Item::Func(function) if function.name.name == "init" => None,
        Item::Func(function) if function.receiver.is_none() => Some(function.name.name),
        Item::Decl(Decl::Type(specs)) if specs.len() == 1 => Some(specs[0].name.name),
        _ => None,
    }
}

/// The names of a method's type and of the method.
fn method_name(item: &Item) -> Option<(Symbol, Symbol)> {
    match item {
        Item::Func(function) if function.receiver.is_some() => {
            Some((owner(item)?, function.name.name))
        }
        _ => None,
    }
}

/// The name with which the item is replaced: its own, or for a method that of its type.
fn owner(item: &Item) -> Option<Symbol> {
    let Item::Func(function) = item else { return declared_name(item) };
    let Some(receiver) = &function.receiver else { return declared_name(item) };
    let base = match &receiver.ty.kind {
        ExprKind::Star(base) => base,
        _ => &receiver.ty,
    };
    Some(base.as_ident()?.name)
}

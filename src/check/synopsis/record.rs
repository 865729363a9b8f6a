//! Writes the synopsis of a package that is checked whole.

use std::mem;

use super::{Declares, Findings, Offset, StoredFile, StoredLink};
use crate::cache::{Kind, Shelf};
use crate::check::decl::{ReceiverSyntax, StandardStart};
use crate::check::{Checker, Declared, MAX_INLINE_VARIABLE, ObjectId, ObjectKind};
use crate::load;
use crate::load::library::package_name;
use crate::load::synopsis::{Filing, Synopsis};
use crate::source::Span;
use crate::syntax::ast::{Decl, File, Import, Item};
use crate::syntax::directives;
use crate::types::PackageId;

/// A synopsis that waits until the whole program has passed.
pub(crate) struct Draft {
    package: PackageId,
    filing: Filing,
    source: Shelf,
    files: Vec<u8>,
    findings: Findings,
    /// Its objects are those from the first up to the second.
    objects: [usize; 2],
}

impl Checker {
    /// Checks the package whole. It has no draft if only that can tell what it means.
    pub(crate) fn check_and_draft(
        &mut self,
        source: load::Package,
        filing: Filing,
    ) -> (PackageId, Option<Draft>) {
        let files = self.store_files(&source.files);
        let first_object = self.objects.len();

        // The program's own facts are set aside, to see what this package adds.
        let may_cast = mem::take(&mut self.may_cast);
        let boxes_as_go = mem::take(&mut self.layouts.boxes_as_go);
        let changed = mem::take(&mut self.changed_globals);
        let (package, _) = self.check_package(source);
        let errors = self.changed_globals.iter().filter_map(|&id| self.built_in_error(id));
        let findings = Findings {
            may_cast: self.may_cast,
            boxes_as_go: self.layouts.boxes_as_go,
            changed_errors: errors.map(|(path, name)| (path.into(), name.into())).collect(),
            links: self.store_links(package),
            ..Findings::default()
        };
        self.may_cast |= may_cast;
        self.layouts.boxes_as_go |= boxes_as_go;
        let own = mem::replace(&mut self.changed_globals, changed);
        self.changed_globals.extend(own);

        let objects = [first_object, self.objects.len()];
        let source = self.package(package).source;
        let draft = files.map(|files| Draft { package, filing, source, files, findings, objects });
        (package, draft)
    }

    /// Follows a check of the whole program that has found no error.
    pub(crate) fn keep_synopsis(&mut self, mut draft: Draft) {
        if self.fingerprints.has_tied_methods || self.shares_layouts(draft.package) {
            return;
        }
        let variables_size = self.complete_findings(&mut draft);
        let imports = self.package(draft.package).imports.iter();
        let synopsis = Synopsis {
            source: draft.source,
            imports: imports.map(|&import| self.package(import).path.as_str()).collect(),
            checked_with: draft.filing.checked_with,
            variables_size,
            findings: &postcard::to_stdvec(&draft.findings).expect("its lists have lengths"),
            files: &draft.files,
        };
        if let Some(store) = &self.store {
            store.put(draft.filing.shelf, Kind::Synopsis, b"", &synopsis);
            store.insist_on_saving();
        }
    }

    /// Returns the size of the variables that are not large.
    fn complete_findings(&mut self, Draft { package, findings, objects, .. }: &mut Draft) -> u64 {
        let mut variables_size = 0;
        for id in (objects[0] as u32..objects[1] as u32).map(ObjectId) {
            if self.object(id).package != Some(*package) {
                continue;
            }
            if matches!(self.object(id).kind, ObjectKind::Global(_)) {
                match self.size_of(self.object(id).ty) {
                    size if size <= MAX_INLINE_VARIABLE => {
                        variables_size += size.next_multiple_of(8)
                    }
                    _ => findings.large_variables.push(self.offset_in_file(self.object(id).span)),
                }
            } else if self.declared_type(id).is_some_and(|ty| self.named_decl(ty).local_number > 0)
            {
                findings.local_types.push(self.offset_in_file(self.object(id).span));
            }
        }

        let offset = |object| self.offset_in_file(self.object(object).span);
        let init = |&init| (offset(init).0, offset(init).1, Declared::Function);
        let checked = self.package(*package);
        findings.name = checked.name.to_string();
        findings.initializers =
            checked.initializers.iter().map(|initializer| offset(initializer.targets[0])).collect();
        findings.start = StandardStart {
            steps: checked.inits.iter().map(init).collect(),
            has_work: self.has_work(*package),
        };
        variables_size
    }

    fn store_links(&self, package: PackageId) -> Vec<StoredLink> {
        let own = self.links.pending.iter().filter(|link| link.package == package);
        own.map(|link| StoredLink {
            local: link.local.to_string(),
            target: link.target.clone(),
            start: self.offset_in_file(link.span),
            length: link.span.end - link.span.start,
            is_assembly: link.is_assembly,
        })
        .collect()
    }

    fn offset_in_file(&self, span: Span) -> Offset {
        let position = self.position_of(span.start).expect("it is in a package's file");
        (position.file, position.offset)
    }

    fn store_files(&self, files: &[File]) -> Option<Vec<u8>> {
        let types = files.iter().flat_map(|file| &file.items).flat_map(|item| match item {
            Item::Decl(Decl::Type(specs)) => &specs[..],
            _ => &[],
        });
        let aliases: Vec<&str> =
            types.filter(|spec| spec.is_alias).map(|spec| spec.name.name.as_str()).collect();

        let files = files.iter().map(|file| self.store_file(file, &aliases));
        postcard::to_stdvec(&files.collect::<Option<Vec<_>>>()?).ok()
    }

    /// Nothing if a declaration means more than its own text says: it is under a `//line` or a
    /// `//go:embed`, or is a method of one of the `aliases`.
    fn store_file<'a>(&'a self, file: &'a File, aliases: &[&str]) -> Option<StoredFile<'a>> {
        let end = Span::new(file.span.end, file.span.end);
        if !file.embedded.is_empty() || self.sources.claimed_position(end).is_some() {
            return None;
        }

        let mut declarations = Vec::new();
        for (item, span) in file.items.iter().zip(&file.item_spans) {
            let declares = declares(item)?;
            if matches!(declares, Declares::Method { receiver, .. } if aliases.contains(&receiver))
            {
                return None;
            }
            let directive = directives::above(&file.directives, span.start).next();
            let start = directive.map_or(span.start, |directive| directive.span.start);
            declarations.push((start - file.span.start, span.end - file.span.start, declares));
        }

        let source = self.sources.file(file.span)?;
        let import = |import: &'a Import| (self.name_of_import(import), import.path.as_str());
        Some(StoredFile {
            name: &source.name,
            path: source.path.as_deref(),
            text: &source.text,
            version: file.version.0,
            imports: file.imports.iter().map(import).collect(),
            declarations,
        })
    }

    fn name_of_import<'a>(&self, import: &'a Import) -> &'a str {
        let declared = self.package_at(&import.path).map(|package| self.package(package).name);
        let name = import.name.map(|ident| ident.name).or(declared);
        name.map_or_else(|| package_name(&import.path), |name| name.as_str())
    }
}

/// Nothing for what is an error.
fn declares(item: &Item) -> Option<Declares<'static>> {
    let names: Vec<_> = match item {
        Item::Decl(decl) => decl.names(),
        Item::Func(func) => match (&func.receiver, func.name.name.as_str()) {
            (_, "_") => Vec::new(),
            (Some(receiver), name) => {
                let receiver = ReceiverSyntax::new(&receiver.ty).base.as_ident()?.name.as_str();
                return Some(Declares::Method { receiver, name });
            }
            (None, "init") => return Some(Declares::Init),
            (None, _) => vec![func.name.name],
        },
        Item::Stmt(_) => return None,
    };
    let named = names.into_iter().filter(|name| !name.is_blank());
    Some(Declares::Names(named.map(|name| name.as_str()).collect()))
}

//! The open documents, and checking one of them with the rest of its package.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use gen_lsp_types::{Location, Uri};
use rustc_hash::FxHashMap;
use tempfile::TempDir;

use super::Failure;
use super::document::{Document, Lines, uri_of};
use crate::check::Checker;
use crate::diagnostics::Diagnostic;
use crate::load::tree::GoTree;
use crate::load::{Context, Input, Unit};
use crate::source::{SourceFile, SourceMap, Span};
use crate::syntax::NodeIds;
use crate::syntax::mend::mend;

pub struct Workspace {
    context: Context,
    documents: FxHashMap<Uri, Rc<Document>>,
    /// The files of built-in packages that the editor has been sent to. They exist nowhere else.
    copies: Option<TempDir>,
}

/// A document and its package, checked as far as they could be loaded.
pub struct Analysis {
    pub checker: Checker,
    /// Those of reading, parsing and finding imports.
    pub load_errors: Vec<Diagnostic>,
    pub check_errors: Vec<Diagnostic>,
}

impl Workspace {
    pub fn new(mut context: Context) -> Workspace {
        context.environment.is_offline = true;
        Workspace { context, documents: FxHashMap::default(), copies: None }
    }

    /// Adds or replaces it.
    pub fn open(&mut self, document: Document) {
        // Other files see it mended, so that a half-typed line here leaves them their answers.
        if let Some(path) = &document.path {
            let mended = mend(&document.text, 0).text;
            self.context.environment.unsaved.insert(path.clone(), mended.into());
        }
        self.documents.insert(document.uri.clone(), Rc::new(document));
    }

    pub fn close(&mut self, uri: &Uri) {
        if let Some(path) = self.documents.remove(uri).and_then(|closed| closed.path.clone()) {
            self.context.environment.unsaved.remove(&path);
        }
    }

    pub fn open_uris(&self) -> Vec<Uri> {
        self.documents.keys().cloned().collect()
    }

    pub fn document(&self, uri: &Uri) -> Result<Rc<Document>, Failure> {
        Ok(self.documents.get(uri).ok_or_else(|| format!("{uri} is not open"))?.clone())
    }

    /// Whether it is part of the standard library, which the rules for a program do not fit.
    pub fn is_standard(&self, document: &Document) -> bool {
        let is_below =
            |dir: &Path| document.path.as_ref().is_some_and(|path| path.starts_with(dir));
        self.copies.as_ref().is_some_and(|copies| is_below(copies.path()))
            || matches!(&self.context.go_tree, GoTree::Found(dir) if is_below(dir))
    }

    /// Checks `text` in the place of the document's own. The checker notes the name at `watched`.
    pub fn check(&mut self, document: &Document, text: &str, watched: Option<usize>) -> Analysis {
        let mut context = self.context.clone();
        let unit = match &document.path {
            Some(path) => {
                context.environment.unsaved.insert(path.clone(), text.into());
                Unit::around(path, &context.environment)
            }
            None => Unit::Program(Input::Text { name: document.name(), text: text.into() }),
        };

        let mut checker = Checker::new(SourceMap::new(), NodeIds::default());
        checker.go_tree = context.go_tree.clone();
        let (packages, load_errors) =
            unit.load(&context, &mut checker.sources, &mut checker.node_ids);
        if let Some((file, offset)) = checker.sources.named(&document.name()).zip(watched) {
            checker.watch(file.span.start + offset as u32);
        }

        let check_errors = checker.check_for_editor(packages);
        self.context.go_tree = checker.go_tree.clone();
        Analysis { checker, load_errors, check_errors }
    }

    /// None for what is predeclared.
    pub fn locate(&mut self, checker: &Checker, span: Span) -> io::Result<Option<Location>> {
        let Some(file) = checker.sources.file(span) else { return Ok(None) };
        let uri = match self.documents.values().find(|open| open.name() == file.name) {
            Some(open) => open.uri.clone(),
            None if Path::new(&file.name).is_absolute() => uri_of(Path::new(&file.name)),
            None => match file.path.as_deref() {
                Some(path) => uri_of(Path::new(path)),
                None => uri_of(&self.copy_of(file)?),
            },
        };
        Ok(Some(Location { uri, range: Lines::new(&file.text).range(file.range(span)) }))
    }

    fn copy_of(&mut self, file: &SourceFile) -> io::Result<PathBuf> {
        let copies = match &mut self.copies {
            Some(copies) => copies,
            none => none.insert(TempDir::with_prefix("gol-library-")?),
        };
        let path = copies.path().join(&file.name);
        if !path.exists() {
            fs::create_dir_all(path.parent().unwrap_or(copies.path()))?;
            fs::write(&path, &*file.text)?;
            fs::set_permissions(&path, Permissions::from_mode(0o444))?;
        }
        Ok(path)
    }
}

//! Making an object for each package-level name, before anything is known of its type.

use std::sync::Arc;

use super::{ConstSource, Declaration, Source};
use crate::check::object::Progress;
use crate::check::{Checker, Func, Initializer, ObjectId, ObjectKind};
use crate::syntax::ast::{Decl, FuncDecl, Item, ValueSpec};
use crate::types::TypeId;

impl Checker {
    /// Declares the item's names in the package block, and appends its objects to `objects`.
    pub(crate) fn collect(&mut self, item: &Item, objects: &mut Vec<ObjectId>) {
        match item {
            Item::Decl(Decl::Const(specs)) => {
                for source in const_sources(specs) {
                    let name = source.spec.names[source.index];
                    let object = self.define(name, TypeId::INVALID, ObjectKind::Const(None));
                    objects.push(self.collect_name(object, Source::Const(source)));
                }
            }
            Item::Decl(Decl::Var(specs)) => {
                for spec in specs {
                    self.collect_variables(spec, objects);
                }
            }
            Item::Decl(Decl::Type(specs)) => {
                for spec in specs {
                    let object = self.define_type(spec);
                    objects.push(self.collect_name(object, Source::Type(spec.clone())));
                }
            }
            Item::Func(decl) => {
                let object = self.define_func(decl.clone());
                match decl.receiver {
                    Some(_) => {}
                    None if decl.name.name == "init" => {
                        self.package_mut(self.file().package).inits.push(object)
                    }
                    None => self.declare(object),
                }
                objects.push(object);
            }
            Item::Stmt(stmt) => self.error(stmt.span, "statement outside a function body"),
        }
    }

    pub(super) fn define_func(&mut self, decl: Arc<FuncDecl>) -> ObjectId {
        let name = decl.name;
        let func = Func {
            decl,
            receiver: None,
            type_params: Arc::default(),
            variables: Default::default(),
        };
        let object = self.define(name, TypeId::INVALID, ObjectKind::Func(Box::new(func)));
        self.postpone(object, Source::Func);
        object
    }

    fn collect_variables(&mut self, spec: &Arc<ValueSpec>, objects: &mut Vec<ObjectId>) {
        let first = objects.len();
        for &name in &spec.names {
            let object = self.define(name, TypeId::INVALID, ObjectKind::Global(None));
            objects.push(self.collect_name(object, Source::Var(spec.clone())));
        }
        if spec.values.is_empty() {
            return;
        }

        let targets_per_value =
            if spec.values.len() == spec.names.len() { 1 } else { spec.names.len() };
        for (index, targets) in objects[first..].chunks(targets_per_value).enumerate() {
            let initializer =
                Arc::new(Initializer { targets: targets.to_vec(), spec: spec.clone(), index });
            for &target in targets {
                self.object_mut(target).kind = ObjectKind::Global(Some(initializer.clone()));
            }
        }
    }

    /// Declares what is not a function.
    fn collect_name(&mut self, object: ObjectId, source: Source) -> ObjectId {
        self.postpone(object, source);
        let name = self.object(object).name;
        let span = self.object(object).span;
        if name == "init" || name == "main" && self.package(self.file().package).name == "main" {
            self.error(span, format!("cannot declare {name}: it must be a function"));
        } else {
            self.declare(object);
        }
        object
    }

    fn postpone(&mut self, object: ObjectId, source: Source) {
        // A defined type is its name, so it has its type already.
        if self.object(object).ty == TypeId::INVALID {
            self.object_mut(object).progress = Progress::Pending;
        }
        let declaration = Declaration {
            file: self.context.file,
            source,
            is_complete: false,
            references: Default::default(),
        };
        self.declarations.insert(object, declaration);
    }
}

/// Each constant of a declaration, in order.
pub(crate) fn const_sources(specs: &[Arc<ValueSpec>]) -> Vec<ConstSource> {
    let mut sources = Vec::new();
    let mut last_written = None;
    for (iota, spec) in specs.iter().enumerate() {
        if spec.ty.is_some() || !spec.values.is_empty() {
            last_written = Some(spec);
        }
        let repeated = last_written.unwrap_or(spec);
        let source =
            |index| ConstSource { spec: spec.clone(), repeated: repeated.clone(), iota, index };
        sources.extend((0..spec.names.len()).map(source));
    }
    sources
}

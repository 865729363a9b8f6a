//! What names stand for.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Constant;
use crate::cache::Shelf;
use crate::source::Span;
use crate::syntax::{Symbol, ast};
use crate::types::{PackageId, TypeId};

/// Ids grow in the order of declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(pub(super) u32);

impl ObjectId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug)]
pub struct Object {
    pub name: Symbol,
    /// Of the name in its declaration.
    pub span: Span,
    /// Absent for what is predeclared.
    pub package: Option<PackageId>,
    /// For a function or method, its signature without the receiver.
    pub ty: TypeId,
    pub kind: ObjectKind,
    pub(super) is_used: bool,
    pub(super) progress: Progress,
}

impl Object {
    pub fn as_func(&self) -> Option<&Func> {
        match &self.kind {
            ObjectKind::Func(func) => Some(func),
            _ => None,
        }
    }

    pub(super) fn is_variable(&self) -> bool {
        matches!(self.kind, ObjectKind::Local(_) | ObjectKind::Global(_))
    }

    /// The type parameters that a use of the name must supply.
    pub(super) fn type_params(&self) -> Arc<[TypeId]> {
        match &self.kind {
            ObjectKind::TypeName(params) => params.clone(),
            ObjectKind::Func(func) => func.type_params.clone(),
            _ => Arc::default(),
        }
    }
}

/// How far something that is worked out on demand has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    Pending,
    Resolving,
    Done,
}

#[derive(Clone, Debug)]
pub enum ObjectKind {
    /// Has no value if its declaration has an error.
    Const(Option<Constant>),
    /// A variable of a function: a parameter, a result or one declared in the body.
    Local(Local),
    /// A package-level variable. One that a script's statement declares has no initialiser: the
    /// statement assigns to it.
    Global(Option<Arc<Initializer>>),
    /// A defined type, an alias or a type parameter, with the parameters that it must be given.
    TypeName(Arc<[TypeId]>),
    Func(Box<Func>),
    Builtin(Builtin),
    /// Names no package if the import failed.
    PackageName(Option<PackageId>),
    Nil,
    Iota,
    Label,
}

/// How a local variable is used. Complete once the function that declares it has been checked.
#[derive(Clone, Copy, Debug, Default)]
pub struct Local {
    /// By `&`, a method with a pointer receiver or a slice expression, on it or on a part of it.
    pub address_taken: bool,
    /// Where in the source a function literal, or the body of a range over a function, first names it.
    pub(super) captured_at: Option<u32>,
    /// Past this place in the source, nothing can assign to it or to a part of it any more.
    pub(super) assigned_until: u32,
    /// How many places do so, as far as a byte can count.
    pub(super) assignments: u8,
    /// How many function bodies enclose the declaration.
    pub(super) depth: u32,
}

impl Local {
    pub fn is_captured(self) -> bool {
        self.captured_at.is_some()
    }

    /// Whether just one place in the source can change it after its declaration.
    pub fn has_one_assignment(self) -> bool {
        self.assignments == 1 && !self.address_taken
    }

    /// If not, a closure can have a copy.
    pub fn changes_after_capture(self) -> bool {
        self.captured_at.is_some_and(|position| position < self.assigned_until)
    }
}

/// One value of a package-level `var` declaration, and the variables that it initialises.
#[derive(Debug)]
pub struct Initializer {
    /// Several if the value is a call with several results, or a comma-ok expression. May be blank.
    pub targets: Vec<ObjectId>,
    pub(super) spec: Arc<ast::ValueSpec>,
    pub(super) index: usize,
}

impl Initializer {
    pub fn value(&self) -> &ast::Expr {
        &self.spec.values[self.index]
    }
}

/// A declared function or method.
#[derive(Clone, Debug)]
pub struct Func {
    /// Only in the library can it lack a body.
    pub decl: Arc<ast::FuncDecl>,
    /// `T` or `*T`.
    pub receiver: Option<TypeId>,
    /// A method's are those that its receiver declares, in the order of the type's arguments, and
    /// then its own.
    pub type_params: Arc<[TypeId]>,
    /// Filled in when the body is checked.
    pub variables: FuncVariables,
}

/// One variable for each that the signature has, whether named or not.
#[derive(Clone, Debug, Default)]
pub struct FuncVariables {
    pub receiver: Option<ObjectId>,
    pub params: Vec<ObjectId>,
    pub results: Vec<ObjectId>,
}

macro_rules! builtins {
    ($($variant:ident $name:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Builtin {
            $($variant,)*
        }

        impl Builtin {
            pub const ALL: &[Builtin] = &[$(Builtin::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Builtin::$variant => $name,)* }
            }
        }
    };
}

builtins! {
    Append "append" Cap "cap" Clear "clear" Close "close" Complex "complex" Copy "copy" Delete "delete"
    Imag "imag" Len "len" Make "make" Max "max" Min "min" New "new" Panic "panic" Print "print"
    Println "println" Real "real" Recover "recover"

    Add "unsafe.Add" Alignof "unsafe.Alignof" Offsetof "unsafe.Offsetof" Sizeof "unsafe.Sizeof"
    Slice "unsafe.Slice" SliceData "unsafe.SliceData" String "unsafe.String"
    StringData "unsafe.StringData"
}

impl Builtin {
    /// Whether it is a member of package `unsafe`, and not predeclared.
    pub fn is_unsafe(self) -> bool {
        self.name().starts_with("unsafe.")
    }
}

#[derive(Debug)]
pub struct Package {
    pub name: Symbol,
    pub path: String,
    pub origin: crate::load::Origin,
    /// In the order in which they run. See [`Checker::standard_start`](super::Checker::standard_start) for a
    /// standard package's.
    pub initializers: Vec<Arc<Initializer>>,
    /// The `init` functions, in order.
    pub inits: Vec<ObjectId>,
    pub(super) files: Vec<Span>,
    /// See [`load::Package::source`](crate::load::Package::source). It is known only if there is a cache.
    pub(super) source: Shelf,
    pub(super) imports: Vec<PackageId>,
    pub(super) scope: FxHashMap<Symbol, ObjectId>,
    /// Present if it is lazily checked.
    pub(super) library: Option<super::library::LibraryPackage>,
}

/// What to run: each package's initialisers and `init` functions, then `script` or else `main`.
#[derive(Clone, Debug)]
pub struct Program {
    /// The packages that have to be initialised, in order; the root is last.
    pub packages: Vec<PackageId>,
    /// A function whose body is a script's top-level statements. It calls `main` itself.
    pub script: Option<ObjectId>,
    /// The root package's `main` function.
    pub main: Option<ObjectId>,
}

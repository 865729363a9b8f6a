//! What the checker learns about each node of the syntax tree.
//!
//! Types are recorded as they are in the generic source; a caller substitutes for an instance.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Builtin, Constant, FuncVariables, ObjectId};
use crate::syntax::NodeId;
use crate::syntax::ast::{Expr, ExprKind};
use crate::types::{MemberName, TypeId};

#[derive(Default)]
pub struct Info {
    nodes: Vec<Node>,
    /// Indexed by [`Node::constant`].
    constants: Vec<Option<Constant>>,
    pub(super) selections: FxHashMap<NodeId, Selection>,
    pub(super) type_args: FxHashMap<NodeId, Arc<[TypeId]>>,
    pub(super) closures: FxHashMap<NodeId, Closure>,
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub ty: TypeId,
    pub mode: Mode,
    pub object: Option<ObjectId>,
    pub defines: bool,
    /// Beyond the end of the list if the node has never had one.
    constant: u32,
}

const UNCHECKED: Node = Node {
    ty: TypeId::INVALID,
    mode: Mode::Invalid,
    object: None,
    defines: false,
    constant: u32::MAX,
};

/// What kind of thing an expression is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Has an error, or is no expression: a package name, a field's name as a key, `_` as a target.
    Invalid,
    /// A call without results.
    NoValue,
    Builtin(Builtin),
    Type,
    /// Has a [`Info::constant`], and its operands need no evaluation.
    Constant,
    /// `nil`: the zero value of the recorded type.
    Nil,
    /// An addressable value.
    Variable,
    /// An element of a map: assignable, but not addressable.
    MapIndex,
    /// A map index, receive or type assertion (or one in parentheses) that also yields its boolean.
    /// The recorded type is that of the first value.
    CommaOk,
    Value,
}

/// A selector expression that is not a qualified identifier.
#[derive(Clone, Debug)]
pub struct Selection {
    /// `T.m` rather than `x.m` or `x.f`.
    pub is_method_expr: bool,
    pub member: Member,
}

/// A field or method of a type.
#[derive(Clone, Debug)]
pub struct Member {
    pub name: MemberName,
    /// The indices of the embedded fields that lead to the type that declares the member. Any of the
    /// values on the way, the first included, may be a pointer to follow.
    pub path: SmallVec<[u32; 4]>,
    /// Whether a pointer is among those values.
    pub indirect: bool,
    /// A method's has no receiver.
    pub ty: TypeId,
    pub kind: MemberKind,
    /// It is a method with type parameters of its own, which no interface can have.
    pub is_generic: bool,
}

#[derive(Clone, Debug)]
pub enum MemberKind {
    /// The index among its struct's fields.
    Field(u32),
    /// A declared method, and the arguments for its `type_params`. Only a [`Selection`] has those for
    /// a generic method's own.
    Method { func: ObjectId, type_args: Arc<[TypeId]>, has_pointer_receiver: bool },
    /// The index among the methods of an interface. If the operand's type is a type parameter, look
    /// the name up again after substitution.
    InterfaceMethod(u32),
}

/// A function literal, or the body of a range over a function.
#[derive(Clone, Debug, Default)]
pub struct Closure {
    /// Empty for a range body, whose iteration variables are its own locals if `:=` declares them.
    pub variables: FuncVariables,
    /// The locals of enclosing functions that it uses, or that closures within it do. A range body
    /// that has a `return` captures the results of the function that it returns from.
    pub captures: Vec<ObjectId>,
    /// The `f` of `f = func() { ... }`.
    pub assigned_to: Option<ObjectId>,
}

impl Info {
    /// The type of a value or the type that a type expression denotes. An untyped value has the type
    /// that it is converted to, or its default type if that is an interface; only operands of a constant
    /// expression stay untyped. A generic function has its instantiated signature. A call with no or
    /// several results has a tuple.
    pub fn type_of(&self, expr: NodeId) -> TypeId {
        self.node(expr).ty
    }

    pub fn mode(&self, expr: NodeId) -> Mode {
        self.node(expr).mode
    }

    /// If the expression's type is a type parameter, the value is still to be converted to its argument.
    pub fn constant(&self, expr: NodeId) -> Option<&Constant> {
        let node = self.node(expr);
        self.constants.get(node.constant as usize).filter(|_| node.mode == Mode::Constant)?.as_ref()
    }

    /// What an identifier declares or uses. A qualified identifier gives it by the selector expression's
    /// id and by its name's. A type switch's clause gives its variable. A declared `_` has an object too;
    /// an assigned `_`, and a field's name, have none.
    pub fn object(&self, node: NodeId) -> Option<ObjectId> {
        self.node(node).object
    }

    /// Whether an identifier declares its object, which one on the left of `:=` may not.
    pub fn defines(&self, ident: NodeId) -> bool {
        self.node(ident).defines
    }

    pub fn selection(&self, selector: NodeId) -> Option<&Selection> {
        self.selections.get(&selector)
    }

    /// The written and inferred type arguments of a generic function, by the id of the identifier or
    /// qualified identifier that names it (the `f` of `f[int]`).
    pub fn type_args(&self, name: NodeId) -> Option<&Arc<[TypeId]>> {
        self.type_args.get(&name)
    }

    /// The `f` of `f[T]`, if the brackets hold type arguments of a function or method; else `expr`.
    pub fn without_type_args<'a>(&self, expr: &'a Expr) -> &'a Expr {
        match &expr.kind {
            ExprKind::Index { base, .. } if self.type_args.contains_key(&base.id) => base,
            _ => expr,
        }
    }

    /// By the id of a function literal's expression, or of a range statement over a function.
    pub fn closure(&self, node: NodeId) -> Option<&Closure> {
        self.closures.get(&node)
    }

    pub(super) fn set_constant(&mut self, expr: NodeId, value: Constant) {
        let slot = self.node(expr).constant as usize;
        if let Some(earlier) = self.constants.get_mut(slot) {
            *earlier = Some(value);
        } else {
            self.node_mut(expr).constant = self.constants.len() as u32;
            self.constants.push(Some(value));
        }
    }

    pub(super) fn take_constant(&mut self, expr: NodeId) -> Option<Constant> {
        let slot = self.node(expr).constant as usize;
        self.constants.get_mut(slot)?.take()
    }

    fn node(&self, id: NodeId) -> &Node {
        self.nodes.get(id.index()).unwrap_or(&UNCHECKED)
    }

    pub(super) fn node_mut(&mut self, id: NodeId) -> &mut Node {
        if id.index() >= self.nodes.len() {
            self.nodes.resize((id.index() + 1).next_multiple_of(64), UNCHECKED);
        }
        &mut self.nodes[id.index()]
    }
}

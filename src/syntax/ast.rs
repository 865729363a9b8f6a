//! The syntax tree. Types are expressions, since only the checker can tell `a[b]` or `(*a)(b)` apart.

use std::fmt;
use std::sync::Arc;

use super::directives::{Directive, FuncDirectives};
pub use super::symbol::Symbol;
use crate::source::Span;

/// Numbers an expression, identifier, statement or case clause, for side tables. Ids are dense, and
/// unique among all that was parsed with one [`NodeIds`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The source of a compilation's [`NodeId`]s.
#[derive(Debug, Default)]
pub struct NodeIds(u32);

impl NodeIds {
    pub fn fresh(&mut self) -> NodeId {
        self.0 += 1;
        NodeId(self.0 - 1)
    }

    /// How many ids have been given out.
    pub fn count(&self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Ident {
    pub id: NodeId,
    pub span: Span,
    pub name: Symbol,
}

#[derive(Debug)]
pub struct File {
    pub span: Span,
    /// A script has no package clause.
    pub package: Option<Ident>,
    pub imports: Vec<Import>,
    pub items: Vec<Item>,
    /// Where each item that was parsed is.
    pub item_spans: Vec<Span>,
    pub version: GoVersion,
    /// In source order.
    pub directives: Vec<Directive>,
    /// Whether it has functions without bodies, and its directory has assembly that may define them.
    pub relies_on_assembly: bool,
    /// What its `//go:embed` lines have read.
    pub embedded: Vec<Arc<[u8]>>,
}

/// The language version `1.N` that a file is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GoVersion(pub u32);

impl GoVersion {
    /// The latest language that gol reads, and that of a file which states none.
    pub const LATEST: GoVersion = GoVersion(27);
    /// The release whose library gol has, and so whose build tags and `GODEBUG` settings.
    pub const LIBRARY: GoVersion = GoVersion(26);

    /// Whether all iterations of a loop share its variables.
    pub fn shares_loop_variables(self) -> bool {
        self < GoVersion(22)
    }
}

impl std::fmt::Display for GoVersion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

#[derive(Clone, Debug)]
pub struct Import {
    /// The name before the path, which may be `_` or `.`.
    pub name: Option<Ident>,
    pub path: String,
    pub path_span: Span,
}

impl Import {
    /// Whether a path may have this character.
    pub fn allows(character: char) -> bool {
        const FORBIDDEN: &str = "!\"#$%&'()*,:;<=>?[\\]^`{|}\u{fffd}";
        !(character.is_control() || character.is_whitespace() || FORBIDDEN.contains(character))
    }
}

/// What stands at the top level of a file.
#[derive(Debug)]
pub enum Item {
    Decl(Decl),
    Func(Arc<FuncDecl>),
    /// Only in a script, and never a [`StmtKind::Decl`].
    Stmt(Stmt),
}

/// A declaration, grouped in parentheses or not.
#[derive(Clone, Debug)]
pub enum Decl {
    /// A spec's index is its `iota`. One without values repeats the last that has them.
    Const(Vec<Arc<ValueSpec>>),
    Var(Vec<Arc<ValueSpec>>),
    Type(Vec<Arc<TypeSpec>>),
}

impl Decl {
    pub fn names(&self) -> Vec<Symbol> {
        match self {
            Decl::Const(specs) | Decl::Var(specs) => {
                specs.iter().flat_map(|spec| &spec.names).map(|ident| ident.name).collect()
            }
            Decl::Type(specs) => specs.iter().map(|spec| spec.name.name).collect(),
        }
    }
}

#[derive(Debug)]
pub struct ValueSpec {
    pub span: Span,
    pub names: Vec<Ident>,
    pub ty: Option<Expr>,
    pub values: Vec<Expr>,
}

#[derive(Debug)]
pub struct TypeSpec {
    pub span: Span,
    pub name: Ident,
    pub type_params: Vec<Field>,
    pub is_alias: bool,
    pub ty: Expr,
}

#[derive(Debug)]
pub struct FuncDecl {
    pub span: Span,
    /// Has at most one name. In `(l *List[T])` the type is `Star(Index(List, [T]))`.
    pub receiver: Option<Field>,
    pub name: Ident,
    pub type_params: Vec<Field>,
    pub signature: Signature,
    pub body: Option<Block>,
    pub directives: FuncDirectives,
}

#[derive(Debug)]
pub struct FuncLit {
    pub span: Span,
    pub signature: Signature,
    pub body: Block,
}

#[derive(Debug)]
pub struct Signature {
    pub span: Span,
    pub params: Vec<Field>,
    /// The last parameter was written `...T`. Its field has the type `T` and at most one name.
    pub is_variadic: bool,
    pub results: Vec<Field>,
}

/// `a, b T` among parameters, results, type parameters or a struct's fields. An unnamed parameter or
/// an embedded field has no names.
#[derive(Debug)]
pub struct Field {
    pub span: Span,
    pub names: Vec<Ident>,
    pub ty: Expr,
    pub tag: Option<Arc<[u8]>>,
}

#[derive(Debug)]
pub enum InterfaceElem {
    Method {
        name: Ident,
        signature: Signature,
    },
    /// A type, or a union built of [`BinaryOp::Or`] and [`UnaryOp::Tilde`].
    Embedded(Expr),
}

#[derive(Debug)]
pub struct Expr {
    pub id: NodeId,
    pub span: Span,
    pub kind: ExprKind,
}

#[derive(Debug)]
pub enum ExprKind {
    /// The identifier has the expression's own id and span.
    Ident(Ident),
    Literal(Literal),
    /// The type is absent where an enclosing literal implies it.
    Composite {
        ty: Option<Box<Expr>>,
        elements: Vec<Element>,
    },
    Func(Arc<FuncLit>),
    Paren(Box<Expr>),
    Selector {
        base: Box<Expr>,
        name: Ident,
    },
    /// Indexing or instantiation; there is at least one index.
    Index {
        base: Box<Expr>,
        /// The offset of the `[`, which is where a panic is said to be.
        bracket: u32,
        indices: Vec<Expr>,
    },
    Slice {
        base: Box<Expr>,
        bracket: u32,
        low: Option<Box<Expr>>,
        high: Option<Box<Expr>>,
        max: Option<Box<Expr>>,
    },
    /// `x.(T)`. The `x.(type)` of a type switch is part of [`StmtKind::TypeSwitch`].
    TypeAssert {
        base: Box<Expr>,
        ty: Box<Expr>,
    },
    /// A call or conversion. `spread` is the `...` after the last argument.
    Call {
        callee: Box<Expr>,
        args: Vec<Expr>,
        spread: Option<Span>,
    },
    /// An indirection or a pointer type.
    Star(Box<Expr>),
    Unary {
        op: UnaryOp,
        operand: Box<Expr>,
    },
    Binary {
        op: BinaryOp,
        op_span: Span,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// `[...]T` has no length. The parser lets it stand wherever a type can.
    ArrayType {
        len: Option<Box<Expr>>,
        elem: Box<Expr>,
    },
    SliceType(Box<Expr>),
    MapType {
        key: Box<Expr>,
        value: Box<Expr>,
    },
    ChanType {
        dir: ChanDir,
        elem: Box<Expr>,
    },
    FuncType(Box<Signature>),
    StructType(Vec<Field>),
    InterfaceType(Vec<InterfaceElem>),
}

impl Expr {
    /// The expression inside any parentheses.
    pub fn unparen(&self) -> &Expr {
        let mut expr = self;
        while let ExprKind::Paren(inner) = &expr.kind {
            expr = inner;
        }
        expr
    }

    pub fn as_ident(&self) -> Option<Ident> {
        match self.kind {
            ExprKind::Ident(ident) => Some(ident),
            _ => None,
        }
    }
}

impl From<Ident> for Expr {
    fn from(ident: Ident) -> Expr {
        Expr { id: ident.id, span: ident.span, kind: ExprKind::Ident(ident) }
    }
}

/// A well-formed literal. The text of a number is in lower case, without underscores.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Literal {
    Int(u64),
    /// A larger integer. The digits have no prefix, and the radix is 2, 8, 10 or 16.
    LongInt {
        digits: Box<str>,
        radix: u32,
    },
    /// Decimal (`1.`, `.5e-3`) or hexadecimal (`0x1.8p3`). The exponent may be of any size.
    Float(Box<str>),
    /// The number before the `i`.
    Imaginary(Box<Literal>),
    Rune(u32),
    String(Arc<[u8]>),
}

#[derive(Debug)]
pub struct Element {
    pub key: Option<Box<Expr>>,
    pub value: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum ChanDir {
    Both,
    Send,
    Recv,
}

/// Declares an enum of operators that display as they are written.
macro_rules! operators {
    ($name:ident { $($variant:ident = $text:literal,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`")] $variant,)*
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $($name::$variant => $text,)* })
            }
        }
    };
}

operators!(UnaryOp {
    Plus = "+", Neg = "-", Not = "!", Complement = "^", Address = "&", Recv = "<-", Tilde = "~",
});

operators!(BinaryOp {
    Add = "+", Sub = "-", Mul = "*", Div = "/", Rem = "%",
    And = "&", Or = "|", Xor = "^", AndNot = "&^", Shl = "<<", Shr = ">>",
    Eq = "==", Ne = "!=", Lt = "<", Le = "<=", Gt = ">", Ge = ">=",
    LogicalAnd = "&&", LogicalOr = "||",
});

impl BinaryOp {
    /// The higher binds more tightly.
    pub fn precedence(self) -> u8 {
        use BinaryOp::*;
        match self {
            LogicalOr => 1,
            LogicalAnd => 2,
            Eq | Ne | Lt | Le | Gt | Ge => 3,
            Add | Sub | Or | Xor => 4,
            Mul | Div | Rem | And | AndNot | Shl | Shr => 5,
        }
    }

    pub fn is_comparison(self) -> bool {
        use BinaryOp::*;
        matches!(self, Eq | Ne | Lt | Le | Gt | Ge)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, BinaryOp::Shl | BinaryOp::Shr)
    }
}

/// Statements in braces, which the span includes. Empty statements are left out.
#[derive(Debug)]
pub struct Block {
    pub span: Span,
    pub stmts: Vec<Stmt>,
}

#[derive(Debug)]
pub struct Stmt {
    pub id: NodeId,
    pub span: Span,
    pub kind: StmtKind,
}

#[derive(Debug)]
pub enum StmtKind {
    /// Only after a label.
    Empty,
    Decl(Decl),
    Labeled {
        label: Ident,
        stmt: Box<Stmt>,
    },
    Expr(Expr),
    Send {
        channel: Expr,
        value: Box<Expr>,
    },
    /// `x++` has [`BinaryOp::Add`], and `x--` has [`BinaryOp::Sub`].
    IncDec {
        target: Expr,
        op: BinaryOp,
    },
    Assign {
        targets: Vec<Expr>,
        values: Vec<Expr>,
    },
    /// `x op= y`
    OpAssign {
        target: Expr,
        op: BinaryOp,
        value: Box<Expr>,
    },
    /// `a, b := x, y`
    Define {
        names: Vec<Ident>,
        values: Vec<Expr>,
    },
    /// The expression is an [`ExprKind::Call`].
    Go(Expr),
    /// The expression is an [`ExprKind::Call`].
    Defer(Expr),
    Return(Vec<Expr>),
    Break(Option<Ident>),
    Continue(Option<Ident>),
    Goto(Ident),
    Fallthrough,
    Block(Block),
    If(Box<If>),
    Switch(Box<Switch>),
    TypeSwitch(Box<TypeSwitch>),
    Select(Vec<CommClause>),
    For(Box<For>),
    Range(Box<Range>),
}

#[derive(Debug)]
pub struct If {
    pub init: Option<Stmt>,
    pub cond: Expr,
    pub then: Block,
    /// A [`StmtKind::If`] or a [`StmtKind::Block`].
    pub otherwise: Option<Stmt>,
}

#[derive(Debug)]
pub struct Switch {
    pub init: Option<Stmt>,
    pub tag: Option<Expr>,
    pub clauses: Vec<CaseClause>,
}

/// `switch init; binding := subject.(type) { clauses }`
#[derive(Debug)]
pub struct TypeSwitch {
    pub init: Option<Stmt>,
    pub binding: Option<Ident>,
    pub subject: Expr,
    pub clauses: Vec<CaseClause>,
}

#[derive(Debug)]
pub struct CaseClause {
    /// Stands for the variable that a type switch declares in this clause.
    pub id: NodeId,
    /// From the keyword to the colon.
    pub span: Span,
    /// Empty for `default`.
    pub values: Vec<Expr>,
    pub body: Vec<Stmt>,
}

#[derive(Debug)]
pub struct CommClause {
    /// From the keyword to the colon.
    pub span: Span,
    /// Any simple statement: the checker sees that it sends or receives. Absent for `default`.
    pub comm: Option<Stmt>,
    pub body: Vec<Stmt>,
}

#[derive(Debug)]
pub struct For {
    pub init: Option<Stmt>,
    pub cond: Option<Expr>,
    pub post: Option<Stmt>,
    pub body: Block,
}

/// `for key, value := range subject { body }`
#[derive(Debug)]
pub struct Range {
    pub key: Option<Expr>,
    pub value: Option<Expr>,
    /// Written with `:=`, in which case key and value are identifiers.
    pub defines: bool,
    pub subject: Expr,
    pub body: Block,
}

//! Expressions, types and literals.

use std::sync::Arc;

use super::Builder;
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{BinaryOp, ChanDir, Element, Expr, ExprKind, Ident, Literal, UnaryOp};
use crate::syntax::literal::{self, Malformed};

/// The low, high and max of a slice expression.
pub type Bounds = [Option<Box<Expr>>; 3];

impl Builder<'_> {
    pub fn number(&mut self, span: Span) -> Expr {
        let literal = self.decode(span, literal::number).unwrap_or(Literal::Int(0));
        self.expr(span.start, span.end, ExprKind::Literal(literal))
    }

    pub fn rune(&mut self, span: Span) -> Expr {
        let literal = Literal::Rune(self.decode(span, literal::rune).unwrap_or_default());
        self.expr(span.start, span.end, ExprKind::Literal(literal))
    }

    pub fn string(&mut self, span: Span) -> Arc<[u8]> {
        self.decode(span, literal::string).unwrap_or_default()
    }

    fn decode<T>(&mut self, span: Span, decoder: fn(&str) -> Result<T, Malformed>) -> Option<T> {
        match decoder(self.text(span)) {
            Ok(value) => Some(value),
            Err(Malformed { offset, message }) => {
                let rest = Span::new(span.start + offset as u32, span.end);
                self.errors.push(Diagnostic::new(rest, message));
                None
            }
        }
    }

    pub fn star(&mut self, start: u32, operand: Expr) -> Expr {
        self.expr(start, operand.span.end, ExprKind::Star(Box::new(operand)))
    }

    pub fn unary(&mut self, start: u32, op: UnaryOp, operand: Expr) -> Expr {
        self.expr(start, operand.span.end, ExprKind::Unary { op, operand: Box::new(operand) })
    }

    /// The grammar reads operators from left to right, so one that binds more tightly than the last
    /// in `left` takes over that one's right operand.
    pub fn binary(&mut self, mut left: Expr, op: BinaryOp, op_span: Span, right: Expr) -> Expr {
        let Span { start, end } = left.span.to(right.span);
        if let ExprKind::Binary { op: looser, right: operand, .. } = &mut left.kind
            && looser.precedence() < op.precedence()
        {
            let taken = std::mem::replace(&mut **operand, self.placeholder(op_span));
            **operand = self.binary(taken, op, op_span, right);
            left.span.end = end;
            return left;
        }
        let left = Box::new(left);
        let right = Box::new(right);
        self.expr(start, end, ExprKind::Binary { op, op_span, left, right })
    }

    pub fn selector(&mut self, base: Expr, name: Ident) -> Expr {
        self.expr(base.span.start, name.span.end, ExprKind::Selector { base: Box::new(base), name })
    }

    pub fn index(&mut self, base: Expr, indices: Vec<Expr>, end: u32) -> Expr {
        let bracket = self.next_token(base.span.end, end);
        self.expr(base.span.start, end, ExprKind::Index { base: Box::new(base), bracket, indices })
    }

    pub fn slice(&mut self, base: Expr, [low, high, max]: Bounds, end: u32) -> Expr {
        let bracket = self.next_token(base.span.end, end);
        let start = base.span.start;
        self.expr(start, end, ExprKind::Slice { base: Box::new(base), bracket, low, high, max })
    }

    pub fn three_bounds(&mut self, bounds: Bounds, second_colon: Span) -> Bounds {
        match bounds {
            [_, None, _] => self.error(second_colon, "middle index required in 3-index slice"),
            [_, _, None] => self.error(second_colon, "final index required in 3-index slice"),
            _ => {}
        }
        bounds
    }

    pub fn call(
        &mut self,
        callee: Expr,
        (args, spread): (Vec<Expr>, Option<Span>),
        end: u32,
    ) -> Expr {
        self.expr(callee.span.start, end, ExprKind::Call { callee: Box::new(callee), args, spread })
    }

    pub fn composite(&mut self, ty: Expr, elements: Vec<Element>, end: u32) -> Expr {
        use ExprKind::*;
        match ty.kind {
            Ident(_) | Selector { .. } | Index { .. } => {}
            ArrayType { .. } | SliceType(_) | MapType { .. } | StructType(_) => {}
            Paren(_) => self.error(ty.span, "cannot parenthesize type in composite literal"),
            _ => {
                self.has_stray_brace = true;
                self.error(ty.span, "unexpected { after an expression that is not a type");
            }
        }
        self.expr(ty.span.start, end, Composite { ty: Some(Box::new(ty)), elements })
    }

    /// Stands for the `type` of `x.(type)` until a switch takes the assertion apart.
    pub fn type_switch_guard(&mut self, keyword: Span) -> Expr {
        self.guards.push(keyword);
        self.placeholder(keyword)
    }

    pub fn array_type(&mut self, start: u32, len: Option<Expr>, elem: Expr) -> Expr {
        self.expr(
            start,
            elem.span.end,
            ExprKind::ArrayType { len: len.map(Box::new), elem: Box::new(elem) },
        )
    }

    pub fn chan_type(&mut self, start: u32, dir: ChanDir, elem: Expr) -> Expr {
        self.expr(start, elem.span.end, ExprKind::ChanType { dir, elem: Box::new(elem) })
    }

    /// Puts an arrow before a channel type that was read as an operand. In `<-chan <-chan T` the
    /// operand is `chan<- (chan T)`, whose own arrow then moves on to the next `chan`.
    pub fn receive_type(&mut self, start: u32, mut chan: Expr) -> Expr {
        chan.span.start = start;
        let mut next = &mut chan;
        loop {
            let span = next.span;
            let ExprKind::ChanType { dir: dir @ (ChanDir::Both | ChanDir::Send), elem } =
                &mut next.kind
            else {
                self.error(span, "expected chan after <-");
                break;
            };
            if std::mem::replace(dir, ChanDir::Recv) == ChanDir::Both {
                break;
            }
            next = elem;
        }
        chan
    }
}

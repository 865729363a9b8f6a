//! The errors for values that do not fit their places.

use super::{Decoder, Natural, Parts};
use crate::encoding::json::cursor::Node;
use crate::encoding::json::scan;
use crate::encoding::json::step::{Action, Step};
use crate::strconv::float::{self, Width};
use gol_runtime::types::Type;
use gol_runtime::value::Str;

impl Decoder<'_, '_> {
    pub(super) fn misquoted(&self, what: &str, ty: &Type) -> Step {
        let name = &ty.name;
        self.failure(&format!(
            "invalid use of ,string struct tag, trying to unmarshal {what} into {name}"
        ))
    }

    /// Records a number that is too large for a `float64`, which Go reports before it finds that no
    /// number belongs here.
    #[cold]
    pub(super) fn overflows(&mut self, literal: &[u8], node: Node) -> bool {
        let overflows = !self.job.options.use_number
            && scan::is_number(literal)
            && float::parse(literal, Width::Double).1.is_some();
        if overflows {
            self.bad_number(literal, Natural::of(self.g).float, node.end + 1);
        }
        overflows
    }

    /// The name of the innermost struct being filled, and the path of fields to here.
    pub(super) fn context(&self) -> [Str; 2] {
        let mut name = "";
        let mut path = Vec::new();
        for frame in self.job.stack.iter() {
            if let Parts::Members { plan, current: Some(index) } = frame.parts {
                name = frame.whole.ty.declared.as_ref().map_or("", |(_, name)| name);
                if !path.is_empty() {
                    path.push(b'.');
                }
                path.extend_from_slice(plan.members[index].label.as_bytes());
            }
        }
        [self.g.new_string(name.as_bytes()), self.g.new_string(&path)]
    }

    pub(super) fn wrong_kind(&mut self, literal: &[u8], ty: &'static Type, node: Node) {
        match literal[0] {
            b'[' => self.mismatch("array", ty, node.start + 1),
            b'{' => self.mismatch("object", ty, node.start + 1),
            b'"' => self.mismatch("string", ty, node.end),
            b't' | b'f' => self.mismatch("bool", ty, node.end),
            _ => self.mismatch("number", ty, node.end),
        }
    }

    pub(super) fn bad_number(&mut self, literal: &[u8], ty: &'static Type, offset: usize) {
        self.mismatch(&format!("number {}", String::from_utf8_lossy(literal)), ty, offset)
    }

    #[cold]
    fn mismatch(&mut self, what: &str, ty: &'static Type, offset: usize) {
        if self.job.ending.action != Action::Finish {
            return;
        }

        let step = Step { offset, context: self.context(), ..Step::new(Action::WrongType) };
        self.record(step.about(ty).saying(self.g, what))
    }

    #[cold]
    pub(super) fn failure(&self, message: &str) -> Step {
        Step::new(Action::Fail).saying(self.g, format!("json: {message}"))
    }

    /// Keeps the first fault. Decoding goes on.
    pub(super) fn record(&mut self, fault: Step) {
        if self.job.ending.action == Action::Finish {
            self.job.ending = fault;
        }
    }
}

//! Values that a pass has found equal to others.

use super::{Function, PerValue, Value};

/// For each value, the one that takes its place, which may have been replaced in turn.
pub struct Replacements(PerValue<Value>);

impl Replacements {
    pub fn new(function: &Function) -> Replacements {
        Replacements((0..function.insts.len()).map(Value::at).collect())
    }

    pub fn set(&mut self, value: Value, equal: Value) {
        self.0[value] = equal;
    }

    /// A value that is newer than the table stands for itself.
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(&next) = self.0.get(value)
            && next != value
        {
            value = next;
        }
        value
    }
}

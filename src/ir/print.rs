//! The IR as text, for `gol dump`.

use std::fmt::{self, Write};

use super::*;

/// What the numbers in a function stand for.
pub trait Names {
    fn function(&self, id: FuncId) -> String;
    fn symbol(&self, symbol: Symbol) -> String;
}

impl Function {
    pub fn write(&self, out: &mut String, name: &str, names: &dyn Names) -> fmt::Result {
        let printer = Printer::new(self, names);
        let results = list(self.results.iter().map(lower_case));
        writeln!(out, "func {name}({}) ({results})", printer.params(Function::ENTRY))?;
        for block in Flow::of(self).order {
            if block != Function::ENTRY {
                writeln!(
                    out,
                    "b{}({}):{}",
                    block.0,
                    printer.params(block),
                    if self[block].cold { " cold" } else { "" }
                )?;
            }
            for (index, &value) in self[block].insts.iter().enumerate() {
                let defined = match self[value].op {
                    Op::Const(_) | Op::Address(_) | Op::Result => continue,
                    Op::Call(_) => self.call_results(block, index),
                    _ if self[value].ty == Scalar::Void => &[],
                    _ => &[value][..],
                };
                let equals = if defined.is_empty() { "" } else { " = " };
                let line = format!(
                    "{}{equals}{} {}",
                    printer.typed(defined),
                    printer.op(value),
                    printer.values(&self[value].args)
                );
                writeln!(out, "    {}", line.trim_end())?;
            }
            writeln!(out, "    {}", printer.exit(&self[block].exit).trim_end())?;
        }
        Ok(())
    }
}

struct Printer<'a> {
    function: &'a Function,
    names: &'a dyn Names,
    /// Values are numbered afresh, in the order of their appearance.
    numbers: PerValue<usize>,
}

impl<'a> Printer<'a> {
    fn new(function: &'a Function, names: &'a dyn Names) -> Printer<'a> {
        let mut numbers = function.per_value(0);
        let order = Flow::of(function).order;
        let values = order
            .iter()
            .flat_map(|&block| function[block].params.iter().chain(&function[block].insts));
        let shown = values.filter(|&&value| {
            function[value].ty != Scalar::Void && !function[value].op.is_immediate()
        });
        shown.enumerate().for_each(|(number, &value)| numbers[value] = number);
        Printer { function, names, numbers }
    }

    fn value(&self, value: Value) -> String {
        if let Some(symbol) = self.function.symbol(value) {
            return self.names.symbol(symbol);
        }
        match (self.function.constant(value), self.function[value].ty) {
            (None, _) => format!("v{}", self.numbers[value]),
            (Some(0), Scalar::Ptr) => "nil".into(),
            (Some(bits), Scalar::Ptr) => {
                format!("{bits:#x}")
            }
            (Some(bits), Scalar::F32) => format!("{:?}", f32::from_bits(bits as u32)),
            (Some(bits), Scalar::F64) => format!("{:?}", f64::from_bits(bits)),
            (Some(bits), ty) => ty.sign_extend(bits).to_string(),
        }
    }

    fn values(&self, values: &[Value]) -> String {
        list(values.iter().map(|&value| self.value(value)))
    }

    fn typed(&self, values: &[Value]) -> String {
        list(
            values.iter().map(|&value| {
                format!("{} {}", self.value(value), lower_case(self.function[value].ty))
            }),
        )
    }

    fn params(&self, block: Block) -> String {
        self.typed(&self.function[block].params)
    }

    fn op(&self, value: Value) -> String {
        let access = |verb, access: Access| {
            format!("{verb}{}[{}]", if access.checks_nil { "?" } else { "" }, access.offset)
        };
        match self.function[value].op {
            Op::Unary(op) => lower_case(op),
            Op::Binary(op) => lower_case(op),
            Op::Compare(op) => lower_case(op),
            Op::Atomic(op) => format!("atomic_{}", lower_case(op)),
            Op::Index { stride, .. } => format!("index({stride})"),
            Op::Slot(slot) => format!("slot({})", self.function[slot].layout.size),
            Op::Alloc(layout) => format!("alloc({})", layout.size),
            Op::Elements(layout) => format!("elements({})", layout.size),
            Op::Variable(offset, _) => format!("variable({offset})"),
            Op::Code(id) => format!("code {}", self.names.function(id)),
            Op::Funcval { code, slot, .. } => {
                format!(
                    "{}funcval {}",
                    if slot.is_some() { "stack_" } else { "" },
                    self.names.function(code)
                )
            }
            Op::Watch(watch) => {
                format!("watch_{}({})", if watch.is_write { "write" } else { "read" }, watch.size)
            }
            Op::Load(at) => access("load", at),
            Op::Store(at) => access("store", at),
            Op::Check(gol_runtime::abi::Fault::Bounds { .. }) => "check_bounds".into(),
            Op::Call(Callee::Direct(id)) => format!("call {}", self.names.function(id)),
            Op::Call(Callee::Native(native)) => {
                format!("{} {}", if native.switches { "mcall" } else { "systemstack" }, native.name)
            }
            Op::Call(callee) => format!("call_{}", lower_case(callee)),
            op => lower_case(op),
        }
    }

    fn exit(&self, exit: &Exit) -> String {
        let edges = list(
            exit.edges().iter().map(|edge| format!("b{}({})", edge.to.0, self.values(&edge.args))),
        );
        match exit {
            Exit::Unreachable => "unreachable".into(),
            Exit::Jump(_) => format!("jump {edges}"),
            Exit::Branch(condition, _) => format!("branch {}, {edges}", self.value(*condition)),
            Exit::Switch(value, keys, _) => {
                format!("switch {} {keys:?}, {edges}", self.value(*value))
            }
            Exit::Recoverable(_) => format!("recoverable {edges}"),
            Exit::Return(values) => format!("return {}", self.values(values)),
        }
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

/// `NilCheck` becomes `nil_check`.
fn lower_case(item: impl fmt::Debug) -> String {
    let mut text = String::new();
    for letter in format!("{item:?}").chars() {
        if letter.is_uppercase() && text.ends_with(char::is_alphabetic) {
            text.push('_');
        }
        text.push(letter.to_ascii_lowercase());
    }
    text
}

//! Comparing and asserting interface values.

use crate::natives;
use crate::panic::Panic;
use crate::scheduler::Goroutine;
use crate::types::{Kind, Shape, Tab, Type};
use crate::value::{Borrowed, Interface};

natives! {
    [unbounded, only_reads]
    fn equal(ty: &'static Type, a: Borrowed, b: Borrowed) -> Result<bool, Panic> {
        // SAFETY: generated code passes the addresses of two values of this type.
        Ok(unsafe { ty.equal(a.0, b.0) }?)
    }

    /// Compares the data words of two interface values that hold the same type.
    [unbounded, only_reads, shortcut(crate::arch::equal_words)]
    fn ifaceeq(ty: &'static Type, a: usize, b: usize) -> Result<bool, Panic> {
        // SAFETY: generated code took both words from interface values of this dynamic type.
        let [a, b] = [a, b].map(|data| unsafe { Interface::from_raw(Tab::of(ty), data) });
        Ok(a.equal(&b)?)
    }

    /// The first word of `ty`'s values as an `interface`; nil if it does not implement that.
    [bounded, only_reads, shortcut(crate::arch::find_itab)]
    fn getitab(g: &Goroutine, interface: &'static Type, ty: Option<&'static Type>) -> Option<Tab> {
        g.itab(ty?, interface).ok()
    }

    /// A value of the interface type `from` held a `have`, and was asserted to be a `want`.
    [bounded]
    fn panicassert(
        g: &Goroutine,
        from: &'static Type,
        have: Option<&'static Type>,
        want: &'static Type,
    ) -> Result<(), Panic> {
        let problem = match (have, want.kind) {
            (None, Kind::Interface) => format!("interface is nil, not {}", want.name),
            (None, _) => format!("{} is nil, not {}", from.name, want.name),
            (Some(have), Kind::Interface) => {
                let missing = g.itab(have, want).err().unwrap_or_default();
                format!("{} is not {}: missing method {missing}", have.name, want.name)
            }
            (Some(have), _) => {
                format!(
                    "{} is {}, not {}{}",
                    from.name,
                    have.name,
                    want.name,
                    namesake_note(have, want)
                )
            }
        };
        Err(Panic::Assertion(format!("interface conversion: {problem}")))
    }

    [bounded]
    fn panicplain(message: &[u8]) -> Result<(), Panic> {
        Err(Panic::Plain(String::from_utf8_lossy(message).into_owned()))
    }

    [bounded]
    fn panicwith(message: &[u8]) -> Result<(), Panic> {
        Err(Panic::Runtime(String::from_utf8_lossy(message).into_owned()))
    }
}

/// Explains how two types with one name can differ.
fn namesake_note(a: &Type, b: &Type) -> &'static str {
    let package = |ty: &Type| match (&ty.declared, ty.shape()) {
        (Some((package, _)), _) => Some(package.clone()),
        (None, Shape::Struct(fields)) => fields.iter().find_map(|field| field.package.clone()),
        _ => None,
    };
    if a.name != b.name {
        ""
    } else if package(a) == package(b) {
        " (types from different scopes)"
    } else {
        " (types from different packages)"
    }
}

//! Where the printer is within a composite value.

use crate::fmt::spec::Spec;
use crate::support::view::{List, View};

/// A value to print, and how it was reached.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub view: View<'a>,
    pub access: Access,
    /// Only an outermost pointer is followed, and only an outermost `[]byte` is called that.
    pub outermost: bool,
    /// How many maps and slices it lies in.
    pub depth: u32,
}

/// Whether a value's methods may be called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Open,
    /// An embedded field of an unexported type: its exported fields are open again.
    Embedded,
    Hidden,
}

/// A composite value whose opening bracket has been printed.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub parts: Parts<'a>,
    pub printed: usize,
    pub access: Access,
    pub depth: u32,
}

#[derive(Clone, Copy)]
pub enum Parts<'a> {
    Fields(View<'a>),
    /// A method may change the slice, so that is read afresh for each element.
    Elements(View<'a>),
    /// The keys and the elements, in order.
    Entries([List<'a>; 2]),
    /// The end of a complaint about this verb, in which the value is printed with `%v`.
    BadVerb(char),
}

impl<'a> Frame<'a> {
    /// Prints what precedes the next part, and returns that part.
    #[inline]
    pub fn next(&mut self, out: &mut Vec<u8>, spec: &Spec) -> Option<Item<'a>> {
        let index = self.printed;
        self.printed += 1;
        let mut separator: &[u8] = if spec.go_syntax { b", " } else { b" " };
        let mut access = if self.access == Access::Open { Access::Open } else { Access::Hidden };
        let mut label = None;
        let view = match &mut self.parts {
            Parts::Elements(whole) => whole.element(index)?,
            Parts::Entries([keys, _]) if index.is_multiple_of(2) => keys.next()?,
            Parts::Entries([_, elems]) => {
                separator = b":";
                elems.next()?
            }
            Parts::Fields(whole) => {
                let (field, view) = whole.field(index)?;
                label = Some(&field.name).filter(|_| spec.go_syntax || spec.field_names);
                access = match self.access {
                    Access::Hidden => Access::Hidden,
                    _ if field.exported => Access::Open,
                    _ if field.embedded => Access::Embedded,
                    _ => Access::Hidden,
                };
                view
            }
            Parts::BadVerb(_) => return None,
        };

        if index > 0 {
            out.extend_from_slice(separator);
        }
        if let Some(name) = label {
            out.extend_from_slice(name.as_bytes());
            out.push(b':');
        }
        Some(Item { view, access, outermost: false, depth: self.depth })
    }
}

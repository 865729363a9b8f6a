//! Large composite literals, which the compiler turns into data where it can.

use crate::heap::Layout;
use crate::natives;
use crate::scheduler::Goroutine;
use crate::value::Borrowed;

/// The objects that a literal's slices and pointers lead to, each after the one that points at it.
#[derive(Default)]
pub struct Literal(pub Vec<Object>);

pub struct Object {
    pub layout: &'static Layout,
    /// Its contents, but for pointers to other objects.
    pub bytes: Vec<u8>,
    /// The object that points at it, or none for the literal's own memory.
    pub parent: Option<usize>,
    /// Where in the parent the pointer is.
    pub offset: usize,
}

natives! {
    /// Completes the copy of a literal at `root`.
    [bounded]
    fn linkliteral(g: &Goroutine, root: Borrowed, literal: usize) {
        // SAFETY: the compiler passes a `Literal` that lives as long as the program.
        let Literal(objects) = unsafe { &*(literal as *const Literal) };
        let mut made: Vec<*mut u8> = Vec::with_capacity(objects.len());
        for object in objects {
            let copy = g.allocate(object.layout);
            let parent = object.parent.map_or(root.0.cast_mut(), |parent| made[parent]);
            // SAFETY: the bytes are those of the layout, and the offset is of a pointer in the parent.
            unsafe {
                copy.copy_from_nonoverlapping(object.bytes.as_ptr(), object.bytes.len());
                parent.add(object.offset).cast::<*mut u8>().write(copy);
            }
            made.push(copy);
        }
    }
}

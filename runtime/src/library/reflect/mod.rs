//! The natives of package `reflect`. Its gol half checks kinds first, and passes each value as a
//! type and an address.

pub mod calls;

use rustc_hash::FxHashSet;

use crate::heap::Layout;
use crate::library::support::view::{Content, List, View};
use crate::map::Map;
use crate::natives;
use crate::operations::compare::same_bytes;
use crate::panic::Panic;
use crate::program::Composite;
use crate::scheduler::Goroutine;
use crate::types::{Field, Kind, Shape, Type};
use crate::value::{Interface, Lent, Pointer, Seen, Slice, Str};

const KINDS: &str = "invalid bool int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64 \
    uintptr float32 float64 complex64 complex128 array chan func interface map ptr slice string \
    struct unsafe.Pointer";

natives! {
    fn Kind_String(kind: usize) -> String {
        KINDS.split(' ').nth(kind).map_or_else(|| format!("kind{kind}"), str::to_owned)
    }

    fn rtype_String(ty: &'static Type) -> Str {
        constant(ty.name.as_bytes())
    }

    fn rtype_Name(ty: &'static Type) -> Str {
        ty.declared.as_ref().map_or(Str::EMPTY, |(_, name)| constant(name.as_bytes()))
    }

    fn rtype_PkgPath(ty: &'static Type) -> Str {
        ty.declared.as_ref().map_or(Str::EMPTY, |(package, _)| constant(package.as_bytes()))
    }

    fn rtype_Kind(ty: &'static Type) -> usize {
        ty.kind as usize
    }

    fn rtype_Size(ty: &'static Type) -> usize {
        ty.size
    }

    fn rtype_Comparable(ty: &'static Type) -> bool {
        ty.comparable
    }

    fn layoutOf(ty: &'static Type) -> &'static Layout {
        ty.layout
    }

    fn pointerTo(g: &Goroutine, ty: &'static Type) -> &'static Type {
        g.program().composite_type(Composite::Pointer(ty))
    }

    fn sliceOf(g: &Goroutine, ty: &'static Type) -> &'static Type {
        g.program().composite_type(Composite::Slice(ty))
    }

    fn mapOf(g: &Goroutine, key: &'static Type, elem: &'static Type) -> &'static Type {
        g.program().composite_type(Composite::Map(key, elem))
    }

    fn assignable(g: &Goroutine, from: &'static Type, to: &'static Type) -> bool {
        match (from.shape(), to.shape()) {
            _ if from == to => true,
            (Shape::Interface(has), Shape::Interface(needs)) => {
                needs.iter().all(|method| has.contains(method))
            }
            (_, Shape::Interface(_)) => from.itab(to, g.program()).is_ok(),
            _ => (from.declared.is_none() || to.declared.is_none()) && same_underlying(from, to),
        }
    }

    fn haveOneUnderlying(a: &'static Type, b: &'static Type) -> bool {
        same_underlying(a, b)
    }

    fn elemOf(ty: &'static Type) -> &'static Type {
        ty.elem()
    }

    fn keyOf(ty: &'static Type) -> Option<&'static Type> {
        if let Shape::Map { key, .. } = *ty.shape() { Some(key) } else { None }
    }

    /// An array's length, or how many fields a struct has.
    fn lengthOf(ty: &'static Type) -> usize {
        if let Shape::Array { len, .. } = *ty.shape() { len } else { ty.fields().len() }
    }

    /// A function's parameter and result types, and whether it is variadic.
    fn signatureOf(ty: &'static Type) -> (Slice<usize>, Slice<usize>, bool) {
        let Shape::Func { parameters, results, variadic } = ty.shape() else {
            unreachable!("{} is no function", ty.name)
        };
        let [parameters, results] = [parameters, results].map(|types| Slice {
            data: types.as_ptr().cast_mut().cast(),
            len: types.len(),
            cap: types.len(),
        });
        (parameters, results, *variadic)
    }

    fn fieldOf(ty: &'static Type, index: usize) -> (&'static Type, usize, bool, bool) {
        let field = &ty.fields()[index];
        (field.ty, field.offset, field.exported, field.embedded)
    }

    fn fieldText(ty: &'static Type, index: usize) -> (Str, Str) {
        let field = &ty.fields()[index];
        (constant(field.name.as_bytes()), constant(&field.tag))
    }

    fn quotedTag(tag: Str, key: &[u8]) -> Str {
        tag.part(quoted_tag(&tag, key).unwrap_or_default())
    }

    /// The type in an interface that is not nil, and an address where its value will stay.
    fn unpack(g: &Goroutine, boxed: Interface) -> (Option<&'static Type>, Pointer) {
        let at = match boxed.value() {
            // SAFETY: an interface holds a value of its type.
            Some((ty, at)) if ty.direct => unsafe { g.allocate_copy(ty.layout, at) },
            _ => boxed.data as *mut u8,
        };
        (boxed.ty(), Pointer(at))
    }

    fn pack(g: &Goroutine, ty: &'static Type, at: Lent) -> Interface {
        // SAFETY: a `Value` points at a value of its type.
        unsafe { g.box_value(ty, at.0) }
    }

    /// A new variable of an interface type that the value implements.
    fn toInterface(g: &Goroutine, interface: &'static Type, boxed: Interface) -> Pointer {
        let tab = boxed.ty().and_then(|ty| ty.itab(interface, g.program()).ok());
        Pointer(g.new_slice(&[Interface { tab, ..boxed }]).data.cast())
    }

    fn allocate(g: &Goroutine, ty: &'static Type, count: usize) -> Pointer {
        Pointer(g.allocate_array(ty.layout, count))
    }

    fn copyOf(g: &Goroutine, ty: &'static Type, at: Lent) -> Pointer {
        // SAFETY: a `Value` points at a value of its type.
        Pointer(unsafe { g.allocate_copy(ty.layout, at.0) })
    }

    fn copyOfElem(g: &Goroutine, ty: &'static Type, m: Map, key: Seen) -> Result<Pointer, Panic> {
        // SAFETY: the key has the map's key type, and what it finds has the element type.
        let copy = unsafe { m.get(key.0)?.map(|elem| g.allocate_copy(ty.elem().layout, elem)) };
        Ok(Pointer(copy.unwrap_or_default()))
    }

    fn loadInteger(ty: &'static Type, at: Seen) -> u64 {
        // SAFETY: a `Value` points at a value of its type.
        match unsafe { View::new(ty, at.0) }.content() {
            Content::Int(number) => number as u64,
            Content::Uint(number) => number,
            _ => unreachable!("{} is no integer", ty.name),
        }
    }

    fn isZero(ty: &'static Type, at: Seen) -> bool {
        // SAFETY: a `Value` points at a value of its type.
        unsafe { View::new(ty, at.0) }.is_zero()
    }

    fn DeepEqual(x: Interface, y: Interface) -> Result<bool, Panic> {
        match (View::of(&x), View::of(&y)) {
            (Some(x), Some(y)) => DeepComparison::default().run(x, y),
            (x, y) => Ok(x.is_none() && y.is_none()),
        }
    }
}

fn constant(text: &'static [u8]) -> Str {
    // SAFETY: a descriptor's texts live as long as the program, and never change.
    unsafe { Str::from_raw(text.as_ptr(), text.len()) }
}

/// Descriptors do not say enough to tell for channels, which count as different.
fn same_underlying(a: &Type, b: &Type) -> bool {
    let same_field = |a: &Field, b: &Field| {
        (&a.name, a.ty, &a.tag, a.embedded) == (&b.name, b.ty, &b.tag, b.embedded)
    };
    a.kind == b.kind
        && match (a.shape(), b.shape()) {
            (Shape::Array { elem, len }, Shape::Array { elem: other, len: other_len }) => {
                elem == other && len == other_len
            }
            (Shape::Elem(elem), Shape::Elem(other)) => a.kind != Kind::Chan && elem == other,
            (Shape::Map { key, elem, .. }, Shape::Map { key: other_key, elem: other, .. }) => {
                key == other_key && elem == other
            }
            (Shape::Func { variadic, .. }, Shape::Func { variadic: other, .. }) => {
                variadic == other && a.signature() == b.signature()
            }
            (Shape::Struct(a), Shape::Struct(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_field(a, b))
            }
            _ => false,
        }
}

/// The value under `key` in a tag of the form `key:"value" key:"value"`, with its quotes.
pub(super) fn quoted_tag<'a>(mut tag: &'a [u8], key: &[u8]) -> Option<&'a [u8]> {
    loop {
        tag = &tag[tag.iter().position(|&byte| byte != b' ')?..];
        let name_len = tag.iter().position(|byte| matches!(byte, 0..=b' ' | b':' | b'"' | 0x7f))?;
        let (name, rest) = tag.split_at(name_len);
        let rest =
            rest.strip_prefix(b":").filter(|rest| name_len > 0 && rest.starts_with(b"\""))?;
        let mut end = 1;
        while *rest.get(end)? != b'"' {
            end += 1 + usize::from(rest[end] == b'\\');
        }
        if name == key {
            return Some(&rest[..=end]);
        }
        tag = &rest[end + 1..];
    }
}

fn fields<'a>(value: View<'a>) -> impl Iterator<Item = (&'static Field, View<'a>)> {
    (0..).map_while(move |index| value.field(index))
}

/// What a `reflect.Value` holds, unless it is the zero one, and whether its methods may be called.
pub(super) fn held(value: View) -> Option<(View, bool)> {
    assert!(is_value(value.ty));
    // SAFETY: a `reflect.Value` is a type, the address of a value of that type, and flags.
    unsafe {
        let words = value.address().cast::<*const u8>();
        let (ty, flags) = (words.read().cast::<Type>().as_ref()?, words.add(2).cast::<u8>().read());
        Some((View::new(ty, words.add(1).read()), flags <= 1))
    }
}

pub(super) fn is_value(ty: &Type) -> bool {
    ty.declared.as_ref().is_some_and(|(path, name)| path == "reflect" && name == "Value")
}

/// It keeps its own stack, since a linked list can be longer than a thread's.
#[derive(Default)]
struct DeepComparison<'a> {
    values: Vec<(View<'a>, View<'a>)>,
    lists: Vec<(List<'a>, List<'a>)>,
    /// Pairs of references that are being compared or have been, which ends cycles.
    followed: FxHashSet<(*const u8, *const u8, u32)>,
}

impl<'a> DeepComparison<'a> {
    fn run(&mut self, x: View<'a>, y: View<'a>) -> Result<bool, Panic> {
        self.values.push((x, y));
        while let Some((x, y)) = self.next_pair() {
            if x.ty != y.ty || !self.compare(x, y)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn next_pair(&mut self) -> Option<(View<'a>, View<'a>)> {
        self.values.pop().or_else(|| {
            loop {
                let (xs, ys) = self.lists.last_mut()?;
                match xs.next().zip(ys.next()) {
                    None => self.lists.pop(),
                    pair => return pair,
                };
            }
        })
    }

    /// Compares two values of one type, leaving their parts for later.
    fn compare(&mut self, x: View<'a>, y: View<'a>) -> Result<bool, Panic> {
        let contents = (x.content(), y.content());
        let same_length = match &contents {
            (Content::List(Some(xs)), Content::List(Some(ys))) => xs.len() == ys.len(),
            (Content::Map(xs), Content::Map(ys)) => xs.len() == ys.len(),
            _ => true,
        };
        if !same_length {
            return Ok(false);
        }
        if let Some((a, b)) = x.pointer().zip(y.pointer()) {
            if a == 0 || b == 0 || matches!(x.ty.kind, Kind::Func | Kind::Chan) {
                return Ok(a == b && (a == 0 || x.ty.kind == Kind::Chan));
            }
            let may_cycle = x.ty.elem().layout.has_pointers();
            if a == b || may_cycle && !self.followed.insert((x.address(), y.address(), x.ty.id)) {
                return Ok(true);
            }
        }
        match contents {
            (Content::List(Some(xs)), Content::List(Some(ys))) => {
                match xs.bytes().zip(ys.bytes()) {
                    Some((xs, ys)) => return Ok(same_bytes(xs, ys)),
                    None => self.lists.push((xs, ys)),
                }
            }
            (Content::Pointer(x), Content::Pointer(y)) => self.values.extend(x.zip(y)),
            (Content::Interface(x), Content::Interface(y)) => {
                self.values.extend(x.zip(y));
                return Ok(x.is_none() == y.is_none());
            }
            (Content::Struct, _) => {
                self.values.extend(fields(x).zip(fields(y)).map(|((_, x), (_, y))| (x, y)));
            }
            (_, Content::Map(other)) => {
                for (key, elem) in x.entries() {
                    // SAFETY: the two maps have one type.
                    let Some(at) = (unsafe { other.get(key.address()) })? else { return Ok(false) };
                    // SAFETY: as above.
                    self.values.push((elem, unsafe { View::new(elem.ty, at) }));
                }
            }
            // SAFETY: what is left is a pair of scalars or strings.
            _ => return Ok(unsafe { x.ty.equal(x.address(), y.address()) }?),
        }
        Ok(true)
    }
}

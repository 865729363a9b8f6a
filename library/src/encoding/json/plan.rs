//! What JSON needs to know of a type: its methods, and which fields have which keys.

use super::text;
use crate::reflect::tag;
use crate::support::interfaces::Known;
use crate::support::is_declared;
use crate::unicode;
use gol_runtime::program::Composite;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::types::{Field, Kind, Tab, Type};

const METHODS: [Known; 5] = [
    Known::Marshaler,
    Known::TextMarshaler,
    Known::Zeroer,
    Known::Unmarshaler,
    Known::TextUnmarshaler,
];

#[inline]
fn position(known: Known) -> usize {
    METHODS
        .iter()
        .position(|&method| method == known)
        .expect("JSON asks only about its own methods")
}

pub struct Plan {
    /// The itabs of the type, and of a pointer to it, in the order of [`METHODS`].
    by_value: [Option<Tab>; METHODS.len()],
    by_address: [Option<Tab>; METHODS.len()],
    /// Whether the type is `json.Number`.
    pub is_number: bool,
    pub members: Vec<Member>,
}

/// A field that JSON sees, perhaps through embedded structs.
pub struct Member {
    pub name: String,
    /// `"name":`, plain and escaped for HTML.
    pub keys: [Vec<u8>; 2],
    /// The number of a field at each level.
    pub path: Vec<usize>,
    /// How errors name it: the embedded structs, then `name`.
    pub label: String,
    pub omit_empty: bool,
    pub omit_zero: bool,
    /// Whether its value is written inside a string.
    pub quoted: bool,
    tagged: bool,
}

impl Plan {
    /// That of a type that may have fields or methods.
    #[inline]
    pub fn of(g: &Goroutine, ty: &'static Type) -> Option<&'static Plan> {
        let is_defined = || ty.declared.as_ref().is_some_and(|(path, _)| !path.is_empty());
        if ty.kind == Kind::Interface
            || !(ty.kind == Kind::Struct || ty.has_methods || is_defined())
        {
            return None;
        }
        let plan = ty.reflected.json.get_or_init(g.program(), || Box::new(Plan::new(g, ty)));
        plan.downcast_ref()
    }

    fn new(g: &Goroutine, ty: &'static Type) -> Plan {
        let pointer =
            (ty.kind != Kind::Pointer).then(|| g.program().composite_type(Composite::Pointer(ty)));
        Plan {
            by_value: METHODS.map(|known| known.tab(g, ty)),
            by_address: METHODS.map(|known| known.tab(g, pointer?)),
            is_number: is_declared(ty, "encoding/json", "Number"),
            members: members(ty),
        }
    }

    pub fn by_value(&self, known: Known) -> Option<Tab> {
        self.by_value[position(known)]
    }

    pub fn by_address(&self, known: Known) -> Option<Tab> {
        self.by_address[position(known)]
    }

    /// The number of the member that a key names, exactly or else in another case. Keys mostly
    /// come in order, so the search starts at `likely`.
    #[inline]
    pub fn find(&self, key: &[u8], likely: usize) -> Option<usize> {
        let name = |index: usize| self.members[index].name.as_bytes();
        let count = self.members.len();
        let exact = (likely..count).chain(0..likely).find(|&index| name(index) == key);
        exact.or_else(|| (0..count).find(|&index| unicode::equal_fold(name(index), key)))
    }
}

/// A struct whose fields are promoted.
struct Embedded {
    ty: &'static Type,
    path: Vec<usize>,
    label: String,
    /// Whether there are several ways to it of the same length, so that its fields clash.
    ambiguous: bool,
}

/// Goes through embedded structs level by level. Of the fields with one name, the shallowest wins,
/// then the tagged one; a tie hides them all.
fn members(ty: &'static Type) -> Vec<Member> {
    let mut candidates = Vec::new();
    let mut level = vec![Embedded { ty, path: Vec::new(), label: String::new(), ambiguous: false }];
    let mut seen = Vec::new();
    while !level.is_empty() {
        seen.extend(level.iter().map(|outer| outer.ty));
        let mut next: Vec<Embedded> = Vec::new();
        for outer in &level {
            for (index, field) in outer.ty.fields().iter().enumerate() {
                let is_pointer = field.ty.kind == Kind::Pointer && field.ty.declared.is_none();
                let target = if is_pointer { field.ty.elem() } else { field.ty };
                let promotes = field.embedded && target.kind == Kind::Struct;
                let tag = tag::lookup(&field.tag, b"json").unwrap_or_default();
                let tag = str::from_utf8(&tag).unwrap_or_default();
                if tag == "-" || !field.exported && !promotes {
                    continue;
                }

                let member = member(field, target, tag, outer, index);
                if member.tagged || !promotes {
                    candidates.push((member, outer.ambiguous));
                } else if let Some(twin) = next.iter_mut().find(|inner| inner.ty == target) {
                    twin.ambiguous = true;
                } else if !seen.contains(&target) {
                    let label = member.label + ".";
                    next.push(Embedded { ty: target, path: member.path, label, ambiguous: false });
                }
            }
        }
        level = next;
    }

    // Sorting puts the winner of each name first among its rivals.
    let rank = |member: &Member| (member.name.clone(), member.path.len(), !member.tagged);
    candidates.sort_by_cached_key(|(member, _)| rank(member));
    candidates.dedup_by(|(loser, _), (winner, tied)| {
        *tied |= rank(loser) == rank(winner);
        loser.name == winner.name
    });
    let mut members: Vec<_> =
        candidates.into_iter().filter(|(_, tied)| !tied).map(|(member, _)| member).collect();
    members.sort_by(|a, b| a.path.cmp(&b.path));
    members
}

fn member(field: &Field, target: &Type, tag: &str, outer: &Embedded, index: usize) -> Member {
    let (name, options) = tag.split_once(',').unwrap_or((tag, ""));
    let has = |wanted| options.split(',').any(|option| option == wanted);
    let allowed =
        |c: char| unicode::is_letter_or_digit(c) || matches!(c, ' '..='~') && !"\"'\\`".contains(c);
    let tagged = !name.is_empty() && name.chars().all(allowed);
    let name = if tagged { name } else { &field.name };
    Member {
        name: name.into(),
        keys: [false, true].map(|for_html| {
            let mut key = Vec::new();
            text::quote(&mut key, name.as_bytes(), for_html);
            key.push(b':');
            key
        }),
        path: [&outer.path[..], &[index]].concat(),
        label: format!("{}{name}", outer.label),
        omit_empty: has("omitempty"),
        omit_zero: has("omitzero"),
        quoted: has("string") && (target.kind <= Kind::Float64 || target.kind == Kind::String),
        tagged,
    }
}

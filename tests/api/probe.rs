//! Turns a feature into a declaration that compiles only if the package has it.
//!
//! ```text
//! func Cut(string) bool                  func _() { var _ func(string) bool = Cut }
//! type Range struct, Lo uint16           func _() { var _ *uint16 = &new(Range).Lo }
//! method (*Reader) Len() int             func _() { var _ interface{ Len() int } = *new(*Reader) }
//! ```

/// The types in features that a script cannot name. Those features are not checked.
const UNEXPORTED: [&str; 6] =
    [" bigEndian", " littleEndian", " nativeEndian", " intType]", "(testDeps,", "Delta d"];

/// The first line of the script, which gets its other imports as any script does.
pub fn imports(path: &str) -> String {
    // To a script, `rand` would be the second version.
    let other = if path == "math/big" { r#"; import "math/rand""# } else { "" };
    format!("import . {path:?}{other}")
}

/// What the feature is about, such as `Reader.Len`, and the package-level name in that.
pub fn name(feature: &str) -> (String, &str) {
    let (keyword, rest) = feature.split_once(' ').unwrap();
    let owner = identifier(rest.trim_start_matches(['(', '*']));
    let member = match keyword {
        "method" => rest.split_once(") ").map(|(_, method)| method),
        _ => member(rest).map(|(_, member)| member),
    };
    (member.map_or(owner.to_owned(), |member| format!("{owner}.{}", identifier(member))), owner)
}

/// `all` is needed for the constraints of a generic type, which its members do not repeat.
pub fn declaration(feature: &str, all: &[String]) -> String {
    let (keyword, rest) = feature.split_once(' ').unwrap();
    let (_, owner) = name(feature);
    if UNEXPORTED.iter().any(|ty| feature.contains(ty)) {
        return String::new();
    }

    let definition = match keyword {
        "method" | "type" => {
            let start = format!("type {owner}[");
            all.iter()
                .find(|other| other.starts_with(&start))
                .map_or("", |other| &other[start.len() - 1..])
        }
        _ => &rest[owner.len()..],
    };
    let parameters = bracketed(definition);
    let instance = format!("{owner}{}", arguments(parameters));

    // The files write a structure without a name as just `struct`.
    let rest = rest.replace("chan struct", "chan struct{}");
    let after_name = || {
        let after = &rest[owner.len()..];
        &after[bracketed(after).len()..]
    };
    let statement = match keyword {
        "const" => constant(owner, after_name().trim_start()),
        "var" => format!("var _ *{} = &{owner}", after_name()),
        "func" => format!("var _ func{} = {instance}", after_name()),
        "method" => {
            let (receiver, method) = rest[1..].split_once(") ").unwrap();
            format!("var _ interface{{ {method} }} = *new({receiver})")
        }
        _ => of_type(&instance, after_name()),
    };
    format!("func _{parameters}() {{ {statement} }}").replace('$', "Parameter")
}

fn constant(name: &str, fact: &str) -> String {
    if let Some(value) = fact.strip_prefix("= ") {
        // An approximation is followed by the exact value, which may be a fraction.
        let exact = match value.split_once("  // ") {
            Some((_, number)) if !number.starts_with('"') => number.replace('/', ".0/") + ".0",
            Some((_, text)) => text.to_owned(),
            None => value.to_owned(),
        };
        // A map cannot have the same constant key twice.
        return format!("_ = map[bool]int{{false: 0, {name} == {exact}: 1}}");
    }

    match fact.strip_prefix("ideal-") {
        // Only an untyped constant can become a type that is new.
        Some("bool") => format!("type fresh bool; const _ fresh = {name}"),
        Some("string") => format!("type fresh string; const _ fresh = {name}"),
        Some(_) => format!("type fresh float64; const _ fresh = {name}"),
        None => format!("const _ {fact} = {name}; var _ *{fact} = new({name})"),
    }
}

fn of_type(name: &str, fact: &str) -> String {
    match (member(fact), fact.trim_start()) {
        (Some(("interface", "unexported methods")), _) | (None, "struct") => {
            format!("var _ {name}")
        }
        (Some(("interface", method)), _) => format!("var _ interface{{ {method} }} = *new({name})"),
        (Some((_, field)), _) => {
            let (field, ty) = match field.split_once(' ').unwrap() {
                ("embedded", ty) => (ty.rsplit(['*', '.']).next().unwrap(), ty),
                named => named,
            };
            match ty.strip_suffix("struct") {
                Some(array) => format!("var _ *{array}int = new([len({name}{{}}.{field})]int)"),
                None => format!("var _ *{ty} = &new({name}).{field}"),
            }
        }
        (None, alias) if alias.starts_with("= ") => format!("var _ *{} = new({name})", &alias[2..]),
        // It may be a constraint, which no variable can have.
        (None, methods) if methods.starts_with("interface") => {
            format!("type _ interface{{ {name} }}")
        }
        (None, underlying) => format!("_ = (*{underlying})(new({name}))"),
    }
}

/// Whether a type's feature is about a part of a `struct` or an `interface`, and that part.
fn member(feature: &str) -> Option<(&'static str, &str)> {
    let within = |kind| Some((kind, feature.split_once(&format!(" {kind}, "))?.1));
    within("struct").or_else(|| within("interface"))
}

fn identifier(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
}

/// The list of type parameters that `text` starts with, or nothing.
fn bracketed(text: &str) -> &str {
    let mut depth = 0;
    let end = text.find(|c| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        depth == 0
    });
    if text.starts_with("[$") { &text[..=end.unwrap()] } else { "" }
}

/// `[$0, $1]` for a list of two type parameters.
fn arguments(parameters: &str) -> String {
    let names = (0..).map(|index| format!("${index}"));
    let names: Vec<_> = names.take_while(|name| parameters.contains(name)).collect();
    if names.is_empty() { String::new() } else { format!("[{}]", names.join(", ")) }
}

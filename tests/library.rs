//! A program checks only the library code that it uses, so this checks all of it, a test a package.
//! It also holds the gol half of each to the Rust half. What needs Go's tree is ignored where there
//! is none.

mod support;

use std::collections::BTreeMap;

use gol::check::{Checker, MemberKind, ObjectId};
use gol::diagnostics::{self, Diagnostic};
use gol::driver::Driver;
use gol::load::library::{Index, is_built_in, parse_whole, registers_itself};
use gol::load::missing::go_packages;
use gol::load::tree::{GoTree, NAMED_BY_BUILT_IN, Text, import_target};
use gol::syntax::ast::{Decl, Item};
use gol::syntax::{parse_declaration, parse_file};
use gol::types::{MemberName, TypeKind};
use gol::{Compiler, Settings};
use gol_library::{PACKAGES, Package};
use gol_runtime::bind::{Time, Twin};
use libtest_mimic::{Arguments, Failed, Trial};

fn main() {
    let has_tree = support::has_go_tree();
    let built_in = PACKAGES.iter().map(|package| {
        let needs_tree = imports(package.files).iter().any(|path| !is_built_in(path));
        Trial::test(package.path, || test(package)).with_ignored_flag(needs_tree && !has_tree)
    });
    let trials = built_in.chain(trials_of_go_tree(has_tree));

    let twins = gol_library::TWINS.iter().chain(gol_runtime::exports::TWINS).copied().flatten();
    let layouts =
        twins.map(|twin| Trial::test(format!("layout of {}", twin.name), || compare_layouts(twin)));
    let time = Trial::test("unbounded natives", only_known_natives_are_unbounded);
    let ties = Trial::test("ties to Go's tree", ties_to_the_tree_are_known);
    let embedded = Trial::test("Go's tree in an embedded script", a_host_can_offer_the_tree);
    libtest_mimic::run(
        &Arguments::from_args(),
        trials.chain(layouts).chain([time, ties, embedded.with_ignored_flag(!has_tree)]).collect(),
    )
    .exit();
}

/// The natives that hold their P for as long as their input takes.
/// docs/internals/runtime.md tells of them.
const UNBOUNDED: &[&str] = &[
    "compose",
    "feed",
    "fillByChance",
    "growslice",
    "makemap",
    "permute",
    "resume",
    "runsOf",
    "scanBuffered",
    "takeLine",
    "window_makeRoom",
];

fn only_known_natives_are_unbounded() -> Result<(), Failed> {
    let natives = PACKAGES.iter().flat_map(Package::natives);
    let mut new = natives.filter(|native| {
        native.effects.time == Time::Unbounded && !UNBOUNDED.contains(&native.name)
    });
    match new.next() {
        Some(native) => Err(format!("{} can hold up the scheduler", native.name).into()),
        None => Ok(()),
    }
}

/// Each Rust field covers whole gol fields, and starts where its namesake does if it has one.
fn compare_layouts(twin: &Twin) -> Result<(), Failed> {
    let mut checker = Checker::new(Default::default(), Default::default());
    let (path, name) = twin.name.rsplit_once('.').ok_or("the name has no package")?;
    let object = checker.library_object(path, name).ok_or("gol declares no such type")?;
    checker
        .ensure_checked(object)
        .map_err(|errors| diagnostics::render(&errors, &checker.sources, false))?;
    let ty = checker.object(object).ty;
    let TypeKind::Struct(fields) = checker.underlying_kind(ty) else {
        return Err("it is no struct".into());
    };

    let size = checker.size_of(ty) as usize;
    if twin.size > size || twin.size < size && !twin.is_start {
        return Err(format!("it has {} bytes in Rust, and {size} in gol", twin.size).into());
    }

    let starts: Vec<usize> =
        checker.field_offsets(ty).iter().map(|&offset| offset as usize).collect();
    let ends: Vec<usize> = fields
        .iter()
        .zip(&starts)
        .map(|(field, start)| start + checker.size_of(field.ty) as usize)
        .collect();
    for field in twin.fields {
        let end = field.offset + field.size;
        let is_whole =
            starts.contains(&field.offset) && (ends.contains(&end) || starts.contains(&end));
        let plain_name = field.name.replace('_', "");
        let namesake = fields
            .iter()
            .position(|other| other.name.symbol.to_string().eq_ignore_ascii_case(&plain_name));
        if !is_whole || namesake.is_some_and(|index| starts[index] != field.offset) {
            return Err(format!(
                "{} is at {}..{end} in Rust, but not in gol",
                field.name, field.offset
            )
            .into());
        }
    }
    Ok(())
}

fn test(package: &Package) -> Result<(), Failed> {
    let mut checker = Checker::new(Default::default(), Default::default());
    compare_index_with_parser(&mut checker, package.files)
        .and_then(|()| check_whole(&mut checker, package))
        .map_err(|errors| diagnostics::render(&errors, &checker.sources, false))?;

    let checker = Checker::new(Default::default(), Default::default());
    let mut driver = Driver::new(checker, Default::default())?;
    lower_all(&mut driver, package)
        .map_err(|errors| diagnostics::render(&errors, &driver.checker().sources, false).into())
}

/// Lowering a function without a body compares its words with its native's.
fn lower_all(driver: &mut Driver, package: &Package) -> Result<(), Vec<Diagnostic>> {
    let objects = check_on_demand(driver.checker(), package.path, package.files)?;
    let errors: Vec<_> = objects
        .into_iter()
        .filter_map(|object| driver.try_lowering(object).err())
        .flatten()
        .collect();
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

fn check_whole(checker: &mut Checker, package: &Package) -> Result<(), Vec<Diagnostic>> {
    let package = parse_whole(package, &mut checker.sources, &mut checker.node_ids)?;
    checker.check_library_package(package)
}

/// Reaches each declaration as a running program would, and returns them.
fn check_on_demand(
    checker: &mut Checker,
    path: &str,
    files: &[Text],
) -> Result<Vec<ObjectId>, Vec<Diagnostic>> {
    let index = Index::new(files, &mut Default::default());
    let mut objects = Vec::new();
    for name in index.names.keys().filter(|&&name| name != "_") {
        let object = checker.library_object(path, name).expect(name);
        checker.ensure_checked(object)?;
        objects.push(object);
        for &(method, _) in index.methods.get(name).into_iter().flatten() {
            let owner = checker.object(object);
            let ty = owner.ty;
            let method = MemberName::new(method.into(), owner.package.unwrap());
            match checker.lookup_field_or_method(ty, method).map(|member| member.kind) {
                Some(MemberKind::Method { func, .. }) => {
                    checker.ensure_checked(func)?;
                    objects.push(func);
                }
                _ => panic!("{name}.{} cannot be found", method.symbol),
            }
        }
    }
    Ok(objects)
}

/// The index reads lines and the parser reads tokens; they must find the same declarations.
fn compare_index_with_parser(checker: &mut Checker, files: &[Text]) -> Result<(), Vec<Diagnostic>> {
    let Checker { sources, node_ids, .. } = checker;
    let index = Index::new(files, sources);

    let mut parsed = Vec::new();
    for file in &index.files {
        let tree = parse_file(sources, file.span, node_ids)?;
        let paths = tree.imports.iter().map(|import| &import.path);
        assert!(paths.eq(file.imports.iter().map(|import| import.path)));
        parsed.extend(tree.items.iter().flat_map(declared_names));
    }

    let mut indexed = Vec::new();
    let names = index.names.iter().map(|(&name, &location)| (name, location));
    let inits = index.inits.iter().map(|&location| ("init", location));
    for (name, location) in names.chain(inits).chain(index.methods.values().flatten().copied()) {
        let item = parse_declaration(sources, location.span, node_ids)?;
        assert!(declared_names(&item).contains(&name), "{name}");
        indexed.push(name);
    }

    // A stand-in declares a name again.
    for names in [&mut parsed, &mut indexed] {
        names.retain(|&name| name != "_");
        names.sort_unstable();
        names.dedup();
    }
    assert_eq!(indexed, parsed);
    Ok(())
}

fn declared_names(item: &Item) -> Vec<&'static str> {
    match item {
        Item::Func(func) => vec![func.name.name.as_str()],
        Item::Decl(Decl::Type(specs)) => specs.iter().map(|spec| spec.name.name.as_str()).collect(),
        Item::Decl(Decl::Const(specs) | Decl::Var(specs)) => {
            specs.iter().flat_map(|spec| &spec.names).map(|ident| ident.name.as_str()).collect()
        }
        Item::Stmt(_) => Vec::new(),
    }
}

fn trials_of_go_tree(has_tree: bool) -> Vec<Trial> {
    if !has_tree {
        let absent = || Err("there is no Go tree".into());
        return vec![Trial::test("Go's packages", absent).with_ignored_flag(true)];
    }
    let trial = |(path, files): (String, Vec<Text>)| {
        Trial::test(format!("Go's {path}"), move || {
            gol::with_large_stack(|| test_in_tree(&path, &files))?
        })
    };
    packages_of_go_tree().into_iter().map(trial).collect()
}

/// All that a program's imports can lead to.
fn packages_of_go_tree() -> BTreeMap<String, Vec<Text>> {
    let mut tree = GoTree::default();
    let mut packages = BTreeMap::new();
    let mut pending: Vec<String> = go_packages().map(str::to_owned).collect();
    while let Some(path) = pending.pop() {
        if !is_built_in(&path) && !packages.contains_key(&path) {
            let files = tree.files(&path).expect(&path);
            pending.extend(imports(&files));
            packages.insert(path, files);
        }
    }
    packages
}

fn a_host_can_offer_the_tree() -> Result<(), Failed> {
    let source = "import \"html\"\nfunc escape(s string) string { return html.EscapeString(s) }";
    assert!(Compiler::new().compile("s.gol", source).is_err());

    // SAFETY: the tree is Go's own, and the script has one goroutine.
    let compiler = unsafe { Compiler::new().with_go_tree() };
    let mut script = compiler.compile("s.gol", source)?.instance(Settings::new());
    assert_eq!(script.call("escape", ("a<b".to_owned(),)), Ok("a&lt;b".to_owned()));

    let refusal = compiler.allow(["fmt"]).compile("s.gol", source).unwrap_err();
    assert_eq!(refusal.diagnostics[0].message, "package html is not allowed here");
    Ok(())
}

/// The checker goes by these, so as not to index every package.
fn ties_to_the_tree_are_known() -> Result<(), Failed> {
    for package in PACKAGES {
        let inits = Index::new(package.files, &mut Default::default()).inits;
        assert_eq!(!inits.is_empty(), registers_itself(package.path), "{}", package.path);
        for import in imports(package.files).iter().filter(|path| !is_built_in(path)) {
            assert!(NAMED_BY_BUILT_IN.contains(&import.as_str()), "{import} is not listed");
        }
    }
    Ok(())
}

fn imports(files: &[Text]) -> Vec<String> {
    let index = Index::new(files, &mut Default::default());
    let imports = index.files.iter().flat_map(|file| &file.imports);
    imports.map(|import| import_target(import.path)).collect()
}

fn test_in_tree(path: &str, files: &[Text]) -> Result<(), Failed> {
    let mut checker = Checker::new(Default::default(), Default::default());
    let objects = compare_index_with_parser(&mut checker, files)
        .and_then(|()| check_on_demand(&mut checker, path, files))
        .map_err(|errors| diagnostics::render(&errors, &checker.sources, false))?;

    for object in objects.into_iter().map(|object| checker.object(object)) {
        let lacks_body = object.as_func().is_some_and(|func| func.decl.body.is_none());
        if lacks_body && !may_lack_body(path, object.name.as_str()) {
            return Err(format!("{} needs a stand-in", object.name).into());
        }
    }
    Ok(())
}

/// Of Go's packages, only the runtime calls the assembly in these. Go declares the functions whose names
/// begin with "bad" for the sake of others' linknames.
fn may_lack_body(path: &str, function: &str) -> bool {
    matches!(path, "internal/abi" | "internal/cpu")
        || path.starts_with("internal/runtime/")
        || function.starts_with("bad")
}

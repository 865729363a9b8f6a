//! A program checks only the library code that it uses, so this checks all of it, a test a package.
//! It also holds the gol half of each to the Rust half.

use gol::check::{Checker, MemberKind, ObjectId};
use gol::diagnostics::{self, Diagnostic};
use gol::driver::Driver;
use gol::load::library::{Index, parse_whole};
use gol::types::{MemberName, TypeKind};
use gol_library::{PACKAGES, Package};
use gol_runtime::bind::{Time, Twin};
use libtest_mimic::{Arguments, Failed, Trial};

fn main() {
    let trials = PACKAGES.iter().map(|package| Trial::test(package.path, || test(package)));
    let twins = gol_library::TWINS.iter().chain(gol_runtime::exports::TWINS).copied().flatten();
    let layouts =
        twins.map(|twin| Trial::test(format!("layout of {}", twin.name), || compare_layouts(twin)));
    let time = Trial::test("unbounded natives", only_known_natives_are_unbounded);
    libtest_mimic::run(&Arguments::from_args(), trials.chain(layouts).chain([time]).collect())
        .exit();
}

/// The natives that hold their P for as long as their input takes. docs/runtime.md tells users of them.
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
    check_whole(&mut checker, package)
        .map_err(|errors| diagnostics::render(&errors, &checker.sources, false))?;

    let checker = Checker::new(Default::default(), Default::default());
    let mut driver = Driver::new(checker, Default::default())?;
    lower_all(&mut driver, package)
        .map_err(|errors| diagnostics::render(&errors, &driver.checker().sources, false).into())
}

/// Lowering a function without a body compares its words with its native's.
fn lower_all(driver: &mut Driver, package: &Package) -> Result<(), Vec<Diagnostic>> {
    let objects = check_on_demand(driver.checker(), package)?;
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
    package: &Package,
) -> Result<Vec<ObjectId>, Vec<Diagnostic>> {
    let index = Index::new(package.files, &mut Default::default());
    let mut objects = Vec::new();
    for name in index.names.keys() {
        let object = checker.library_object(package.path, name).expect(name);
        checker.ensure_checked(object)?;
        objects.push(object);
        for &(method, _) in index.methods.get(name).into_iter().flatten() {
            let owner = checker.object(object);
            let (ty, method) = (owner.ty, MemberName::new(method.into(), owner.package.unwrap()));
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

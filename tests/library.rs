//! A program checks only the library code that it uses, so this checks all of it, a test a package.

use gol::check::{Checker, MemberKind};
use gol::diagnostics::{self, Diagnostic};
use gol::load::library::{Index, parse_whole};
use gol::types::MemberName;
use gol_library::{PACKAGES, Package};
use libtest_mimic::{Arguments, Failed, Trial};

fn main() {
    let trials = PACKAGES.iter().map(|package| Trial::test(package.path, || test(package)));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

fn test(package: &Package) -> Result<(), Failed> {
    for check in [check_whole, check_on_demand] {
        let mut checker = Checker::new(Default::default(), Default::default());
        check(&mut checker, package)
            .map_err(|errors| diagnostics::render(&errors, &checker.sources, false))?;
    }
    Ok(())
}

fn check_whole(checker: &mut Checker, package: &Package) -> Result<(), Vec<Diagnostic>> {
    let package = parse_whole(package, &mut checker.sources, &mut checker.node_ids)?;
    checker.check_library_package(package)
}

/// Reaches each declaration as a running program would.
fn check_on_demand(checker: &mut Checker, package: &Package) -> Result<(), Vec<Diagnostic>> {
    let index = Index::new(package.files, &mut Default::default());
    for name in index.names.keys() {
        let object = checker.library_object(package.path, name).expect(name);
        checker.ensure_checked(object)?;
        for &(method, _) in index.methods.get(name).into_iter().flatten() {
            let owner = checker.object(object);
            let (ty, method) = (owner.ty, MemberName::new(method.into(), owner.package.unwrap()));
            match checker.lookup_field_or_method(ty, method).map(|member| member.kind) {
                Some(MemberKind::Method { func, .. }) => checker.ensure_checked(func)?,
                _ => panic!("{name}.{} cannot be found", method.symbol),
            }
        }
    }
    Ok(())
}

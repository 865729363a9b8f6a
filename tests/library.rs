//! A program checks only the library code that it uses, so this checks all of it, a test a package.

use gol::check::Checker;
use gol::diagnostics;
use gol_runtime::library::{PACKAGES, Package};
use libtest_mimic::{Arguments, Failed, Trial};

fn main() {
    let trials = PACKAGES.iter().map(|package| Trial::test(package.path, || check(package)));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

fn check(package: &Package) -> Result<(), Failed> {
    let mut checker = Checker::new(Default::default(), Default::default());
    checker
        .check_library_package(package)
        .map_err(|errors| diagnostics::render(&errors, &checker.sources, false).into())
}

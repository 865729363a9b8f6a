//! Finds the test functions of a package, and writes the Go source that hands them to package testing.

use std::path::Path;

use super::{Coverage, Suite, cover, example, is_test};
use crate::diagnostics::Diagnostic;
use crate::load::files::Reader;
use crate::syntax::ast::{ExprKind, File, FuncDecl, Item};

/// A kind of function that package testing runs.
#[derive(Clone, Copy)]
struct Kind {
    prefix: &'static str,
    /// The type of testing's that its parameter points to.
    parameter: Option<&'static str>,
    /// The type of testing's that describes one.
    element: &'static str,
}

/// In the order of the arguments of `testing.MainStart`.
const KINDS: [Kind; 4] = [
    Kind { prefix: "Test", parameter: Some("T"), element: "InternalTest" },
    Kind { prefix: "Benchmark", parameter: Some("B"), element: "InternalBenchmark" },
    Kind { prefix: "Fuzz", parameter: Some("F"), element: "InternalFuzzTarget" },
    Kind { prefix: "Example", parameter: None, element: "InternalExample" },
];

#[derive(Default)]
pub struct Harness {
    /// Of all but the benchmarks.
    pub names: Vec<String>,
    imports: Vec<String>,
    /// The elements of a slice literal for each of [`KINDS`].
    lists: [String; KINDS.len()],
    test_main: Option<String>,
    /// How many functions it names.
    found: usize,
}

/// A package that is initialised before all others.
pub fn prelude(suite: &Suite, pwd: Option<&Path>, coverage: Option<&Coverage>) -> String {
    let path = quoted(suite.path.as_bytes());
    let mut statements = format!("testrun.Package, testrun.Binary = {path}, os.Args[0]");
    statements += "; os.Args = testrun.Arguments(os.Args)";
    if let Some(pwd) = pwd {
        statements +=
            &format!("; os.Setenv(\"PWD\", {})", quoted(pwd.as_os_str().as_encoded_bytes()));
    }

    let mut imports = r#""internal/testrun"; "os""#.to_owned();
    if let Some(Coverage { mode, scope }) = coverage {
        let scope = scope.as_ref().map_or("", |(patterns, _)| patterns);
        let [mode, scope, blocks] =
            [mode.name(), scope, &suite.blocks].map(|text| quoted(text.as_bytes()));
        imports += &format!("; counters \"{}\"", cover::PACKAGE);
        statements += &format!(
            "; testrun.Cover = testrun.Coverage{{{mode}, {scope}, {blocks}, counters.Counts[:]}}"
        );
    }
    format!("package testinit\nimport ({imports})\nfunc init() {{ {statements} }}\n")
}

impl Harness {
    pub fn collect(&mut self, path: &str, files: &[File], reader: &mut Reader) {
        let alias = format!("p{}", self.imports.len());
        let found_before = self.found;
        for file in files {
            if !is_test(file, reader.sources) {
                continue;
            }
            for item in &file.items {
                if let Item::Func(func) = item
                    && func.receiver.is_none()
                    && let Err(title) = self.add(&alias, func, reader)
                {
                    reader.errors.push(Diagnostic::new(func.name.span, title));
                }
            }
        }

        let name = if self.found > found_before { &alias } else { "_" };
        self.imports.push(format!("import {name} {}\n", quoted(path.as_bytes())));
    }

    fn add(&mut self, alias: &str, func: &FuncDecl, reader: &Reader) -> Result<(), String> {
        let name = func.name.name.as_str();
        if name == "TestMain" && !takes(func, Some("T")) {
            expect_parameter(func, "M")?;
            self.found += 1;
            return match self.test_main.replace(format!("{alias}.TestMain")) {
                Some(_) => Err("multiple definitions of TestMain".to_owned()),
                None => Ok(()),
            };
        }

        let has_prefix = |prefix| {
            name.strip_prefix(prefix)
                .is_some_and(|rest: &str| !rest.starts_with(char::is_lowercase))
        };
        let Some(kind) = KINDS.iter().position(|kind| has_prefix(kind.prefix)) else {
            return Ok(());
        };

        let expectation = match KINDS[kind].parameter {
            Some(parameter) => {
                expect_parameter(func, parameter)?;
                String::new()
            }
            None => {
                let body = func.body.as_ref().filter(|_| takes(func, None));
                match body.and_then(|body| example::expected(reader.sources.text(body.span))) {
                    Some((output, unordered)) => {
                        format!(", {}, {unordered}", quoted(output.as_bytes()))
                    }
                    None => return Ok(()),
                }
            }
        };

        self.found += 1;
        self.lists[kind] += &format!("\t\t{{\"{name}\", {alias}.{name}{expectation}}},\n");
        if KINDS[kind].prefix != "Benchmark" {
            self.names.push(name.to_owned());
        }
        Ok(())
    }

    /// It returns if the tests pass, so that their goroutines can be examined for leaks.
    pub fn main(&self) -> String {
        let imports = self.imports.concat();
        let list = |(Kind { element, .. }, list)| format!("[]testing.{element}{{\n{list}\t}}, ");
        let lists: String = KINDS.into_iter().zip(&self.lists).map(list).collect();
        let run = self.test_main.as_ref().map_or("m.Run()".to_owned(), |main| format!("{main}(m)"));
        format!(
            "package main\nimport (\"internal/testrun\"; \"os\"; \"testing\")\n{imports}\
             func main() {{\n\tm := testing.MainStart(nil, {lists})\n\t{run}\n\
             \tif testrun.Status != 0 {{ os.Exit(testrun.Status) }}\n}}\n"
        )
    }
}

fn expect_parameter(func: &FuncDecl, ty: &str) -> Result<(), String> {
    if takes(func, Some(ty)) {
        return Ok(());
    }
    let name = func.name.name;
    let parameter = ty.to_lowercase();
    Err(format!("wrong signature for {name}, must be: func {name}({parameter} *testing.{ty})"))
}

/// Whether it has no results, and no parameters but a pointer to a type of this name. Whose type
/// that is, the checker will see.
fn takes(func: &FuncDecl, pointee: Option<&str>) -> bool {
    let signature = &func.signature;
    let fits = match (&signature.params[..], pointee) {
        ([], None) => true,
        ([only], Some(wanted)) if only.names.len() <= 1 => match &only.ty.kind {
            ExprKind::Star(base) => matches!(
                &base.kind,
                ExprKind::Ident(name) | ExprKind::Selector { name, .. } if name.name == wanted
            ),
            _ => false,
        },
        _ => false,
    };
    fits && signature.results.is_empty() && !signature.is_variadic && func.type_params.is_empty()
}

/// A Go string literal.
fn quoted(text: &[u8]) -> String {
    let escaped = text.iter().map(|&byte| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

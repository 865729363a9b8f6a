//! Go's own formatter, compiled from Go's tree and run as an embedded script.

use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::outline::{self, Piece};
use crate::{Compiler, Error, Instance, Program, Settings};

pub struct Gofmt {
    program: Program,
    instance: Instance,
}

impl Gofmt {
    pub fn new() -> Result<Gofmt, Box<Diagnostic>> {
        let compiled = Compiler::for_own_scripts().compile("gofmt.gol", include_str!("gofmt.gol"));
        let program = compiled.map_err(|error| {
            let cause = &error.diagnostics[0];
            Diagnostic::new(Span::default(), format!("cannot format: {}", cause.message))
                .or_hint(cause.hint.clone())
        })?;
        Ok(Gofmt { instance: program.instance(Settings::new()), program })
    }

    /// Formats a file that has a package clause.
    ///
    /// Go 1.26 refuses a generic method, so it gets each as two declarations that are joined afterwards:
    ///
    /// ```text
    /// func (l List[E]) _seam()
    /// func Map[F any](f func(E) F) List[F] {
    /// ```
    pub fn format(&mut self, file: &str) -> Result<String, String> {
        let mut seam = "_seam".to_owned();
        while file.contains(&seam) {
            seam += &seam.clone();
        }
        seam += "()\nfunc ";

        let mut split = String::new();
        let mut copied = 0;
        for piece in outline::pieces(file) {
            if let Some(name) = start_of_generic_method_name(&piece, file) {
                split.extend([&file[copied..name], &seam]);
                copied = name;
            }
        }
        split += &file[copied..];
        Ok(self.call(&split)?.replace(&seam, ""))
    }

    fn call(&mut self, file: &str) -> Result<String, String> {
        self.instance.call("gofmt", (file,)).map_err(|error| {
            // Any other failure may have ended the instance.
            if !matches!(error, Error::Returned(_)) {
                self.instance = self.program.instance(Settings::new());
            }
            error.to_string()
        })
    }
}

fn start_of_generic_method_name(piece: &Piece, file: &str) -> Option<usize> {
    let name = piece.name.clone().filter(|_| piece.is_method(file))?;
    file[name.end..].trim_start().starts_with('[').then_some(name.start)
}

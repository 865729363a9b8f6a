//! The version of the language that each file is written in, and the features that it therefore lacks.

use std::collections::BTreeMap;

use super::Checker;
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::GoVersion;

/// The files that are not written in the latest version: by its start, each one's end and version.
#[derive(Default)]
pub(super) struct Versions(BTreeMap<u32, (u32, GoVersion)>);

impl Versions {
    pub fn add(&mut self, file: Span, version: GoVersion) {
        if version < GoVersion::LATEST {
            self.0.insert(file.start, (file.end, version));
        }
    }

    fn at(&self, code: Span) -> GoVersion {
        match self.0.range(..=code.start).next_back() {
            Some((_, &(end, version))) if code.start < end => version,
            _ => GoVersion::LATEST,
        }
    }
}

impl Checker {
    /// Whether the code is older than Go 1.22, so that a loop's iterations share its variables.
    pub fn shares_loop_variables(&self, code: Span) -> bool {
        self.versions.at(code).shares_loop_variables()
    }

    /// Whether the code is older than Go 1.`minor`.
    pub(super) fn is_older(&self, code: Span, minor: u32) -> bool {
        self.versions.at(code) < GoVersion(minor)
    }

    /// Reports a feature that came with Go 1.`minor`, if the code that uses it is older.
    pub(super) fn require_version(&mut self, code: Span, minor: u32, feature: &str) {
        if self.is_older(code, minor) {
            let GoVersion(own) = self.versions.at(code);
            let error = Diagnostic::new(code, format!("{feature} requires go1.{minor} or later"));
            self.report(error.with_hint(format!(
                "this file is Go 1.{own}, by its //go:build line or else by the go line of its go.mod"
            )));
        }
    }

    /// Go 1.13 added most of the ways to write a number.
    pub(super) fn require_version_of_number(&mut self, literal: Span) {
        if !self.is_older(literal, 13) {
            return;
        }
        let feature = match self.sources.text(literal).to_ascii_lowercase() {
            text if text.contains('_') => "underscore in numeric literal",
            text if text.starts_with("0b") => "binary literal",
            text if text.starts_with("0o") => "0o/0O-style octal literal",
            text if text.starts_with("0x") && text.contains(['p', 'i']) => {
                "hexadecimal floating-point literal"
            }
            _ => return,
        };
        self.require_version(literal, 13, feature);
    }
}

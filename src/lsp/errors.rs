//! The errors that the editor shows in a document.

use gen_lsp_types::{self as protocol, DiagnosticRelatedInformation, DiagnosticSeverity, Range};

use super::document::{Document, Lines};
use super::workspace::{Analysis, Workspace};
use crate::diagnostics::Diagnostic;

pub fn of(workspace: &mut Workspace, document: &Document) -> Vec<protocol::Diagnostic> {
    if workspace.is_standard(document) {
        return Vec::new();
    }
    let Analysis { checker, load_errors: mut errors, mut check_errors } =
        workspace.check(document, &document.text, None);

    let name = document.name();
    let sources = &checker.sources;
    let own_file = |error: &Diagnostic| sources.file(error.span).filter(|file| file.name == name);

    // If another file could not be loaded, whatever it declares would seem to be undefined.
    if errors.iter().all(|error| own_file(error).is_some()) {
        check_errors.retain(|error| {
            own_file(error).is_some() && errors.iter().all(|earlier| earlier.span != error.span)
        });
        errors.extend(check_errors);
    }

    let lines = Lines::new(&document.text);
    let convert = |error: Diagnostic| {
        let mut message = explanation(&error);
        let range = match own_file(&error) {
            Some(file) => lines.range(file.range(error.span)),
            // What lies elsewhere is shown at the top.
            None => Range::default(),
        };
        if own_file(&error).is_none() && sources.file(error.span).is_some() {
            message = format!("{}: {message}", sources.position(error.span));
        }

        let related = error.secondary.into_iter().filter_map(|label| {
            let location = workspace.locate(&checker, label.span).ok()??;
            Some(DiagnosticRelatedInformation { location, message: label.text })
        });
        protocol::Diagnostic {
            range,
            severity: Some(DiagnosticSeverity::Error),
            source: Some("gol".to_owned()),
            message: message.into(),
            related_information: Some(related.collect()),
            ..Default::default()
        }
    };
    errors.into_iter().map(convert).collect()
}

/// The title, and on further lines the label and the hint.
pub fn explanation(error: &Diagnostic) -> String {
    let mut lines = vec![error.title.as_str(), &error.label];
    lines.extend(error.hint.as_deref());
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

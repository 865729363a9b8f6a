//! Formatting, as edits of only the lines that change, so that the cursor and marks stay where they are.

use gen_lsp_types::TextEdit;
use similar::DiffTag;

use super::document::{Document, Lines};
use super::{Failure, errors};
use crate::format::{self, Formatter};
use crate::load;
use crate::source::SourceMap;

/// None if there is a syntax error, which the editor is showing already.
pub fn formatting(
    document: &Document,
    formatter: &mut Option<Formatter>,
) -> Result<Option<Vec<TextEdit>>, Failure> {
    let formatter = match formatter {
        Some(formatter) => formatter,
        none => none.insert(Formatter::new().map_err(|error| errors::explanation(&error))?),
    };

    let old = &*document.text;
    let mut sources = SourceMap::new();
    let formatted = load::add_text(document.name(), Ok(old.into()), &mut sources)
        .and_then(|span| formatter.format(&sources, span));
    let Ok(mut new) = formatted else { return Ok(None) };
    // How lines end is a setting of the editor's, which no edit changes.
    if old.contains("\r\n") {
        new = new.replace('\n', "\r\n");
    }

    let old_lines = Lines::new(old);
    let new_lines = Lines::new(&new);
    let mut edits = Vec::new();
    for step in format::difference(old, &new).ops() {
        let (tag, removed, added) = step.as_tag_tuple();
        if tag != DiffTag::Equal {
            let range = old_lines.range(old_lines.offsets_of(removed));
            edits.push(TextEdit { range, new_text: new[new_lines.offsets_of(added)].to_owned() });
        }
    }
    Ok(Some(edits))
}

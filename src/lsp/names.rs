//! The questions about the name at the cursor: what it is, where it is declared, and how it could go on.

use gen_lsp_types::{
    CompletionItem, CompletionItemKind, Hover, Location, MarkupContent, MarkupKind, Range,
    TextDocumentPositionParams as Cursor,
};

use super::Failure;
use super::document::Lines;
use super::workspace::Workspace;
use crate::check::{Candidate, Checker, Description, NameKind};
use crate::completion::{Completion, word_around};
use crate::doc;
use crate::source::{SourceMap, Span};
use crate::syntax::mend::mend;

pub fn hover(workspace: &mut Workspace, cursor: Cursor) -> Result<Option<Hover>, Failure> {
    let Some(name) = name_at(workspace, cursor)? else { return Ok(None) };
    let code = match doc::predeclared(&name.text) {
        Some(code) if name.description.declared == Span::default() => code,
        _ => comment_on(&name.description, &name.checker.sources) + &name.description.heading,
    };

    // Within a fence that is longer than any of its own, a comment is not read as Markdown.
    let longest = code.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let value = format!("{fence}go\n{code}\n{fence}");
    let contents = MarkupContent { kind: MarkupKind::Markdown, value }.into();
    Ok(Some(Hover { contents, range: Some(name.range) }))
}

pub fn definition(workspace: &mut Workspace, cursor: Cursor) -> Result<Option<Location>, Failure> {
    let Some(name) = name_at(workspace, cursor)? else { return Ok(None) };
    Ok(workspace.locate(&name.checker, name.description.declared)?)
}

pub fn completions(
    workspace: &mut Workspace,
    cursor: Cursor,
) -> Result<Vec<CompletionItem>, Failure> {
    let document = workspace.document(&cursor.text_document.uri)?;
    let offset = Lines::new(&document.text).offset(cursor.position);
    let Some(completion) = Completion::at(&document.text, offset) else { return Ok(Vec::new()) };

    let mut checker = workspace.check(&document, &completion.source, None).checker;
    let fits = |name: &str, word: &str| name.to_lowercase().starts_with(&word.to_lowercase());
    let candidates = completion.candidates(&mut checker, fits);
    Ok(candidates.iter().filter_map(|candidate| item(candidate, &mut checker)).collect())
}

fn item(candidate: &Candidate, checker: &mut Checker) -> Option<CompletionItem> {
    let description = checker.describe_meaning(&candidate.meaning)?;
    let kind = match description.kind {
        NameKind::Constant => CompletionItemKind::Constant,
        NameKind::Variable => CompletionItemKind::Variable,
        NameKind::Type => CompletionItemKind::Class,
        NameKind::Function => CompletionItemKind::Function,
        NameKind::Method => CompletionItemKind::Method,
        NameKind::Field => CompletionItemKind::Field,
        NameKind::Package => CompletionItemKind::Module,
        NameKind::Keyword => CompletionItemKind::Keyword,
    };
    let first_line = description.heading.lines().next();
    Some(CompletionItem {
        label: candidate.name.to_owned(),
        kind: Some(kind),
        detail: first_line.map(|line| line.trim_end_matches([' ', '{']).to_owned()),
        ..CompletionItem::default()
    })
}

struct Name {
    text: String,
    range: Range,
    description: Description,
    checker: Checker,
}

fn name_at(workspace: &mut Workspace, cursor: Cursor) -> Result<Option<Name>, Failure> {
    let document = workspace.document(&cursor.text_document.uri)?;
    let lines = Lines::new(&document.text);
    let word = word_around(&document.text, lines.offset(cursor.position));
    let text = document.text[word.clone()].to_owned();

    // Mending may have had to drop the word.
    let mended = mend(&document.text, word.end);
    let is_kept = mended.text.get(..mended.cursor).is_some_and(|before| before.ends_with(&text));
    if word.is_empty() || !is_kept {
        return Ok(None);
    }

    let mut checker = workspace.check(&document, &mended.text, Some(mended.cursor - 1)).checker;
    let description = checker.watched().and_then(|meaning| checker.describe_meaning(&meaning));
    Ok(description.map(|description| Name { text, range: lines.range(word), description, checker }))
}

/// The comment above a declaration. That above a line which only has it within, as with a parameter,
/// is about something else.
fn comment_on(description: &Description, sources: &SourceMap) -> String {
    let Some(file) = sources.file(description.declared) else { return String::new() };
    let before = &file.text[..file.range(description.declared).start];
    let (above, start_of_line) = before.rsplit_once('\n').unwrap_or(("", before));

    let leads_its_line = matches!(start_of_line.trim(), "" | "const" | "var" | "type" | "func");
    if leads_its_line || description.kind == NameKind::Method {
        doc::as_comment(&doc::final_comment(&format!("{above}\n")), "")
    } else {
        String::new()
    }
}

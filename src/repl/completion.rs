//! What Tab offers.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use gol_library::WorkingDirectory;
use rustyline::completion::{FilenameCompleter, Pair};

use super::commands::{self, COMMANDS};
use super::session::{self, Session};
use crate::completion::Completion;
use crate::jit::Jit;
use crate::load::Context;
use crate::syntax::partial;

/// Completes the next entry of a session.
pub struct Completions {
    jit: Arc<Jit>,
    context: Context,
    /// Where `os.Chdir` has led.
    directory: PathBuf,
}

impl Completions {
    pub fn new(session: &Session) -> Completions {
        let mut context = session.context.clone();
        context.environment.is_offline = true;
        let directory = session.host.state::<WorkingDirectory>().path().into();
        Completions { jit: session.jit.clone(), context, directory }
    }

    /// Where in `text` the ways to finish it begin, and those.
    pub fn of(&self, text: &str) -> (usize, Vec<Pair>) {
        // On a blank line, Tab indents.
        if text.rsplit('\n').next().is_some_and(|line| line.trim().is_empty()) {
            return (text.len(), vec![pair("\t")]);
        }

        let command =
            text.trim_start().strip_prefix(':').map(|line| (line, commands::split(line).0));
        let (word, candidates) = match command {
            Some((line, name)) if name == line => {
                let names = COMMANDS.iter().map(|command| command.name);
                (name, names.filter(|whole| whole.starts_with(name)).map(pair).collect())
            }
            Some((_, name)) if commands::find(name).is_some_and(|found| found.name == "load") => {
                return FilenameCompleter::new()
                    .complete_path(text, text.len())
                    .unwrap_or_default();
            }
            _ => commands::code_of(text).and_then(|code| self.of_code(code)).unwrap_or_default(),
        };
        (text.len() - word.len(), candidates)
    }

    /// The end of `code` that is to be replaced, and by what.
    fn of_code<'a>(&self, code: &'a str) -> Option<(&'a str, Vec<Pair>)> {
        if let Some(string) = partial::open_string(code) {
            return self.of_path(string);
        }

        let code = without_option(code);
        let completion = Completion::at(code, code.len())?;
        let candidates = self.jit.with_checker(|checker| {
            let source = completion.source.as_bytes();
            if let Ok(entry) = session::try_entry(checker, &self.context, source) {
                checker.discard_entry(&entry);
            }
            completion.candidates(checker, |name, word| name.starts_with(word))
        });
        Some((completion.word, candidates.iter().map(|candidate| pair(candidate.name)).collect()))
    }

    /// The same for a string that is not closed. A shell's `~` and escapes would mean nothing in it.
    fn of_path<'a>(&self, string: &'a str) -> Option<(&'a str, Vec<Pair>)> {
        let (quote, path) = string.split_at(1);
        let (folder, word) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));

        let mut names = Vec::new();
        for entry in fs::read_dir(self.directory.join(folder)).ok()?.flatten() {
            let Ok(mut name) = entry.file_name().into_string() else { continue };
            if quote == "\"" {
                name = name.replace('\\', r"\\").replace('"', "\\\"");
            }
            let is_hidden = name.starts_with('.') && word.is_empty();
            if name.starts_with(word) && !is_hidden && !name.contains(char::is_control) {
                names.push(if entry.path().is_dir() { name + "/" } else { name });
            }
        }
        names.sort();
        Some((word, names.iter().map(|name| pair(name)).collect()))
    }
}

/// The code after the `--asm` of `:dump --asm f`.
fn without_option(operand: &str) -> &str {
    let is_in_option = |character: char| !character.is_whitespace();
    let option = operand.trim_start().strip_prefix("--");
    option.map_or(operand, |option| option.trim_start_matches(is_in_option))
}

fn pair(name: &str) -> Pair {
    Pair { display: name.to_owned(), replacement: name.to_owned() }
}

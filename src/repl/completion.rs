//! What Tab offers.

use rustyline::completion::{FilenameCompleter, Pair};

use super::commands::{self, COMMANDS};
use super::session;
use crate::jit::Jit;
use crate::syntax::partial::{self, Class, Word};

/// The ways to finish `text`, and where in it they begin.
pub fn complete(text: &str, jit: &Jit) -> (usize, Vec<Pair>) {
    // On a blank line, Tab indents.
    if text.rsplit('\n').next().is_some_and(|line| line.trim().is_empty()) {
        return (text.len(), vec![pair("\t")]);
    }

    if let Some(line) = text.trim_start().strip_prefix(':') {
        let name = commands::split(line).0;
        if name == line {
            return matching(text, name, COMMANDS.iter().map(|command| command.name).collect());
        }
        if commands::find(name).is_some_and(|command| command.name == "load") {
            return FilenameCompleter::new().complete_path(text, text.len()).unwrap_or_default();
        }
    }

    // In `base.wo`, the candidates are the members of `base`.
    let word = commands::code_of(text).and_then(|code| Some((code, partial::last_word(code)?)));
    let Some((code, Word { start, base })) = word else { return (0, Vec::new()) };
    let names = jit.with_checker(|checker| match base {
        Some(base) => session::parse_expression(checker, base)
            .map_or_else(|_| Vec::new(), |base| checker.members_at_prompt(&base)),
        None => {
            // The entry's own names, which the checker has not seen.
            let own = partial::classify(&code[..start]).filter(|(class, _)| *class == Class::Name);
            own.map(|(_, range)| &code[range]).chain(checker.names_at_prompt()).collect()
        }
    });
    matching(text, &code[start..], names)
}

/// The names that begin with `word`, which is the end of `text`.
fn matching(text: &str, word: &str, mut names: Vec<&str>) -> (usize, Vec<Pair>) {
    names.retain(|name| name.starts_with(word));
    names.sort_unstable();
    names.dedup();
    (text.len() - word.len(), names.into_iter().map(pair).collect())
}

fn pair(name: &str) -> Pair {
    Pair { display: name.to_owned(), replacement: name.to_owned() }
}

//! Entries from a terminal: editing, colour and history.

use std::borrow::Cow;
use std::thread;

use ariadne::{Color, Fmt};
use rustyline::completion::{Completer, Pair};
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Editor, Helper};

use super::completion::Completions;
use super::console::STDOUT;
use super::{Next, Repl, commands, history, pipe};
use crate::syntax::partial::{self, Class, Progress};

const PROMPT: &str = "gol> ";
/// While the declarations of a program are being gathered.
const PROGRAM_PROMPT: &str = "...> ";

pub fn read(repl: &mut Repl) -> Result<(), String> {
    let broken = |error: ReadlineError| format!("cannot use the terminal: {error}");
    // With a limit of its own, the editor would write the whole file again for each entry.
    let config = Config::builder().max_history_size(usize::MAX).map_err(broken)?;
    let config = config.completion_type(CompletionType::List).build();
    let mut editor = Editor::<GoHelper, FileHistory>::with_config(config).map_err(broken)?;
    let history = history::open(editor.history_mut());
    // A dumb terminal has no editor to disturb.
    let relay = editor.create_external_printer().map(|printer| {
        let console = repl.console.clone();
        thread::spawn(move || console.relay(printer))
    });

    let version = env!("CARGO_PKG_VERSION");
    repl.console.say(&format!("gol {version}. :help lists the commands, and Ctrl-D leaves.\n"));
    let has_colour = repl.console.has_colour(STDOUT);
    loop {
        editor.set_helper(Some(GoHelper {
            completions: Completions::new(&repl.session),
            has_colour,
        }));
        let prompt = if repl.program.is_some() { PROGRAM_PROMPT } else { PROMPT };
        let mut edit = || editor.readline(prompt);
        let edited = if relay.is_ok() { repl.console.at_prompt(edit) } else { edit() };
        let entry = match edited {
            Ok(entry) => entry,
            Err(ReadlineError::Interrupted) => {
                repl.program = None;
                continue;
            }
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(broken(error)),
        };

        let is_new = editor.add_history_entry(entry.trim_end()).unwrap_or(false);
        if is_new && let Some(file) = &history {
            _ = editor.append_history(file);
        }
        if repl.feed(entry.as_bytes(), pipe::is_input_waiting) == Next::Quit {
            return Ok(());
        }
    }
}

/// Tells the editor when an entry is whole, how to colour it and how to complete it.
struct GoHelper {
    completions: Completions,
    has_colour: bool,
}

impl Helper for GoHelper {}

impl Hinter for GoHelper {
    type Hint = String;
}

impl Validator for GoHelper {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let code = commands::code_of(context.input());
        let is_complete = code.is_none_or(|code| Progress::default().is_complete(code));
        Ok(if is_complete { ValidationResult::Valid(None) } else { ValidationResult::Incomplete })
    }
}

impl Completer for GoHelper {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        at: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        Ok(self.completions.of(&line[..at]))
    }
}

impl Highlighter for GoHelper {
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        let Some(code) = commands::code_of(line).filter(|_| self.has_colour) else {
            return line.into();
        };
        // A command's name, which comes before the code, stays as it is.
        let mut painted = line[..line.len() - code.len()].to_owned();
        let mut done = 0;
        for (class, range) in partial::classify(code) {
            let colour = match class {
                Class::Name => continue,
                Class::Keyword => Color::Magenta,
                Class::Number => Color::Cyan,
                Class::Text => Color::Green,
                Class::Comment => Color::BrightBlack,
            };
            painted += &format!("{}{}", &code[done..range.start], code[range.clone()].fg(colour));
            done = range.end;
        }
        (painted + &code[done..]).into()
    }

    /// Each key repaints the whole entry, so a paste is painted only when it is over.
    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        self.has_colour && kind != CmdKind::MoveCursor && !pipe::is_input_waiting()
    }
}

//! The REPL: entries are read from a terminal or a pipe, added to one program, and run on one instance.

mod commands;
mod completion;
mod console;
mod editor;
mod history;
mod pipe;
mod session;
mod views;

use std::io::{self, IsTerminal};
use std::sync::Arc;

use console::Console;
use session::Session;

use crate::load::Context;
use crate::syntax::partial::{self, Opening};

/// Runs until its input ends or says `:quit`. `os.Exit` ends the process.
pub fn run(context: Context) -> Result<(), String> {
    let is_interactive = io::stdin().is_terminal() && io::stdout().is_terminal();
    let console = Arc::new(Console::new(is_interactive));
    let session = Session::new(&console, context.clone())?;
    let mut repl = Repl { console, context, session, program: None };
    let result = if is_interactive { editor::read(&mut repl) } else { pipe::read(&mut repl) };
    repl.run_program();
    repl.console.close();
    result
}

struct Repl {
    console: Arc<Console>,
    /// The one with which a session starts.
    context: Context,
    session: Session,
    /// A package clause and the declarations that have followed it. A program that arrives a line at a
    /// time is checked as one entry, for it may use a name before it declares it.
    program: Option<Vec<u8>>,
}

#[derive(PartialEq, Eq)]
enum Next {
    Continue,
    Quit,
}

impl Repl {
    /// Takes a whole entry or a command. `is_input_waiting` tells if more has arrived already.
    fn feed(&mut self, entry: &[u8], is_input_waiting: impl Fn() -> bool) -> Next {
        let text = String::from_utf8_lossy(entry);
        let opening = partial::opening(&text);

        // A program goes on for as long as declarations follow, and runs once it is whole.
        if let Some(program) = &mut self.program
            && matches!(opening, Opening::Declaration | Opening::Nothing)
        {
            program.extend([entry, b"\n"].concat());
            if !is_input_waiting() && !self.session.lacks_declarations(program) {
                self.run_program();
            }
            return Next::Continue;
        }
        self.run_program();

        if let Some(command) = text.trim_start().strip_prefix(':') {
            return commands::run(self, command);
        }
        match opening {
            Opening::Nothing if text.contains("//gol:require") => _ = self.session.evaluate(entry),
            Opening::Nothing if text.trim_start().starts_with("//go:debug ") => self.console.warn(
                "note: settings are fixed when the REPL starts, so set GODEBUG in place of //go:debug\n",
            ),
            Opening::Nothing => {}
            Opening::LonePackage => self.program = Some([entry, b"\n"].concat()),
            _ => {
                let is_refused = self.session.evaluate(entry).is_none();
                if is_refused
                    && matches!(text.trim(), "exit" | "exit()" | "quit" | "quit()" | "help")
                {
                    self.console.warn("note: :help lists the commands, and :quit leaves\n");
                }
            }
        }
        Next::Continue
    }

    fn run_program(&mut self) {
        if let Some(program) = self.program.take() {
            self.session.evaluate(&program);
        }
    }
}

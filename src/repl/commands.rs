//! The entries that begin with a colon.

use std::path::PathBuf;

use super::session::{self, Session, failure};
use super::{Next, Repl, views};
use crate::check::Showing;
use crate::diagnostics::Diagnostic;
use crate::doc;
use crate::driver::{Driver, Form};
use crate::load::{Context, Input};
use crate::syntax::Symbol;

/// What to print.
type Answer = Result<String, Vec<Diagnostic>>;

pub struct Command {
    pub name: &'static str,
    /// In brackets if it may be left out.
    operand: &'static str,
    help: &'static str,
    run: fn(&mut Repl, &str) -> Answer,
}

impl Command {
    fn accepts(&self, operand: &str) -> bool {
        self.operand.starts_with('[') || self.operand.is_empty() == operand.is_empty()
    }
}

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    Command { name: "help", operand: "", help: "show this list", run: help },
    Command { name: "type", operand: "EXPR", help: "show an expression's type, without running it", run: type_of },
    Command { name: "vars", operand: "", help: "list your variables, and _, the last result", run: variables },
    Command { name: "doc", operand: "[NAME]", help: "document a name of yours, a package or PKG.NAME", run: document },
    Command { name: "load", operand: "PATH", help: "run a file or a package, and keep what it declares", run: load },
    Command { name: "time", operand: "ENTRY", help: "run an entry, and say how long it took", run: time },
    Command { name: "dump", operand: "CODE", help: "show the IR of a function or of statements; --clif or --asm may come first", run: dump },
    Command { name: "goroutines", operand: "", help: "list the goroutines", run: goroutines },
    Command { name: "sched", operand: "", help: "draw each P and the global queue", run: sched },
    Command { name: "reset", operand: "", help: "forget all names and end all goroutines", run: reset },
    Command { name: "quit", operand: "", help: "leave, as Ctrl-D does", run: |_, _| Ok(String::new()) },
];

/// Runs what follows a colon.
pub fn run(repl: &mut Repl, line: &str) -> Next {
    let (name, operand) = split(line);
    let answer = match find(name) {
        None => Err(failure(format!("unknown command :{name}; :help lists the commands"))),
        Some(command) if !command.accepts(operand) => {
            Err(failure(format!("usage: :{} {}", command.name, command.operand).trim_end()))
        }
        Some(Command { name: "quit", .. }) => return Next::Quit,
        Some(command) => (command.run)(repl, operand),
    };
    match answer {
        Ok(text) => repl.console.say(&text),
        Err(errors) => repl.session.report_errors(&errors),
    }
    Next::Continue
}

/// The part of an entry that is Go: of a command, its operand if that is code.
pub fn code_of(entry: &str) -> Option<&str> {
    let Some(line) = entry.trim_start().strip_prefix(':') else { return Some(entry) };
    let name = split(line).0;
    let takes_code = matches!(find(name)?.name, "type" | "doc" | "time" | "dump");
    takes_code.then(|| &line[name.len()..])
}

/// A name may be cut short, and then means the first that it begins.
pub fn find(name: &str) -> Option<&'static Command> {
    COMMANDS.iter().find(|command| !name.is_empty() && command.name.starts_with(name))
}

/// The first word, and the rest.
pub fn split(line: &str) -> (&str, &str) {
    let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    (word, rest.trim())
}

fn help(_: &mut Repl, _: &str) -> Answer {
    let line = |Command { name, operand, help, .. }: &Command| {
        format!("  {:<14}{help}\n", format!(":{name} {operand}"))
    };
    Ok(format!(
        "Type Go: an expression, statements, declarations or a whole program. Tab completes a name,\n\
         and Ctrl-C ends the entry that is running. Goroutines live on between entries.\n\n{}",
        String::from_iter(COMMANDS.iter().map(line))
    ))
}

fn type_of(repl: &mut Repl, code: &str) -> Answer {
    repl.session.jit.with_checker(|checker| {
        let expr = session::parse_expression(checker, code)?;
        Ok(checker.describe_type(&expr)? + "\n")
    })
}

fn variables(repl: &mut Repl, _: &str) -> Answer {
    let variables = repl.session.jit.with_checker(|checker| checker.variables_at_prompt());
    // The last column is printed by the program, since a value may have a `String` method.
    let rows = variables.iter().map(|(name, ty)| [name.to_string(), ty.clone()]);
    for ((name, _), row) in variables.iter().zip(views::align(rows.collect())) {
        repl.console.say(&row);
        repl.session.show_briefly(name);
    }
    Ok(if variables.is_empty() { "no variables\n" } else { "" }.to_owned())
}

fn document(repl: &mut Repl, topic: &str) -> Answer {
    let Session { jit, context, .. } = &mut repl.session;
    let name = Symbol::intern(topic);
    if let Some(declaration) = jit.with_checker(|checker| checker.declaration_at_prompt(name)) {
        return Ok(declaration + "\n");
    }

    // A package's name means what the session has imported under it.
    let (package, member) = topic.split_at(topic.find('.').unwrap_or(topic.len()));
    let path = jit.with_checker(|checker| checker.import_at_prompt(Symbol::intern(package)));
    let topic = path.as_deref().unwrap_or(package).to_owned() + member;
    doc::document(&topic, context).map_err(|error| vec![*error])
}

fn load(repl: &mut Repl, path: &str) -> Answer {
    let in_home = path.strip_prefix("~/").zip(std::env::home_dir());
    let path = in_home.map_or_else(|| PathBuf::from(path), |(rest, home)| home.join(rest));
    repl.session.run(&Input::Path(path), Showing::Nothing);
    Ok(String::new())
}

fn time(repl: &mut Repl, entry: &str) -> Answer {
    let elapsed = repl.session.evaluate(entry.as_bytes());
    Ok(elapsed.map(|elapsed| format!("took {elapsed:.3?}\n")).unwrap_or_default())
}

fn dump(repl: &mut Repl, operand: &str) -> Answer {
    let (form, code) = match split(operand) {
        ("--ir", code) => (Form::Ir, code),
        ("--clif", code) => (Form::Clif, code),
        ("--asm", code) => (Form::Assembly, code),
        _ => (Form::Ir, operand),
    };
    repl.session.jit.with_driver(|driver| dump_code(driver, &repl.session.context, code, form))
}

/// `code` is the name of a function, or statements.
fn dump_code(driver: &mut Driver, context: &Context, code: &str, form: Form) -> Answer {
    let checker = driver.checker();
    let expr = session::parse_expression(checker, code).ok();
    if let Some(function) = expr.and_then(|expr| checker.function_at_prompt(&expr)) {
        return driver.dump_function(function, form).map_err(failure);
    }

    // Statements are checked as an entry, which is then taken back.
    let entry = session::try_entry(checker, context, code.as_bytes())?;
    let statements = entry.program.script.filter(|_| checker.is_only_statements(&entry));
    let text = statements.map(|statements| driver.dump_function(statements, form));
    driver.checker().discard_entry(&entry);
    let refusal = || Err("enter the declaration first, then :dump its name".to_owned());
    text.unwrap_or_else(refusal).map_err(failure)
}

fn goroutines(Repl { session, .. }: &mut Repl, _: &str) -> Answer {
    let Some(snapshot) = session.host.snapshot() else { return Ok(String::new()) };
    Ok(views::goroutines(&snapshot, &session.jit))
}

fn sched(repl: &mut Repl, _: &str) -> Answer {
    Ok(repl.session.host.snapshot().as_ref().map(views::scheduler).unwrap_or_default())
}

fn reset(repl: &mut Repl, _: &str) -> Answer {
    repl.session = Session::new(&repl.console, repl.context.clone()).map_err(failure)?;
    Ok(String::new())
}

//! Compiles on a second thread what the program is likely to call next.
//!
//! A short program spends most of its time waiting for one function after another. The assistant works
//! only during such a wait, so it never adds more than the program's own compiling costs, and an idle
//! program uses no processor. What it compiles is what a first call would have: a wrong guess wastes
//! only its time.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::thread;

use super::{Jit, POISONED};
use crate::ir::{FuncId, Function};

/// A function with fewer instructions is compiled before a thread could start.
const WORTH_A_THREAD: usize = 100;
const STACK: usize = 8 << 20;

#[derive(Default)]
pub struct Assistant {
    /// The likeliest first.
    guesses: VecDeque<FuncId>,
    /// How many threads need a function now.
    pub waiting: usize,
    state: State,
}

#[derive(Default)]
enum State {
    #[default]
    Unwanted,
    Wanted(Weak<Jit>),
    Started,
}

impl Jit {
    /// Allows a thread that compiles ahead. It keeps the program until the process ends.
    pub fn compile_ahead(self: &Arc<Jit>) {
        self.compiler().assistant.state = State::Wanted(Arc::downgrade(self));
    }

    fn assist(&self) {
        let mut compiler = self.compiler();
        loop {
            let Assistant { guesses, waiting, .. } = &mut compiler.assistant;
            compiler = match guesses.pop_front_if(|_| *waiting > 0) {
                None => self.guessed.wait(compiler).expect(POISONED),
                Some(id) if compiler.is_begun(id) => continue,
                // A failure is reported if the function is ever called.
                Some(id) => self.build(compiler, id, Need::Guessed).0,
            };
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Now,
    Guessed,
}

impl Assistant {
    /// Takes note of what `caller`, which is about to be compiled, may call. Tells whether there is work.
    pub fn guess(
        &mut self,
        caller: &Function,
        need: Need,
        callees: impl FnOnce() -> Vec<FuncId>,
    ) -> bool {
        if let State::Unwanted = self.state {
            return false;
        }
        match need {
            Need::Now => callees().into_iter().rev().for_each(|id| self.guesses.push_front(id)),
            Need::Guessed => self.guesses.extend(callees()),
        }
        if let State::Wanted(jit) = &self.state
            && !self.guesses.is_empty()
            && caller.insts.len() >= WORTH_A_THREAD
        {
            self.state = start(jit).map_or(State::Unwanted, |()| State::Started);
        }
        need == Need::Now && !self.guesses.is_empty()
    }
}

/// Without the thread, the program only starts later.
fn start(jit: &Weak<Jit>) -> Option<()> {
    let jit = jit.upgrade()?;
    let work = move || {
        if thread::available_parallelism().is_ok_and(|cores| cores.get() > 1) {
            jit.assist();
        }
    };
    thread::Builder::new().name("gol-compiler".into()).stack_size(STACK).spawn(work).ok().map(drop)
}

//! The choices that hold for all of a program's code.

use crate::ir::Passes;

#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct Options {
    pub passes: Passes,
    /// Report each function as it is compiled.
    pub trace: bool,
    /// Name the code for `perf`.
    pub perf_map: bool,
    /// Leave every address out of machine code, for the linker to fill in.
    pub relocatable: bool,
    /// Box values in interfaces as Go does, whether or not the program looks.
    pub boxed: bool,
    /// For seeded runs: loops burn fuel, and what other goroutines can observe is a step.
    pub seeded: bool,
    /// Show the race detector the accesses to memory, and the edges that order them.
    pub race: bool,
    /// Tell the runtime what a trace of the scheduler shows of the program: see `lower/trace.rs`.
    pub traced: bool,
    /// Note the line of every instruction, and not only of those that a traceback can show.
    pub profiled: bool,
    /// Carry nothing that was loaded past a place where goroutines can switch. Otherwise a race can pair
    /// one slice's length with another's elements, even on one P.
    pub tolerate_races: bool,
}

impl Options {
    pub fn polls_source_loops(self) -> bool {
        self.seeded || self.tolerate_races
    }

    /// `GOLDEBUG` is a list of words, with commas between.
    pub fn from_environment() -> Options {
        let settings = std::env::var("GOLDEBUG").unwrap_or_default();
        let has = |setting| settings.split(',').any(|word| word == setting);
        Options {
            passes: Passes::from_settings(settings.split(',')),
            trace: has("compile"),
            perf_map: has("perfmap"),
            relocatable: has("relocatable"),
            boxed: has("boxed"),
            ..Options::default()
        }
    }
}

//! The choices that hold for all of a program's code.

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Without it, only what code generation cannot do without.
    pub optimize: bool,
    /// Report each function as it is compiled.
    pub trace: bool,
    /// Name the code for `perf`.
    pub perf_map: bool,
    /// For seeded runs: loops burn fuel, and what other goroutines can observe is a step.
    pub seeded: bool,
    /// Carry nothing that was loaded past a place where goroutines can switch. Otherwise a race can pair
    /// one slice's length with another's elements, even on one P.
    pub tolerate_races: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            optimize: true,
            trace: false,
            perf_map: false,
            seeded: false,
            tolerate_races: false,
        }
    }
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
            optimize: !has("noopt"),
            trace: has("compile"),
            perf_map: has("perfmap"),
            ..Options::default()
        }
    }
}

//! gol's runtime: the scheduler, stacks, collector, channels and values.
//!
//! It knows nothing of the compiler. Code arrives as a [`Program`], and [`abi`] is all that the
//! two sides agree on.
//!
//! | Who | Uses |
//! |---|---|
//! | The library's natives | [`bind`] to be declared, [`scheduler`] for their goroutine, [`value`], [`types`], [`map`], [`text`] and [`operations`] for Go's values, [`heap`] for layouts, [`mod@panic`] to fail, and [`netpoll`], [`process`] and [`confinement`] for the system, and [`race`] to say what they touch. [`exports`] has the natives that live here. |
//! | The compiler | [`abi`], [`arch`] and [`stack`] to generate code, [`types`] and [`heap`] to describe data, [`bind`] to call natives, and [`program`] to hand the code over. |
//! | Whoever runs a program | [`instance`], [`host`], [`allocator`], [`godebug`], [`explore`], [`profile`] and [`trace`]. |

#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
compile_error!("gol runs on x86-64 Linux only");

pub mod abi;
pub mod allocator;
pub mod arch;
pub mod bind;
mod channel;
pub mod confinement;
pub mod explore;
pub mod exports;
pub mod godebug;
pub mod heap;
pub mod instance;
pub mod map;
pub mod netpoll;
pub mod operations;
pub mod panic;
pub mod process;
pub mod profile;
pub mod program;
pub mod race;
pub mod scheduler;
mod signal;
pub mod stack;
pub mod text;
mod timer;
pub mod trace;
mod traceback;
pub mod types;
pub mod value;

pub use confinement::{AbortReason, Confinement};
pub use instance::{Exit, Instance, Options};
pub use program::{EntryPoint, Program};
pub use scheduler::host::{self, Host};
pub use scheduler::supervisor::{Supervision, with_epilogue};

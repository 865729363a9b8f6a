//! The `gol` command.

#[forbid(unsafe_code)]
mod cli;

use gol_runtime::allocator::Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// With the unwinder linked in, the loader has one library less to open at every start.
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

fn main() -> std::process::ExitCode {
    cli::main()
}

//! The `gol` command.

mod cli;

// With the unwinder linked in, the loader has one library less to open at every start.
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

fn main() -> std::process::ExitCode {
    cli::main()
}

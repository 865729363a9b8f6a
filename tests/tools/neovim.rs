//! `gol lsp` under a real editor, set up by the lines in the manual.

use crate::read;
use crate::support::{ROOT, Run, command, folder};

/// Whether there is one that can be set up so.
pub fn is_installed() -> bool {
    let mut probe = command("nvim");
    probe.args(["--clean", "--headless", "+if has('nvim-0.11') | quit | else | cquit | endif"]);
    probe.output().is_ok_and(|output| output.status.success())
}

pub fn the_manuals_setup_serves_a_script() {
    let manual = read(ROOT, "docs/tools.md");
    let setup = manual.split("```lua\n").nth(1).unwrap().split("```").next().unwrap();
    let script =
        "#!/usr/bin/env gol\nserver:=http.Server{}\nprintln(\"😀\", server.Addr, missing)\n";
    let dir = folder(&[
        ("init.lua", setup),
        ("session.lua", include_str!("neovim.lua")),
        ("a tool.gol", script),
    ]);

    let mut neovim = command("nvim");
    neovim.args(["--headless", "-i", "NONE", "-n", "-u", "init.lua", "-l", "session.lua"]);
    neovim.current_dir(&dir).env("XDG_STATE_HOME", dir.path());
    assert_eq!(
        Run::of(&mut neovim).passed().stdout,
        "error: undefined: missing, at missing\n\
         hover: field Addr string\n\
         definition: server.go\n\
         completion: ListenAndServe ListenAndServeTLS\n"
    );
    assert_eq!(
        read(&dir, "a tool.gol"),
        "#!/usr/bin/env gol\nserver := http.Server{}\nprintln(\"😀\", server.Addr, server.ListenAndServe)\n"
    );
}

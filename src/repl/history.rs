//! The file that keeps entries from one session to the next. docs/repl.md gives its format.

use std::path::{Path, PathBuf};
use std::{env, fs};

use rustyline::history::{FileHistory, History};

/// How many entries a history is cut down to, once it has twice as many.
const KEPT: usize = 1_000;

/// Reads the file, and says where it is. A history that cannot be read or written costs nothing but itself.
pub fn open(history: &mut FileHistory) -> Option<PathBuf> {
    let state = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let folder = state.or_else(|| Some(env::home_dir()?.join(".local/state")))?.join("gol");
    fs::create_dir_all(&folder).ok()?;
    let file = folder.join("history");
    _ = load(history, &file);
    Some(file)
}

fn load(history: &mut FileHistory, file: &Path) -> rustyline::Result<()> {
    history.load(file)?;
    if history.len() > 2 * KEPT {
        let newest: Vec<String> = history.iter().skip(history.len() - KEPT).cloned().collect();
        history.clear()?;
        for entry in newest {
            history.add_owned(entry)?;
        }
        history.save(file)?;
    }
    Ok(())
}

//! The native of `internal/stdio`, and standard output as it is until the program uses `os.Stdout`.

use std::sync::atomic::{AtomicBool, Ordering};

use gol_runtime::scheduler::{Goroutine, Running};

/// It guards no other data, so any ordering will do.
#[derive(Default)]
struct Claimed(AtomicBool);

gol_runtime::natives! {
    [bounded]
    fn Claim(g: &Goroutine) {
        g.state::<Claimed>().0.store(true, Ordering::Relaxed);
    }
}

/// Whether it wrote `text`. If not, that is for `os.Stdout` to do, or to say why it cannot.
pub fn try_write(g: &mut Running, text: &[u8]) -> bool {
    !g.state::<Claimed>().0.load(Ordering::Relaxed) && g.write(1, text).is_ok()
}

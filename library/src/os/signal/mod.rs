//! Package `os/signal`.

use crate::os::Errno;
use crate::os::descriptor::Handle;
use gol_runtime::process::signals::Treatment;
use gol_runtime::process::subscriptions::Subscriptions;
use gol_runtime::scheduler::Goroutine;

gol_runtime::natives! {
    [bounded]
    fn openEvents(g: &Goroutine) -> Result<Handle, Errno> {
        Ok(Handle::new(g, g.open_signal_events()?.into()))
    }

    [bounded]
    fn treat(g: &Goroutine, signal: i32, treatment: usize) {
        let treatment = [Treatment::Original, Treatment::Catch, Treatment::Ignore][treatment];
        g.state::<Subscriptions>().treat(signal, treatment);
    }

    [bounded]
    fn isIgnored(g: &Goroutine, signal: i32) -> bool {
        g.state::<Subscriptions>().is_ignored(signal)
    }

    /// A caught signal that has arrived since it was last returned, or zero.
    [bounded]
    fn nextArrival(g: &Goroutine) -> i32 {
        g.state::<Subscriptions>().next_arrival().unwrap_or(0)
    }
}

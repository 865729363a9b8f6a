//! Package `maps`.

use gol_runtime::map::Map;
use gol_runtime::panic::Panic;
use gol_runtime::scheduler::Goroutine;

gol_runtime::natives! {
    [pauses]
    fn Clone(g: &Goroutine, map: Map) -> Result<Map, Panic> {
        map.duplicate(g)
    }
}

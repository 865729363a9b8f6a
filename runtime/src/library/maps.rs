//! Package `maps`.

use crate::map::Map;
use crate::panic::Panic;
use crate::scheduler::Goroutine;

crate::natives! {
    fn Clone(g: &Goroutine, map: Map) -> Result<Map, Panic> {
        map.duplicate(g)
    }
}

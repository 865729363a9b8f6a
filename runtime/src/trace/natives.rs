//! What traced code tells the runtime, which could not know it otherwise: names, and the taking and
//! freeing of locks, which is done in line. See `src/lower/trace.rs`.

use super::{Hold, Place, What};
use crate::natives;
use crate::scheduler::Goroutine;
use crate::value::{Borrowed, Pointer};

// An object is a `Pointer`, so that it is in the heap or global, and no frame takes over its address.
natives! {
    /// The source calls this channel, lock or other part of package sync by this name.
    [bounded]
    fn traceName(g: &Goroutine, object: Pointer, size: usize, name: &[u8]) {
        if !object.0.is_null() {
            g.machine().with_log(|_, log| log.objects.name(object.0 as usize, size, name));
        }
    }

    /// The goroutine has tried for a lock, and `succeeded` or not.
    [bounded]
    fn traceLock(g: &Goroutine, lock: Pointer, size: usize, is_shared: bool, succeeded: bool) {
        if succeeded {
            g.machine().trace_object(g, |objects| {
                let (id, lock) = objects.at(lock.0 as usize, size);
                lock.holders.push((g.id.get(), hold(is_shared)));
                What::Lock { lock: id, hold: hold(is_shared), place: Place::of(g) }
            });
        }
    }

    [bounded]
    fn traceUnlock(g: &Goroutine, lock: Pointer, size: usize, is_shared: bool) {
        g.machine().trace_object(g, |objects| {
            let hold = hold(is_shared);
            let (id, lock) = objects.at(lock.0 as usize, size);

            // Any goroutine may unlock what another has locked.
            let own = lock.holders.iter().position(|&holder| holder == (g.id.get(), hold));
            let index = own.or_else(|| lock.holders.iter().position(|&(_, other)| other == hold));
            let holder = index.map_or(0, |index| lock.holders.remove(index).0);
            What::Unlock { lock: id, hold, holder, place: Place::of(g) }
        });
    }

    /// The next goroutine that this one starts is to be known by the function of `funcval`.
    [bounded]
    fn traceTask(g: &Goroutine, funcval: Borrowed) {
        // SAFETY: it is nil, or begins with a code address.
        if let Some(&code) = unsafe { funcval.0.cast::<usize>().as_ref() } {
            g.machine().with_log(|_, log| _ = log.tasks.insert(g.id.get(), code));
        }
    }
}

fn hold(is_shared: bool) -> Hold {
    if is_shared { Hold::Shared } else { Hold::Exclusive }
}

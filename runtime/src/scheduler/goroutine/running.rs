//! The right to give up the P in the middle of a native.

use std::cell::UnsafeCell;
use std::marker::{PhantomData, PhantomPinned};
use std::ops::Deref;
use std::{io, ptr, slice};

use super::{Excursion, Goroutine};
use crate::bind::abort_on_panic;
use crate::heap::Layout;
use crate::value::{Slice, Str};

/// From this much work, a computation leaves its P. The unit is about what a simple loop spends on a
/// byte, so this is between 10 µs and a few milliseconds. To leave and come back costs under 0.1 µs.
pub const LONG_WORK: usize = 1 << 18;

/// A goroutine in its own native, which holds a P and so may touch the heap.
///
/// All that touches the heap borrows the [`Goroutine`] from this, and all that gives up the P borrows
/// this exclusively. So a closure that runs without the P cannot allocate:
///
/// ```compile_fail,E0502
/// fn native(g: &mut gol_runtime::scheduler::Running) {
///     g.blocking(|| g.new_string(b"text"));
/// }
/// ```
///
/// While the P is given up, the collector may run. It keeps what the native's arguments lead to, but
/// not what the native has allocated and stored nowhere. So allocate results last.
///
/// It has no size, and its address is the goroutine's, so it costs what a `&Goroutine` does.
pub struct Running {
    _at_goroutine: UnsafeCell<PhantomPinned>,
    _on_this_thread: PhantomData<*mut ()>,
}

impl Deref for Running {
    type Target = Goroutine;

    #[inline(always)]
    fn deref(&self) -> &Goroutine {
        // SAFETY: only `of` makes one, at the address of a goroutine that outlives it.
        unsafe { &*ptr::with_exposed_provenance(ptr::from_ref(self).addr()) }
    }
}

impl Running {
    /// # Safety
    /// `g` outlives the result. It is in a native that has no other way to it, and that holds the
    /// arguments which it still needs.
    #[inline(always)]
    pub(crate) unsafe fn of<'a>(g: &Goroutine) -> &'a mut Running {
        let address = ptr::from_ref(g).expose_provenance();
        // SAFETY: any aligned address but nil is that of a value without a size.
        unsafe { &mut *ptr::with_exposed_provenance_mut(address) }
    }

    /// Runs a system call that may block, letting `sysmon` hand the P to another M meanwhile.
    /// `call` touches only memory that the native's arguments keep alive, and stores no pointer there.
    #[inline]
    pub fn blocking<T>(&mut self, call: impl FnOnce() -> T) -> T {
        Excursion::run(Some(self.begin_syscall()), || abort_on_panic(call))
    }

    /// [`Streams::write`](super::Streams::write), without holding up other goroutines if the reader is slow.
    pub fn write(&mut self, descriptor: i32, bytes: &[u8]) -> io::Result<()> {
        let streams = self.streams();
        self.blocking(|| streams.write(descriptor, bytes))
    }

    /// Runs `task`, like [`Running::blocking`] if it is [much work](LONG_WORK). That depends on the
    /// input alone, so a seeded run repeats.
    ///
    /// No other goroutine runs meanwhile in an embedded instance with one P. There a race must not tear
    /// what `task` reads or writes, or free what it has found through a pointer.
    #[inline(always)]
    pub fn compute<T>(&mut self, work: usize, task: impl FnOnce() -> T) -> T {
        self.initialize(ptr::null(), work, task)
    }

    /// [`Running::compute`] for a task that no race can harm, so that other goroutines run in any instance.
    /// Of the program's memory it reads only the bytes of a text argument, in safe Rust, and it writes none.
    #[inline(always)]
    pub fn compute_apart<T>(&mut self, work: usize, task: impl FnOnce() -> T) -> T {
        Excursion::run((work >= LONG_WORK).then(|| self.begin_computing_apart()), task)
    }

    /// [`Running::compute`] for a task that fills in `object`, which is new and holds no pointers.
    #[inline(always)]
    pub fn initialize<T>(&mut self, object: *const u8, work: usize, task: impl FnOnce() -> T) -> T {
        let excursion = (work >= LONG_WORK).then(|| {
            self.machine().new_object.set(object as usize);
            self.begin_computing()
        });
        Excursion::run(excursion, task)
    }

    /// For work on `len` bytes that mostly ends early, as a search does, and so should not pay for
    /// their number. `attempt` is given how many it may look at, and returns `None` if those do not settle it.
    #[inline(always)]
    pub fn search<T>(
        &mut self,
        len: usize,
        attempt: impl Fn(usize) -> Option<T> + Copy,
    ) -> Option<T> {
        #[cold]
        #[inline(never)]
        fn search_all<T>(
            g: &mut Running,
            len: usize,
            attempt: impl Fn(usize) -> Option<T>,
        ) -> Option<T> {
            g.compute(len, || attempt(len))
        }

        match attempt(len.min(LONG_WORK)) {
            None if len > LONG_WORK => search_all(self, len, attempt),
            outcome => outcome,
        }
    }

    /// A `[]byte` of `len` zeros, which `fill` then overwrites as a computation. It is never nil.
    #[inline]
    pub fn fill_bytes(&mut self, len: usize, fill: impl FnOnce(&mut [u8])) -> Slice<u8> {
        let data = self.allocate(&Layout::bytes(len));
        // SAFETY: the bytes are new, and `initialize` keeps them alive.
        unsafe {
            self.initialize(data, len, || fill(slice::from_raw_parts_mut(data, len)));
            Slice::from_raw(data, len, len)
        }
    }

    /// The same for a string.
    #[inline]
    pub fn fill_string(&mut self, len: usize, fill: impl FnOnce(&mut [u8])) -> Str {
        let bytes = self.fill_bytes(len, fill);
        // SAFETY: the bytes are in the heap, and nothing else has them.
        unsafe { Str::from_raw(bytes.data(), len) }
    }

    /// [`Goroutine::new_string`] for bytes that may be many.
    #[inline]
    pub fn copy_string(&mut self, bytes: &[u8]) -> Str {
        if bytes.len() < LONG_WORK {
            return self.new_string(bytes);
        }
        // SAFETY: the bytes are in the heap, and nothing else has them.
        unsafe { Str::from_raw(self.copy_many(bytes), bytes.len()) }
    }

    /// [`Goroutine::new_slice`] for bytes that may be many.
    #[inline]
    pub fn copy_bytes(&mut self, bytes: &[u8]) -> Slice<u8> {
        if bytes.len() < LONG_WORK {
            return self.new_slice(bytes);
        }
        // SAFETY: the copy is in the heap, and has this length.
        unsafe { Slice::from_raw(self.copy_many(bytes), bytes.len(), bytes.len()) }
    }

    #[cold]
    fn copy_many(&mut self, bytes: &[u8]) -> *mut u8 {
        let len = bytes.len();
        // SAFETY: `initialize` writes all the bytes below.
        let data = unsafe { self.allocate_to_fill(&Layout::bytes(len), len) };
        // SAFETY: the array is new, and has this length.
        self.initialize(data, len, || unsafe {
            data.copy_from_nonoverlapping(bytes.as_ptr(), len)
        });
        data
    }
}

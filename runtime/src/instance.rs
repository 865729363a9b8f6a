//! One run of a program: its globals, heap, scheduler and library state.

use std::any::Any;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock, Weak};
use std::thread;

use crate::abi::GLOBALS_SIZE;
use crate::heap::{Heap, Mapping};
use crate::library::signal::Subscriptions;
use crate::process::cpus;
use crate::scheduler::host::Hosting;
use crate::scheduler::simulation::{CPUS, Replay, Simulation};
use crate::scheduler::supervisor::{Supervision, wake_supervisors};
use crate::scheduler::{Clock, Machine, NEVER, Scheduler, rt0};
use crate::stack::STACK_LIMIT;
use crate::trace::{Keep, Recorder};
use crate::{Abortion, Confinement, Program, godebug, signal};

/// Takes a descriptor, 1 or 2, and all the bytes that the program writes to it.
pub type Output = Box<dyn Fn(i32, &[u8]) -> io::Result<()> + Send + Sync>;

pub type Epilogue = Box<dyn Fn(&Instance) + Send + Sync>;

#[derive(Default)]
pub struct Options {
    /// `os.Args`.
    pub args: Vec<Vec<u8>>,
    /// Overrides the environment's `GOMAXPROCS`.
    pub procs: Option<usize>,
    /// Stands in for the process's standard output and error.
    pub output: Option<Output>,
    /// The same for the commands that the program starts.
    pub child_output: Option<Arc<File>>,
    /// Ends the process as soon as the program ends, which lets the calling thread serve as m0. The
    /// process's working directory, environment and standard descriptors are then the program's.
    pub exit: Option<fn(i32) -> !>,
    /// Lets the program change the process's working directory even so, for a host that runs one
    /// at a time and moves back. Otherwise the instance has a working directory of its own.
    pub lends_directory: bool,
    /// Records the scheduler's events, for [`Instance::trace`].
    pub trace: Option<Keep>,
    /// Makes it a seeded run, all on the calling thread.
    pub replay: Option<Replay>,
    /// Whether goroutines that can never wake are a failure, with status 1.
    pub leaks: bool,
    pub supervision: Option<Supervision>,
    /// Called once, on any thread, when the run ends. In a supervised run, SIGINT, SIGTERM and
    /// SIGHUP count too.
    pub ended: Option<Epilogue>,
    pub confinement: Option<Confinement>,
}

/// How a run ended.
#[derive(Clone, Copy, Debug)]
pub struct Exit(i32);

impl Exit {
    pub fn status(self) -> i32 {
        self.0
    }
}

/// Each of its threads owns a share, so it is freed when the last has left its system call.
pub struct Instance {
    pub(crate) scheduler: Scheduler,
    /// The deadline of the sleeping M that keeps watch for timers and the scavenger.
    pub(crate) alarm: AtomicI64,
    pub(crate) clock: Clock,
    /// What stands in for chance and the kernel in a seeded run.
    pub(crate) simulation: Option<Box<Simulation>>,
    /// Zero until main has returned in a run that looks for leaks.
    pub(crate) lingers_until: AtomicI64,
    pub(crate) stack_limit: AtomicUsize,
    #[allow(clippy::vec_box)] // Threads point at their M.
    pub(crate) machines: Mutex<Vec<Box<Machine>>>,
    pub(crate) recorder: Option<Recorder>,
    /// Set before the start, if a [`crate::Host`] drives it.
    pub(crate) hosting: OnceLock<Arc<Hosting>>,
    /// The code of `runtime.sigpanic`, once a check or a native has failed.
    pub(crate) sigpanic: OnceLock<usize>,
    pub(crate) godebug: godebug::Settings,
    pub options: Options,
    heap: Heap,
    globals: Option<Mapping>,
    states: OnceLock<Box<State>>,
    cpus: OnceLock<usize>,
    /// Keeps one write to standard output or error in one piece.
    writing: [Mutex<()>; 2],
    ended: AtomicBool,
    exit: Mutex<Option<Exit>>,
    exited: Condvar,
    this: Weak<Instance>,
    /// Last, since all the rest may point at its types.
    program: Arc<dyn Program>,
}

// SAFETY: the raw pointers in it lead to memory that it owns, whose use the scheduler orders.
unsafe impl Send for Instance {}
// SAFETY: as above.
unsafe impl Sync for Instance {}

struct State {
    value: Box<dyn Any + Send + Sync>,
    next: OnceLock<Box<State>>,
}

impl Instance {
    /// Go's `schedinit`. It starts no thread.
    pub fn new(program: Arc<dyn Program>, options: Options) -> Arc<Instance> {
        let heap_limit = options.confinement.and_then(|confinement| confinement.heap_limit);
        let simulation = options.replay.as_ref().map(|replay| Box::new(Simulation::new(replay)));
        Arc::new_cyclic(|this| Instance {
            scheduler: Scheduler::new(options.procs.or_else(cpus::chosen_procs)),
            alarm: AtomicI64::new(NEVER),
            clock: Clock::new(simulation.as_deref()),
            simulation,
            lingers_until: AtomicI64::new(0),
            stack_limit: AtomicUsize::new(STACK_LIMIT),
            machines: Mutex::default(),
            recorder: options.trace.map(Recorder::new),
            hosting: OnceLock::new(),
            sigpanic: OnceLock::new(),
            godebug: godebug::Settings::new(program.godebug_defaults()),
            options,
            heap: Heap::new(|name| std::env::var(name).ok()).bounded(heap_limit),
            globals: Mapping::new(GLOBALS_SIZE).ok(),
            states: OnceLock::new(),
            cpus: OnceLock::new(),
            writing: Default::default(),
            ended: AtomicBool::new(false),
            exit: Mutex::new(None),
            exited: Condvar::new(),
            this: this.clone(),
            program,
        })
    }

    /// Runs the `func()` whose code is at `entry` on goroutine 1, until the program ends. An
    /// instance runs once.
    pub fn run(&self, entry: usize) -> Exit {
        self.start_supervisor();
        self.start(Some(entry), self.owns_process() || self.options.replay.is_some());
        let exit = self.exited.wait_while(self.exit.lock().unwrap(), |exit| exit.is_none());
        exit.unwrap().expect("the wait ends with an exit")
    }

    pub(crate) fn start(&self, entry: Option<usize>, on_this_thread: bool) {
        let no_memory = self.globals.is_none().then_some("runtime: out of memory");
        match self.heap.bad_setting().or(no_memory) {
            Some(problem) => self.abort(problem),
            None => rt0(self, entry, on_this_thread),
        }
    }

    /// Whether the process exists for this run alone.
    pub(crate) fn owns_process(&self) -> bool {
        self.options.exit.is_some()
    }

    pub fn program(&self) -> &dyn Program {
        &*self.program
    }

    pub fn heap(&self) -> &Heap {
        &self.heap
    }

    /// The package-level variables.
    pub fn globals(&self) -> *mut u8 {
        self.globals.as_ref().expect("a program that runs has globals").start()
    }

    /// The offset of an address among the package-level variables, if it is one of theirs.
    pub(crate) fn global_at(&self, address: usize) -> Option<usize> {
        address.checked_sub(self.globals() as usize).filter(|&offset| offset < GLOBALS_SIZE)
    }

    /// Writes all of `bytes` to standard output (1) or standard error (2). A broken pipe ends the
    /// program, unless that handles SIGPIPE. Natives go through `Goroutine::write`.
    pub fn write(&self, descriptor: i32, bytes: &[u8]) -> io::Result<()> {
        if self.has_ended() || self.is_lingering() {
            return Ok(());
        }
        self.emit(descriptor, bytes).inspect_err(|error| {
            if error.kind() == ErrorKind::BrokenPipe
                && !self.state::<Subscriptions>().diverts(libc::SIGPIPE)
            {
                if self.owns_process() {
                    self.die_by(libc::SIGPIPE);
                }
                self.finish(128 + libc::SIGPIPE, b"");
            }
        })
    }

    fn emit(&self, descriptor: i32, mut bytes: &[u8]) -> io::Result<()> {
        let _whole = self.writing[usize::from(descriptor == 2)].lock().unwrap();
        if let Some(output) = &self.options.output {
            return output(descriptor, bytes);
        }
        // SAFETY: the file is never dropped, so the descriptor stays open.
        let mut file = ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) });
        while !bytes.is_empty() {
            match file.write(bytes) {
                Ok(written) => bytes = &bytes[written..],
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                // Another process that shares the descriptor has made it non-blocking.
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    let mut wanted =
                        libc::pollfd { fd: descriptor, events: libc::POLLOUT, revents: 0 };
                    // SAFETY: the pointer is to one `pollfd`.
                    unsafe { libc::poll(&mut wanted, 1, -1) };
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.ended.load(Ordering::SeqCst)
    }

    /// Ends the run, with `report` on standard error, unless it has ended already.
    pub(crate) fn finish(&self, status: i32, report: &[u8]) {
        if self.ended.swap(true, Ordering::SeqCst) {
            return;
        }
        if !report.is_empty() {
            // There is nowhere to report a failure.
            let _ = self.emit(2, report);
        }
        self.run_epilogue();
        if let Some(exit) = self.options.exit {
            exit(status);
        }
        self.scheduler.shut_down();
        *self.exit.lock().unwrap() = Some(Exit(status));
        self.exited.notify_all();
        self.options.supervision.as_ref().inspect(|_| wake_supervisors());
        self.hosting.get().inspect(|hosting| hosting.close(status));
    }

    /// Ends the process as the signal would have, unless the run has ended already.
    pub(crate) fn die_by(&self, signal: i32) {
        if !self.ended.swap(true, Ordering::SeqCst) {
            self.run_epilogue();
            signal::die_by(signal);
        }
    }

    fn run_epilogue(&self) {
        if let Some(ended) = &self.options.ended {
            // It may take a while, and the program must not go on meanwhile.
            self.scheduler.shut_down();
            ended(self);
        }
    }

    /// A fatal error that is no goroutine's.
    pub(crate) fn abort(&self, problem: &str) {
        let report = format!("fatal error: {problem}\n");
        match self.options.confinement {
            Some(_) => self.abort_with(Abortion::Fatal(report)),
            None => self.finish(2, report.as_bytes()),
        }
    }

    /// The cores that the process may use.
    pub(crate) fn cpus(&self) -> usize {
        if self.simulation().is_some() {
            return CPUS;
        }
        *self.cpus.get_or_init(cpus::count)
    }

    /// `GOMAXPROCS`, if nobody has chosen it.
    pub(crate) fn default_procs(&self) -> usize {
        if self.simulation().is_some() || self.godebug.get("containermaxprocs") == "0" {
            return self.cpus();
        }
        cpus::within_quota(self.cpus())
    }

    pub(crate) fn state<T: Default + Send + Sync + 'static>(&self) -> &T {
        let new = || Box::new(State { value: Box::<T>::default(), next: OnceLock::new() });
        let mut state = self.states.get_or_init(new);
        loop {
            match state.value.downcast_ref() {
                Some(value) => return value,
                None => state = state.next.get_or_init(new),
            }
        }
    }

    pub(crate) fn try_thread(
        &self,
        name: &str,
        stack: usize,
        body: impl FnOnce(&Instance) + Send + 'static,
    ) -> io::Result<()> {
        let this = self.this.upgrade().expect("the caller has a share");
        thread::Builder::new()
            .name(name.into())
            .stack_size(stack)
            .spawn(move || {
                this.confine_thread();
                body(&this)
            })
            .map(drop)
    }

    /// Starts a thread that the program cannot do without.
    pub(crate) fn start_thread(
        &self,
        name: &str,
        stack: usize,
        body: impl FnOnce(&Instance) + Send + 'static,
    ) {
        if let Err(error) = self.try_thread(name, stack, body) {
            self.abort(&format!("runtime: failed to create new OS thread: {error}"));
        }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // Only a search keeps spares, and asking for the size may wait for the compiler.
        if let (Some(globals), Some(_)) = (&mut self.globals, &self.options.replay) {
            // SAFETY: no M is left, and code writes only the variables that it has been given room for.
            unsafe { globals.recycle(&[(globals.start(), self.program.globals_size())]) };
        }
    }
}

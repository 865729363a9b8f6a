//! One run of a program: its globals, heap, scheduler and library state.
//!
//! What Go keeps in global variables is all here, so one process can run many programs, or one program
//! many times. Generated code finds it through the running goroutine.
//!
//! [`Instance::new`] makes it, [`Instance::run`] calls `rt0`, and whichever thread first calls
//! `finish` ends it. The others cannot be stopped from outside. Each leaves at its next safepoint, and
//! the last to leave frees the instance.

mod options;
mod output;

use std::any::{Any, TypeId};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock, Weak};
use std::{io, thread};

pub use options::{Epilogue, Options, Output};

use crate::abi::GLOBALS_SIZE;
use crate::exports::debug;
use crate::heap::{Heap, Mapping};
use crate::process::cpus;
use crate::race::Detector;
use crate::scheduler::host::Hosting;
use crate::scheduler::simulation::{CPUS, Simulation};
use crate::scheduler::supervisor::wake_supervisors;
use crate::scheduler::{Clock, Machine, NEVER, Scheduler, rt0};
use crate::stack::STACK_LIMIT;
use crate::trace::Log;
use crate::{AbortReason, EntryPoint, Program, godebug, signal};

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
    /// The deadline of the sleeping M that keeps watch for timers and the scavenger. Ms write it in
    /// `stopm`, and read it to see whether a new timer needs an earlier one.
    pub(crate) alarm: AtomicI64,
    pub(crate) clock: Clock,
    /// Zero until main has returned in a run that looks for leaks. Main's G writes it, once.
    pub(crate) lingers_until: AtomicI64,
    /// What `debug.SetMaxStack` sets.
    pub(crate) stack_limit: AtomicUsize,
    #[allow(clippy::vec_box)] // Threads point at their M.
    pub(crate) machines: Mutex<Vec<Box<Machine>>>,
    pub(crate) log: Option<Mutex<Log>>,
    /// Set before the start, if a [`crate::Host`] drives it.
    pub(crate) hosting: OnceLock<Arc<Hosting>>,
    /// The code of `runtime.sigpanic`, once a check or a native has failed.
    pub(crate) sigpanic: OnceLock<usize>,
    pub(crate) godebug: godebug::Settings,
    /// It goes before the memory in whose shadow it has written.
    pub(crate) detector: Option<Box<Detector>>,
    pub options: Options,
    heap: Heap,
    /// Nothing if the system refused the memory, and then the instance does not start.
    globals: Option<Mapping>,
    states: OnceLock<Box<State>>,
    /// What stands in for chance and the kernel in a seeded run. It goes after the descriptors in
    /// `states`, since it then lets a search's next run open its own.
    pub(crate) simulation: Option<Box<Simulation>>,
    cpus: OnceLock<usize>,
    /// Keeps one write to standard output or error in one piece.
    writing: [Mutex<()>; 2],
    started: AtomicBool,
    /// Whoever sets it ends the run. SeqCst, so that `sysmon` sees it or is woken.
    ended: AtomicBool,
    /// Set once the report is out, for `run` to return.
    exit: Mutex<Option<Exit>>,
    exited: Condvar,
    /// For giving a new thread its share.
    this: Weak<Instance>,
    /// Last, since all the rest may point at its types.
    program: Arc<dyn Program>,
}

// SAFETY: the raw pointers in it lead to memory that it owns, whose use the scheduler orders.
unsafe impl Send for Instance {}
// SAFETY: its cells are the scheduler's and the simulation's, which only the thread that owns them
// at the time touches. Its public methods touch none while it runs.
unsafe impl Sync for Instance {}

/// One value of [`Instance::state`]. The list only grows, so it is read without a lock.
struct State {
    /// The value's, which is quicker to compare here than to ask it for.
    ty: TypeId,
    value: Box<dyn Any + Send + Sync>,
    next: OnceLock<Box<State>>,
}

impl Instance {
    /// Go's `schedinit`. It starts no thread.
    pub fn new(program: Arc<dyn Program>, options: Options) -> Arc<Instance> {
        let heap_limit = options.confinement.and_then(|confinement| confinement.heap_limit);
        let simulation = options.replay.as_ref().map(|replay| Box::new(Simulation::new(replay)));
        let is_watched = program.detects_races();
        Arc::new_cyclic(|this| Instance {
            scheduler: Scheduler::new(options.procs.or_else(cpus::chosen_procs)),
            alarm: AtomicI64::new(NEVER),
            clock: Clock::new(simulation.as_deref(), options.discounts_compiling),
            simulation,
            lingers_until: AtomicI64::new(0),
            stack_limit: AtomicUsize::new(STACK_LIMIT),
            machines: Mutex::default(),
            log: options.trace.map(|keep| Mutex::new(Log::new(keep))),
            hosting: OnceLock::new(),
            sigpanic: OnceLock::new(),
            godebug: godebug::Settings::new(program.godebug_defaults()),
            detector: is_watched.then(|| Box::new(Detector::new(&*program))),
            options,
            heap: Heap::new(|name| std::env::var(name).ok())
                .bounded(heap_limit)
                .watched(is_watched),
            globals: Mapping::for_values(GLOBALS_SIZE, is_watched).ok(),
            states: OnceLock::new(),
            cpus: OnceLock::new(),
            writing: Default::default(),
            started: AtomicBool::new(false),
            ended: AtomicBool::new(false),
            exit: Mutex::new(None),
            exited: Condvar::new(),
            this: this.clone(),
            program,
        })
    }

    /// Runs `entry` on goroutine 1, until the program ends.
    ///
    /// # Panics
    /// If the instance has run before, or `entry` is another program's.
    pub fn run(&self, entry: EntryPoint) -> Exit {
        entry.check(self.program());
        // A second m0 would take P0 from the first.
        assert!(!self.started.swap(true, Ordering::Relaxed), "an instance runs once");

        self.start_supervisor();
        self.start(Some(entry), self.owns_process() || self.options.replay.is_some());

        let exit = self.exited.wait_while(self.exit.lock().unwrap(), |exit| exit.is_none());
        exit.unwrap().expect("the wait ends with an exit")
    }

    pub(crate) fn start(&self, entry: Option<EntryPoint>, on_this_thread: bool) {
        let no_memory = self.globals.is_none().then_some(match self.detector {
            Some(_) => "runtime: cannot reserve the race detector's 11 TB of address space",
            None => "runtime: out of memory",
        });
        let no_profile = self.options.profile.and_then(|period| self.start_profile(period).err());
        let no_profile = no_profile.map(|error| format!("cannot start the profile: {error}"));
        match self.heap.bad_setting().or(no_memory).or(no_profile.as_deref()) {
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

    pub(crate) fn has_ended(&self) -> bool {
        self.ended.load(Ordering::SeqCst)
    }

    /// Ends the run, with `report` on standard error, unless it has ended already.
    pub(crate) fn finish(&self, status: i32, report: &[u8]) {
        if self.ended.swap(true, Ordering::SeqCst) {
            return;
        }

        let races = self.detector.as_ref().and_then(|detector| detector.reports.verdict());
        let (status, report) = match &races {
            Some((failure, verdict)) if status == 0 => (*failure, verdict.as_bytes()),
            _ => (status, report),
        };
        self.trace_ending(status, report);
        if !report.is_empty() {
            // There is nowhere to report a failure.
            let _ = self.emit(2, report);
            self.state::<debug::Settings>().copy_report(report);
        }
        self.run_epilogue();
        if let Some(exit) = self.options.exit {
            exit(status);
        }

        // The process goes on, so its threads have to be told.
        self.scheduler.shut_down();
        *self.exit.lock().unwrap() = Some(Exit(status));
        self.exited.notify_all();
        if self.options.supervision.is_some() {
            wake_supervisors();
        }
        if let Some(hosting) = self.hosting.get() {
            hosting.close(status);
        }
    }

    /// Ends the process as the signal would have, unless the run has ended already.
    pub(crate) fn die_by(&self, signal: i32) {
        if !self.ended.swap(true, Ordering::SeqCst) {
            self.trace_ending(128 + signal, format!("killed by signal {signal}").as_bytes());
            self.run_epilogue();
            signal::die_by(signal);
        }
    }

    fn run_epilogue(&self) {
        // It may take a while, and the program must not go on meanwhile.
        let halt = || self.scheduler.shut_down();
        if let Some(ended) = &self.options.ended {
            halt();
            ended(self);
        }
        self.program.conclude_run(&halt);
    }

    /// A fatal error that is no goroutine's.
    pub(crate) fn abort(&self, problem: &str) {
        let report = format!("fatal error: {problem}\n");
        match self.options.confinement {
            Some(_) => self.abort_with(AbortReason::Fatal(report)),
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

    /// The instance's one `T`, made on first use.
    pub(crate) fn state<T: Default + Send + Sync + 'static>(&self) -> &T {
        let ty = TypeId::of::<T>();
        let new = || Box::new(State { ty, value: Box::<T>::default(), next: OnceLock::new() });
        let mut state = self.states.get_or_init(new);
        while state.ty != ty {
            state = state.next.get_or_init(new);
        }
        state.value.downcast_ref().expect("it is of that type")
    }

    pub(crate) fn share(&self) -> Arc<Instance> {
        self.this.upgrade().expect("the caller has a share")
    }

    /// Starts a thread that owns a share of the instance.
    pub(crate) fn try_thread(
        &self,
        name: &str,
        stack: usize,
        body: impl FnOnce(&Instance) + Send + 'static,
    ) -> io::Result<()> {
        let this = self.share();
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
        if self.options.replay.is_some()
            && let Some(globals) = &mut self.globals
        {
            // SAFETY: no M is left, and code writes only the variables that it has been given room for.
            unsafe { globals.recycle(&[(globals.start(), self.program.globals_size())]) };
        }
    }
}

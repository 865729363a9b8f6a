//! What embedding does to the process as a whole. These need one to themselves, so they run in turn.
//!
//! `PROGRAMS=10000 cargo test --test embed_process` makes and drops that many.

mod support;

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_int;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::{env, fs, mem, ptr};

use gol::{Capture, Compiler, Error, Settings};
use support::eventually;

#[test]
fn the_process_stays_the_hosts() {
    let threads = entries("/proc/self/task");
    signal_handlers_keep_working();
    programs_leave_nothing_behind(threads);
}

static ARRIVALS: [AtomicUsize; 32] = [const { AtomicUsize::new(0) }; 32];

extern "C" fn on_signal(signal: c_int) {
    ARRIVALS[signal as usize].fetch_add(1, SeqCst);
}

fn handler_of(signal: c_int) -> usize {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills that in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction
    }
}

fn signal_handlers_keep_working() {
    let ours = on_signal as *const () as usize;
    // SAFETY: the handler only counts.
    unsafe {
        libc::signal(libc::SIGFPE, ours);
        libc::signal(libc::SIGUSR1, ours);
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
    }
    // SAFETY: `raise` takes only a number, and the signals that the script passes have the handler
    // above.
    let compiler = Compiler::new().function("Raise", |signal: i32| unsafe { libc::raise(signal) });
    let source = r#"
        signal.Notify(make(chan os.Signal, 1))
        signal.Ignore(syscall.SIGUSR1)
        if pprof.StartCPUProfile(io.Discard) == nil { panic("a script has taken SIGPROF") }
        func divide(n int) int { return 1 / n }
        func raise(signal int32) { host.Raise(signal) }
        func breakPipe() error { r, w, _ := os.Pipe(); r.Close(); _, err := w.Write([]byte{1}); return err }
        func childMask() string { out, _ := exec.Command("grep", "SigBlk", "/proc/self/status").Output(); return string(out) }"#;

    let mut script = compiler.compile("s.gol", source).unwrap().instance(Settings::new());
    script.run().unwrap();
    assert_eq!(
        [libc::SIGUSR1, libc::SIGTERM, libc::SIGPROF].map(handler_of),
        [ours, libc::SIG_DFL, libc::SIG_DFL]
    );
    assert!(matches!(script.call::<i64>("divide", (0_i64,)), Err(Error::Panic(_))));
    assert_eq!(
        script.call::<()>("breakPipe", ()),
        Err(Error::Returned("write |1: broken pipe".into()))
    );
    assert_eq!(script.call("childMask", ()), Ok("SigBlk:\t0000000000000000\n".to_owned()));

    // Only the host's own thread takes the first, and gol passes on both of the second.
    for signal in [libc::SIGUSR1, libc::SIGFPE] {
        script.call::<()>("raise", (signal,)).unwrap();
        // SAFETY: `raise` takes only a number, and both signals have the handler above.
        unsafe { libc::raise(signal) };
    }
    let arrivals = |signal: c_int| ARRIVALS[signal as usize].load(SeqCst);
    assert_eq!([libc::SIGUSR1, libc::SIGFPE].map(arrivals), [1, 2]);
}

/// Each ends in another way. `NAME` is new in each program.
const BODIES: [&str; 10] = [
    "fmt.Println(host.Echo(\"x\"), struct{ NAME int }{})",
    "go func() { for {} }(); go func() { select {} }(); time.AfterFunc(time.Hour, func() {}); runtime.Gosched()",
    "l, _ := net.Listen(\"tcp\", \"127.0.0.1:0\"); go l.Accept(); os.Pipe(); os.Chdir(\"/\"); runtime.Gosched()",
    "regexp.MustCompile(`a+`).MatchString(\"a\"); reflect.TypeOf(NAMEType(0)).Method(0)",
    "panic(fmt.Errorf(\"%v\", NAMEType(0)))",
    "defer println(); os.Exit(1)",
    "select {}",
    "var all [][]byte; for { all = append(all, make([]byte, 1<<16)) }",
    "host.Fail(\"x\")",
    "undefinedNAME()",
];

fn make_and_drop(compiler: &Compiler, number: usize) {
    let kind = number % BODIES.len();
    let source = format!(
        "type NAMEType int\nfunc (NAMEType) NAME() {{}}\nfunc NAME() {{ {} }}",
        BODIES[kind]
    );
    let name = format!("Name{number:06}");
    let Ok(program) = compiler.compile("s.gol", &source.replace("NAME", &name)) else {
        return assert_eq!(kind, 9);
    };
    let settings = Settings::new().stdout(Capture::new()).heap_limit(1 << 20);
    let outcome = program.instance(settings).call::<()>(&name, ());
    assert_eq!(outcome.is_ok(), kind < 4, "{source}\n{outcome:?}");
}

fn programs_leave_nothing_behind(threads: usize) {
    let count = env::var("PROGRAMS").map_or(100, |count| count.parse().unwrap());
    let compiler = Compiler::new()
        .function("Echo", |text: String| text)
        .function("Fail", |text: String| -> () { std::panic::resume_unwind(Box::new(text)) });
    let mut numbers = 0..;
    let mut usage_after = |count| {
        for number in numbers.by_ref().take(count) {
            make_and_drop(&compiler, number);
        }
        usage_at_rest(threads)
    };

    let first = usage_after(2 * BODIES.len());
    let batches = [(); 5].map(|()| usage_after(count / 5));
    println!("{count} programs\n{first:?}\n{batches:?}");
    // The library's names are kept from their first use, which timing can delay. A leak is in every batch.
    assert!(batches.windows(2).any(|pair| pair[1].blocks <= pair[0].blocks));

    let [.., last] = batches;
    assert_eq!(last.descriptors, first.descriptors);
    // The C library keeps some stacks and arenas for later threads.
    assert!(last.mappings <= first.mappings + 40);
    assert!(last.malloc_bytes <= first.malloc_bytes + (256 << 10));
}

#[derive(Debug)]
struct Usage {
    descriptors: usize,
    mappings: usize,
    blocks: usize,
    malloc_bytes: usize,
}

fn usage_at_rest(threads: usize) -> Usage {
    eventually("gol's threads have left", || entries("/proc/self/task") <= threads);
    let mappings = fs::read_to_string("/proc/self/maps").unwrap().lines().count();
    // SAFETY: it only reads the allocator's counts, which include goroutine stacks.
    let malloc = unsafe { libc::mallinfo2() };
    let malloc_bytes = malloc.uordblks + malloc.hblkhd;
    Usage {
        malloc_bytes,
        descriptors: entries("/proc/self/fd"),
        mappings,
        blocks: BLOCKS.load(SeqCst),
    }
}

fn entries(dir: &str) -> usize {
    fs::read_dir(dir).unwrap().count()
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;
static BLOCKS: AtomicUsize = AtomicUsize::new(0);

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BLOCKS.fetch_add(1, SeqCst);
        // SAFETY: `GlobalAlloc` gives only layouts that have a size.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        BLOCKS.fetch_sub(1, SeqCst);
        // SAFETY: `alloc` got the block from `System`, with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}

//! Compiled code, as the runtime sees it. One program may serve many instances at once.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::abi::Fault;
use crate::heap::Layout;
use crate::stack::FrameMap;
use crate::types::{Direction, Field, Itab, Type};

/// The compiler's side of the ABI. All methods but `code` may take a lock and compile, so they are
/// called on g0, never from a signal handler. `'static` here means "as long as the program".
///
/// # Safety
/// The runtime jumps to the addresses that it gives, and reads memory by its types and layouts. So each
/// answer is true, and all of its code keeps to [`crate::abi`].
pub unsafe trait Program: Send + Sync {
    /// The same every time, and no other program's.
    fn id(&self) -> ProgramId;

    /// Every address that generated code can occupy.
    fn code(&self) -> Range<usize>;

    /// The program's defaults for the settings of `GODEBUG`, written as that is. It takes no lock.
    fn godebug_defaults(&self) -> &str;

    /// Whether it is compiled for [the race detector](crate::race). It takes no lock.
    fn detects_races(&self) -> bool;

    /// The lines of a `debug.BuildInfo` that name the program's package and modules.
    fn build_info(&self) -> String;

    /// The directory of Go's tree, or nothing if there is none.
    fn go_root(&self) -> String;

    /// Whether the heap may hold the only pointer to an object in a frame. The collector then takes all
    /// such objects to be live.
    fn may_hide_frame_objects(&self) -> bool;

    /// Called as a run ends. Before any work that takes a while, it calls `halt` to stop the goroutines.
    fn conclude_run(&self, halt: &dyn Fn());

    /// Compiles the function whose thunk carries this number, if need be, and returns its address.
    fn compile(&self, function: u32) -> Result<usize, String>;

    /// The address of a function that the library declares in gol, such as `runtime.sigpanic`.
    fn library_function(&self, package: &str, name: &str) -> usize;

    /// A type that the library declares, such as `fmt.Stringer`. The empty package holds `error`,
    /// `any`, `string` and the other predeclared types.
    fn library_type(&self, package: &str, name: &str) -> &'static Type;

    /// The type that a literal of known types denotes.
    fn composite_type(&self, composite: Composite) -> &'static Type;

    /// Whether the language allows this for a value of the first type and a variable of the second.
    fn relates(&self, relation: Relation, from: &'static Type, to: &'static Type) -> bool;

    /// The code of a func value that joins `reflect` to functions of this type.
    fn bridge(&self, bridge: Bridge, function: &'static Type) -> usize;

    /// A type's exported methods in order of name, and then an interface's other methods.
    fn methods(&self, ty: &'static Type) -> Vec<Method>;

    /// Builds the itab for a pair, and links it into the type's list. See [`Type::itab`].
    fn build_itab(&self, interface: &'static Type, ty: &'static Type) -> &'static Itab;

    /// Changes whenever a type gains a method, which dates what has been learnt of method sets.
    fn revision(&self) -> u32;

    /// The calls active at an instruction, innermost first: more than one where code was inlined,
    /// none outside generated code. For a return address, pass one byte less.
    fn frames(&self, pc: usize) -> Vec<Frame>;

    /// The source of each of [`Program::frames`].
    fn excerpts(&self, pc: usize) -> Vec<Excerpt>;

    /// The declaration of the function that a call to `address` enters, compiled or not.
    fn entered_at(&self, address: usize) -> Option<Frame>;

    /// The address by which a program knows a [`Frame::number`]. It stays when the function is compiled.
    fn identity(&self, function: u32) -> usize;

    /// Which check the trapping instruction at `pc` makes.
    fn fault(&self, pc: usize) -> Fault;

    /// Where the deferring function that contains `pc` continues after a `recover`.
    fn recovery(&self, pc: usize) -> Recovery;

    /// Which words are live in a frame whose callee would return to this address.
    fn frame_map(&self, return_address: usize) -> Arc<FrameMap>;

    /// [`Layouts::at_offset`](crate::heap::Layouts::at_offset). An instance asks once for each pattern.
    fn layout_at_offset(&self, offset: usize) -> Layout;

    /// How many bytes the package-level variables take. It grows as code is compiled.
    fn globals_size(&self) -> usize;

    /// The package-level variables that hold pointers, by offset. It grows as code is compiled.
    fn globals(&self) -> Vec<(usize, &'static Layout)>;

    /// At least those package-level variables, with pointers or without, that a goroutine could use
    /// if it held these addresses of code or constant data, and pointers to these offsets in the globals.
    fn globals_in_reach(
        &self,
        addresses: &[usize],
        offsets: &[usize],
    ) -> Vec<(usize, &'static Layout)>;
}

pub enum Composite {
    Pointer(&'static Type),
    Slice(&'static Type),
    Map(&'static Type, &'static Type),
    Array(&'static Type, u64),
    Chan(Direction, &'static Type),
    Func {
        parameters: Vec<&'static Type>,
        results: Vec<&'static Type>,
        variadic: bool,
    },
    /// The fields' offsets do not count.
    Struct(Vec<Field>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Relation {
    Assignable,
    Convertible,
}

/// Both use *slots*: an array of the addresses of a call's arguments, and then of its results.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Bridge {
    /// Takes a function and slots, and makes the call.
    Spread,
    /// Is a function of the type, and hands slots to the body that `reflect.MakeFunc` was given.
    Gather,
}

/// Each form is a function type and the code of a func value.
pub struct Method {
    pub name: &'static str,
    /// The import path of the package that wrote an unexported name.
    pub package: Option<String>,
    /// `x.M`, which has captured the address of `x`.
    pub value: (&'static Type, usize),
    /// `T.M`.
    pub expression: (&'static Type, usize),
}

#[derive(Clone, Debug)]
pub struct Frame {
    /// As Go writes it: `main.(*tree).size`, `main.main.func1`.
    pub function: String,
    /// The compiler's number for the function.
    pub number: u32,
    /// As messages for people name it.
    pub file: String,
    /// What programs are told: the absolute path of a file on the disk, or a [`built_in_path`].
    pub path: Option<Arc<str>>,
    pub line: u32,
    pub author: Author,
    /// Made by the compiler. Tracebacks hide it, and `recover` sees through it.
    pub wrapper: bool,
    pub inlined: bool,
    /// How far the instruction is from the start of the compiled function, or zero if there is none.
    pub offset: usize,
}

/// Whose code a function is, from the nearest to the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Author {
    User,
    Dependency,
    /// Also what gol has made up.
    Library,
}

/// A built-in file as a program is told it. Those that read a stack look for `.go:` before a line number,
/// and know the standard library's frames by the likes of `/src/runtime/`.
pub fn built_in_path(name: &str) -> String {
    format!("gol/library/src/{}.go", name.trim_end_matches(".gol"))
}

impl Frame {
    /// The file as a program is told it.
    pub fn long_file(&self) -> &str {
        self.path.as_deref().unwrap_or(&self.file)
    }
}

/// The source at a [`Frame`].
#[derive(Default)]
pub struct Excerpt {
    pub line: String,
    /// If the instruction is a watched access, the expression that it is to.
    pub subject: Option<String>,
}

/// Jump to `pc` with `rbp` at the [`Defer::frame`](crate::abi::Defer::frame) and `rsp` `frame_size`
/// below it. No other register but `r15` matters. The code runs the frame's other deferred calls.
#[derive(Clone, Copy, Debug)]
pub struct Recovery {
    pub pc: usize,
    pub frame_size: usize,
}

/// Tells a program from every other, even one whose code lay at the same addresses before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProgramId(u64);

impl ProgramId {
    pub fn unique() -> ProgramId {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        ProgramId(NEXT.fetch_add(1, Relaxed))
    }
}

/// A function that a goroutine can start at.
#[derive(Clone, Copy, Debug)]
pub struct EntryPoint {
    program: ProgramId,
    code: usize,
}

impl EntryPoint {
    /// # Safety
    /// For as long as `program` lives, `code` is a `func()` of it that captures nothing.
    pub unsafe fn new(program: &dyn Program, code: usize) -> EntryPoint {
        EntryPoint { program: program.id(), code }
    }

    /// # Panics
    /// If it is another program's.
    pub(crate) fn check(self, program: &dyn Program) {
        assert_eq!(self.program, program.id(), "the entry point is another program's");
    }

    pub(crate) fn code(self) -> usize {
        self.code
    }
}

//! The standard library: gol sources under `lib/`, and the Rust that their bodiless functions name.
//!
//! Each module here is named for the package that it serves, except `support`, which they share.

mod base64;
mod big;
mod binary;
mod bufio;
mod context;
mod csv;
mod digest;
mod errors;
mod flag;
pub(crate) mod fmt;
mod iter;
mod json;
mod log;
mod maps;
mod math;
pub(crate) mod net;
pub(crate) mod os;
pub mod path;
mod poll;
mod rand;
mod reflect;
mod regexp;
pub(crate) mod runtime;
pub(crate) mod signal;
mod sorting;
mod stdio;
pub(crate) mod strconv;
mod support;
pub(crate) mod sync;
mod syscall;
mod tabwriter;
mod testing;
mod text;
mod time;
mod unicode;
pub(crate) mod utf8;

pub(crate) use json::text::quote as json_quote;
pub use time::duration::parse as parse_duration;

use crate::bind::Native;

pub struct Package {
    pub path: &'static str,
    /// Each file's name and text.
    pub files: &'static [(&'static str, &'static str)],
    pub natives: &'static [&'static [&'static Native]],
}

pub fn package(path: &str) -> Option<&'static Package> {
    PACKAGES.iter().find(|package| package.path == path)
}

impl Package {
    pub fn native(&self, name: &str) -> Option<&'static Native> {
        self.natives.iter().copied().flatten().copied().find(|native| native.name == name)
    }
}

macro_rules! packages {
    ($($path:literal [$($file:literal),*] [$($($module:ident)::+),*];)*) => {
        pub static PACKAGES: &[Package] = &[$(Package {
            path: $path,
            files: &[$((
                concat!($path, "/", $file, ".gol"),
                include_str!(concat!("../../lib/", $path, "/", $file, ".gol")),
            )),*],
            natives: &[$($($module)::+::NATIVES),*],
        }),*];
    };
}

// Import path, files, modules of natives.
packages! {
    "bufio" ["reader", "scanner", "writer"] [bufio];
    "bytes" ["bytes", "buffer", "reader"] [text::bytes];
    "cmp" ["cmp"] [];
    "container/heap" ["heap"] [];
    "container/list" ["list"] [];
    "container/ring" ["ring"] [];
    "context" ["context", "cancel"] [context];
    "crypto/hmac" ["hmac"] [];
    "crypto/md5" ["md5"] [];
    "crypto/rand" ["rand"] [rand];
    "crypto/sha1" ["sha1"] [];
    "crypto/sha256" ["sha256"] [];
    "crypto/sha512" ["sha512"] [];
    "embed" ["embed"] [];
    "encoding" ["encoding"] [];
    "encoding/base64" ["base64"] [base64];
    "encoding/binary" ["order", "fixed", "varint"] [binary];
    "encoding/csv" ["reader", "writer"] [csv];
    "encoding/hex" ["hex", "stream"] [];
    "encoding/json" ["json", "errors", "steps", "stream"] [json];
    "errors" ["errors"] [errors];
    "flag" ["flag", "commandline", "usage", "values"] [flag, os::process];
    "fmt" ["print", "errors", "methods", "scan", "scanstate"] [fmt, fmt::scan, fmt::stdout];
    "hash" ["hash"] [];
    "hash/crc32" ["crc32"] [digest];
    "hash/fnv" ["fnv", "marshal"] [];
    "internal/digest" ["digest"] [digest];
    "internal/embedded" ["embedded"] [];
    "internal/godebug" ["godebug"] [crate::godebug::natives];
    "internal/poll" ["poll"] [poll];
    "internal/prompt" ["prompt"] [];
    "internal/raw" ["raw"] [];
    "internal/sorting" ["unstable", "stable"] [sorting];
    "internal/stdio" ["stdio"] [stdio];
    "internal/testrun" ["testrun"] [];
    "internal/text" ["text", "cursor"] [text::steps];
    "internal/variates" ["variates", "chance"] [rand];
    "io" ["io", "adapters", "copy", "pipe", "section"] [];
    "io/fs" ["fs", "read", "walk"] [];
    "io/ioutil" ["ioutil"] [];
    "iter" ["iter"] [iter];
    "log" ["log"] [log];
    "maps" ["maps"] [maps];
    "math" ["math"] [math];
    "math/big" ["int", "text", "rat", "float", "floattext", "scan", "gob"] [big, big::linear, big::primes, big::rational, big::text];
    "math/bits" ["bits"] [math::bits];
    "math/cmplx" ["cmplx", "tangent"] [];
    "math/rand" ["rand", "shared", "seeded"] [rand];
    "math/rand/v2" ["rand", "shared", "sources"] [rand];
    "net" ["net", "address", "conn", "dial", "error", "interface", "ip", "listen", "lookup", "packet", "pipe", "socket"] [net, net::interfaces, net::names];
    "os" ["file", "child", "pipe", "dir", "env", "error", "fs", "path", "process", "root", "stat"] [os::child, os::directory, os::environment, os::file, os::paths, os::process, os::status];
    "os/exec" ["exec", "lookpath", "streams"] [os::environment];
    "os/signal" ["signal"] [signal];
    "path" ["path"] [path];
    "path/filepath" ["path", "walk"] [];
    "reflect" ["type", "kind", "compose", "value", "storage", "set", "convert", "fields", "slices", "maps", "channels", "methods", "call", "iterators", "unsafe"] [reflect, reflect::calls, reflect::compose, reflect::values, crate::map::entries, crate::operations::slices, crate::channel::entries, crate::channel::select];
    "regexp" ["regexp", "find", "reader", "replace"] [regexp];
    "runtime" ["runtime", "panic", "callers", "memory"] [runtime, crate::panic::unwind, crate::heap::controls, reflect::calls];
    "runtime/debug" ["debug"] [crate::heap::controls, runtime];
    "slices" ["slices", "iter", "sort"] [];
    "sort" ["sort"] [sorting];
    "strconv" ["number", "quote"] [strconv];
    "strings" ["strings", "builder", "reader", "replacer"] [text::strings, text::builder, text::search, text::replacer];
    "sync" ["mutex", "rwmutex", "waitgroup", "once", "cond", "pool", "map"] [sync];
    "sync/atomic" ["atomic", "types", "value"] [];
    "syscall" ["syscall", "process", "constants"] [syscall];
    "testing" ["common", "benchmark", "corpus", "example", "fuzz", "log", "main", "names", "order", "result", "test"] [testing];
    "text/tabwriter" ["tabwriter"] [tabwriter];
    "time" ["time", "duration", "format", "marshal", "timer", "zone"] [time::calendar, time::duration, time::format, time::parse, time::zone, crate::timer::natives];
    "time/tzdata" ["tzdata"] [];
    "unicode" ["unicode", "ranges", "tables"] [unicode];
    "unicode/utf16" ["utf16"] [];
    "unicode/utf8" ["utf8"] [utf8];
    "unsafe" ["unsafe"] [];
}

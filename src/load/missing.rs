//! What to say about an import that leads nowhere.

use std::cmp::Reverse;

use super::library::{is_built_in, package_name};
use crate::diagnostics::Diagnostic;
use crate::syntax::ast::Import;

/// The standard packages of Go 1.26.
const GO_PACKAGES: &str = "\
archive/tar archive/zip bufio bytes cmp compress/bzip2 compress/flate compress/gzip compress/lzw compress/zlib
container/heap container/list container/ring context crypto crypto/aes crypto/cipher crypto/des crypto/dsa
crypto/ecdh crypto/ecdsa crypto/ed25519 crypto/elliptic crypto/fips140 crypto/hkdf crypto/hmac crypto/hpke
crypto/md5 crypto/mlkem crypto/mlkem/mlkemtest crypto/pbkdf2 crypto/rand crypto/rc4 crypto/rsa crypto/sha1
crypto/sha256 crypto/sha3 crypto/sha512 crypto/subtle crypto/tls crypto/x509 crypto/x509/pkix database/sql
database/sql/driver debug/buildinfo debug/dwarf debug/elf debug/gosym debug/macho debug/pe debug/plan9obj embed
encoding encoding/ascii85 encoding/asn1 encoding/base32 encoding/base64 encoding/binary encoding/csv encoding/gob
encoding/hex encoding/json encoding/pem encoding/xml errors expvar flag fmt go/ast go/build go/build/constraint
go/constant go/doc go/doc/comment go/format go/importer go/parser go/printer go/scanner go/token go/types
go/version hash hash/adler32 hash/crc32 hash/crc64 hash/fnv hash/maphash html html/template image image/color
image/color/palette image/draw image/gif image/jpeg image/png index/suffixarray io io/fs io/ioutil iter log
log/slog log/syslog maps math math/big math/bits math/cmplx math/rand math/rand/v2 mime mime/multipart
mime/quotedprintable net net/http net/http/cgi net/http/cookiejar net/http/fcgi net/http/httptest
net/http/httptrace net/http/httputil net/http/pprof net/mail net/netip net/rpc net/rpc/jsonrpc net/smtp
net/textproto net/url os os/exec os/signal os/user path path/filepath plugin reflect regexp regexp/syntax runtime
runtime/coverage runtime/debug runtime/metrics runtime/pprof runtime/race runtime/trace slices sort strconv strings
structs sync sync/atomic syscall testing testing/cryptotest testing/fstest testing/iotest testing/quick
testing/slogtest testing/synctest text/scanner text/tabwriter text/template text/template/parse time time/tzdata
unicode unicode/utf16 unicode/utf8 unique unsafe weak";

/// The standard packages that a program may import, built in or not.
pub fn go_packages() -> impl Iterator<Item = &'static str> {
    GO_PACKAGES.split_ascii_whitespace()
}

/// Whether an import of `path` means a standard package, whatever modules there are.
pub fn is_standard(path: &str) -> bool {
    is_built_in(path) || go_packages().any(|standard| standard == path)
}

/// The error for an import that no source of packages could serve.
pub fn unsupported(import: &Import) -> Option<Diagnostic> {
    (import.path == "C").then(|| Diagnostic::new(import.path_span, "gol does not support cgo"))
}

/// The error for an import that is neither in the standard library nor in a module.
pub fn not_found(import: &Import, hint: String) -> Diagnostic {
    let path = import.path.as_str();
    let hint = match go_package_named(path).or_else(|| go_package_spelt_like(path)) {
        Some(package) => format!("did you mean \"{package}\"?"),
        None => hint,
    };
    Diagnostic::new(import.path_span, format!("cannot find package {path}")).with_hint(hint)
}

fn go_package_spelt_like(path: &str) -> Option<&'static str> {
    let packages = GO_PACKAGES.split_whitespace();
    let (distance, nearest) =
        packages.map(|package| (strsim::osa_distance(package, path), package)).min()?;
    (distance <= 1 + path.len() / 8).then_some(nearest)
}

/// The likeliest standard package of Go that is known as `name`.
pub fn go_package_named(name: &str) -> Option<&'static str> {
    go_packages_named(name).first().copied()
}

/// All of them: `math/rand`, `math/rand/v2`, `crypto/rand`. Going back through the alphabet puts
/// `math` before `crypto`, and `text` before `html` and `go`.
pub fn go_packages_named(name: &str) -> Vec<&'static str> {
    let packages = GO_PACKAGES.split_ascii_whitespace();
    let mut paths: Vec<_> = packages.filter(|path| package_name(path) == name).collect();
    paths.sort_by_key(|path| Reverse(path.split('/').next()));
    paths
}

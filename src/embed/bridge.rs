//! Package `host`: `bridge.gol`, which makes the host's calls, and a wrapper for each host function.
//!
//! Only a goroutine may touch the heap. So a call's arguments wait in the [`Exchange`] until `serve`
//! has a native copy them in, and its results are left there in the same way.
//!
//! ```text
//! Instance::call     post ─────────────────────────────────────────────► take_reply
//! serve, in gol           receive ─► the function ─► reply or refuse
//! ```

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use gol_runtime::scheduler::Goroutine;
use gol_runtime::value::{Pointer, Slice};

use super::error::{Error, readable};
use super::function::Binding;
use super::instance::Ending;
use super::value::sealed::List;
use crate::jit::Callee;
use crate::module::HostNatives;
use crate::syntax::lexer;
use crate::syntax::partial::{self, Class};

/// What the host and one instance share.
#[derive(Default)]
pub struct Exchange {
    pub(super) ending: OnceLock<Arc<Ending>>,
    call: Mutex<Call>,
}

type Erased = Box<dyn Any + Send>;
/// Writes a call's arguments to their slots.
type Store = Box<dyn FnOnce(&Goroutine, &[Pointer]) + Send>;
/// Reads its results from theirs.
type Load = Box<dyn FnOnce(&[Pointer]) -> Result<Erased, Error> + Send>;

/// Each part is taken by the step that uses it.
#[derive(Default)]
struct Call {
    request: Option<(Callee, Store)>,
    load: Option<Load>,
    reply: Option<Result<Erased, Error>>,
}

pub fn source(functions: &BTreeMap<String, Binding>) -> Result<String, String> {
    let wrappers = functions.iter().map(|(name, binding)| wrapper(name, binding));
    [Ok(include_str!("bridge.gol").to_owned())].into_iter().chain(wrappers).collect()
}

pub fn natives(functions: &BTreeMap<String, Binding>) -> HostNatives {
    let own = NATIVES.iter().map(|&native| (native.name.to_owned(), (native, None)));
    let bound = functions.iter().map(|(name, Binding { native, closure, .. })| {
        (format!("call{name}"), (*native, Some(closure.clone())))
    });
    own.chain(bound).collect()
}

/// The Go function that scripts call, and the declaration of the native behind it. For a `Find` that is
/// a `Fn(String) -> Result<i64, E>`:
///
/// ```text
/// func Find(a0 string) (r0 int, err error) {
///     r0, text, failed := callFind(raw.TypeOf[func() (r0 int)](), a0)
///     if failed { err = &failure{text} }
///     return
/// }
/// func callFind(signature raw.Type, a0 string) (r0 int, text string, failed bool)
/// ```
fn wrapper(name: &str, binding: &Binding) -> Result<String, String> {
    let is_name = partial::classify(name).eq([(Class::Name, 0..name.len())])
        && lexer::foreign_character(name).is_none();
    if !is_name || !name.starts_with(char::is_uppercase) {
        return Err(format!("host function {name:?} needs a Go name that starts with a capital"));
    }

    // The names alone, and the names with their types.
    let list = |prefix: &str, types: &[String]| -> (String, String) {
        let item = |(index, ty)| (format!("{prefix}{index}, "), format!("{prefix}{index} {ty}, "));
        types.iter().enumerate().map(item).collect()
    };
    let (arguments, parameters) = list("a", &binding.parameters);
    let (values, results) = list("r", &binding.results);

    let call = format!("call{name}(raw.TypeOf[func() ({results})](), {arguments})");
    let (error, failure, body) = if binding.can_fail {
        let check = "if failed { err = &failure{text} }; return";
        (
            "err error",
            "text string, failed bool",
            format!("{values}text, failed := {call}; {check}"),
        )
    } else {
        ("", "", if results.is_empty() { call } else { format!("return {call}") })
    };
    Ok(format!(
        "func {name}({parameters}) ({results}{error}) {{ {body} }}\n\
         func call{name}(signature raw.Type, {parameters}) ({results}{failure})\n"
    ))
}

impl Exchange {
    /// # Safety
    /// `A` fits the callee's parameters, and `R` its values.
    pub(super) unsafe fn post<A: List, R: List>(&self, callee: Callee, arguments: A) {
        let count = callee.parameters().len();
        // SAFETY: `receive` makes a slot for each parameter, and then for each result.
        let (store, load): (Store, Load) = unsafe {
            (
                Box::new(move |g, slots| arguments.store(g, callee.parameters(), slots)),
                Box::new(move |slots| Ok(Box::new(R::load(&slots[count..])?))),
            )
        };
        *self.call.lock().unwrap() =
            Call { request: Some((callee, store)), load: Some(load), reply: None };
    }

    pub(super) fn take_reply<R: 'static>(&self) -> Option<Result<R, Error>> {
        let posted = self.call.lock().unwrap().reply.take()?;
        Some(posted.map(|results| *results.downcast().expect("`post` was given the same `R`")))
    }

    /// Ends the instance from a native, whose frames are abandoned.
    pub(super) fn end(g: &Goroutine, reason: Error) -> ! {
        g.state::<Exchange>().ending.get().expect("an instance has one from the start").end(reason);
        g.leave()
    }
}

fn posted(g: &Goroutine) -> MutexGuard<'_, Call> {
    g.state::<Exchange>().call.lock().unwrap()
}

gol_runtime::natives! {
    [bounded]
    fn receive(g: &Goroutine) -> (usize, usize, Slice<Pointer>, Pointer) {
        let (callee, store) = posted(g).request.take().expect("a call is posted before it is served");
        let types = callee.parameters().iter().chain(callee.results());
        let count = callee.parameters().len() + callee.results().len();
        let slots = g.build_slice(count, types.map(|ty| Pointer(g.allocate(ty.layout))));
        store(g, &slots);
        let failed = slots.last().copied().filter(|_| callee.can_fail);
        (callee.code, callee.spread, slots, failed.unwrap_or(Pointer(std::ptr::null_mut())))
    }

    [bounded]
    fn reply(g: &Goroutine, slots: Slice<Pointer>) {
        let mut call = posted(g);
        call.reply = call.load.take().map(|load| load(&slots));
    }

    [bounded]
    fn refuse(g: &Goroutine, text: &[u8]) {
        posted(g).reply = Some(Err(Error::Returned(readable(text))));
    }
}

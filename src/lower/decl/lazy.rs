//! The library's variables, which cost a program nothing until it uses them.
//!
//! Each initialiser is a function with a word of state, which every use tests first. A sentinel error
//! that the program never assigns, such as `io.EOF`, needs neither: it is a constant.
//!
//! ```text
//! os.Stdout        if state != DONE { os.Stdout·init() }; the variable
//! io.EOF           (itab(error, *errors.errorString), &constant)
//!
//! func os.Stdout·init() {
//!     if !compareAndSwap(&state, UNTOUCHED, RUNNING) { return runtime.awaitInitialiser(&state) }
//!     Stdout = ...
//!     state = DONE
//! }
//! ```

use std::sync::Arc;

use gol_runtime::arch::emit::ORDERS_PLAIN_ACCESSES;
use gol_runtime::race::natives as detector;

use crate::check::{Constant, Initializer, ObjectId, ObjectKind};
use crate::ir::{Atomic, Callee, Compare, Exit, Op, Region, Scalar, Symbol, Value};
use crate::lower::Lowerer;
use crate::lower::place::{Location, Place};
use crate::module::{Data, Key};
use crate::syntax::ast::ExprKind;
use crate::types::TypeId;

const UNTOUCHED: u64 = 0;
const RUNNING: u64 = 1;
/// `runtime.awaitInitialiser` waits for this.
const DONE: u64 = 2;

impl Lowerer<'_> {
    /// A package-level variable, initialised.
    pub fn global(&mut self, variable: ObjectId) -> Place {
        let Some(definition) = self.m.checker.linked_definition(variable) else {
            return self.initialized_global(variable);
        };
        Place { ty: self.object_type(variable), ..self.initialized_global(definition) }
    }

    fn initialized_global(&mut self, variable: ObjectId) -> Place {
        if let Some(first) =
            self.library_initializer(variable).map(|initializer| initializer.targets[0])
        {
            if let Some(place) = self.sentinel(variable) {
                return place;
            }
            self.initialize_once(first);
        }
        for init in self.m.checker.inits_that_fill(variable) {
            if self.m.declared(init) == self.id {
                break;
            }
            self.initialize_once(init);
        }
        self.global_place(variable)
    }

    fn library_initializer(&self, variable: ObjectId) -> Option<Arc<Initializer>> {
        let object = self.m.checker.object(variable);
        let ObjectKind::Global(Some(initializer)) = &object.kind else { return None };
        let origin = self.m.checker.package(object.package?).origin;
        origin.is_lazily_initialised().then(|| initializer.clone())
    }

    fn initialize_once(&mut self, variable: ObjectId) {
        let first_use = self.b.cold_block();
        let ready = self.b.new_block();
        let address = self.initializer_state(variable);
        let state = self.load_acquire(address);
        let is_done = self.b.compare_with(Compare::Eq, state, DONE);
        self.b.exit_to(Exit::Branch(is_done, [ready.into(), first_use.into()]), first_use);

        let initializer = self.m.function(Key::Variable(variable));
        self.b.call(Callee::Direct(initializer), &[], &[]);
        self.b.enter(ready);
    }

    /// The body of [`Key::Variable`]. Of the goroutines that call it, the first does the work.
    pub fn lazy_initializer(&mut self, variable: ObjectId) {
        let address = self.initializer_state(variable);
        let taken = self.b.cold_block();
        let [untouched, running, done] =
            [UNTOUCHED, RUNNING, DONE].map(|state| self.b.constant(Scalar::I32, state));
        let claim = Op::Atomic(Atomic::CompareAndSwap);
        let found = self.b.emit(claim, &[address, untouched, running], Scalar::I32);
        self.require_same(found, untouched, taken);

        // Under Go it would have run before `main`, where it could race with nothing and order nothing.
        self.tell_detector(&detector::unwatch, &[]);
        if let Some(initializer) = self.library_initializer(variable) {
            self.initialize_as_at_start(&initializer);
        } else {
            let init = self.m.declared(variable);
            self.b.call(Callee::Direct(init), &[], &[]);
        }
        self.tell_detector(&detector::rewatch, &[]);
        self.store_release(address, done);
        self.return_values(Vec::new());

        self.b.block = taken;
        self.call_runtime("awaitInitialiser", &[address]);
        self.return_values(Vec::new());
    }

    /// `os.ErrExist` starts as a copy of `fs.ErrExist`, which the program may have changed by now. So
    /// the first value of such a variable is kept, and copies are made of that.
    fn initialize_as_at_start(&mut self, initializer: &Initializer) {
        let copied = self.m.checker.info.object(initializer.value().id);
        if let Some(copied) = copied
            && let Some(first) = self.library_initializer(copied).map(|other| other.targets[0])
            && let Some(keeper) = self.m.checker.first_value_of(copied)
        {
            self.initialize_once(first);
            self.copy_global(initializer.targets[0], keeper);
        } else {
            self.initializer(initializer);
        }

        for &variable in &initializer.targets {
            if let Some(keeper) = self.m.checker.first_value_of(variable) {
                self.copy_global(keeper, variable);
            }
        }
    }

    fn copy_global(&mut self, to: ObjectId, from: ObjectId) {
        let source = self.global_place(from);
        let value = self.load(&source);
        let target = self.global_place(to);
        self.assign(&target, value);
    }

    /// Whoever loads what [`Lowerer::store_release`] stored sees all that was written before it.
    fn load_acquire(&mut self, state: Value) -> Value {
        if ORDERS_PLAIN_ACCESSES {
            self.b.load(Scalar::I32, state, 0, Region::Volatile)
        } else {
            self.b.emit(Op::Atomic(Atomic::Load), &[state], Scalar::I32)
        }
    }

    fn store_release(&mut self, state: Value, value: Value) {
        if ORDERS_PLAIN_ACCESSES {
            self.b.store(value, state, 0, Region::Data);
        } else {
            self.b.emit(Op::Atomic(Atomic::Swap), &[state, value], Scalar::I32);
        }
    }

    fn initializer_state(&mut self, variable: ObjectId) -> Value {
        let state = self.m.initializer_state(variable);
        self.in_globals(state)
    }

    fn sentinel(&mut self, variable: ObjectId) -> Option<Place> {
        let symbol = self.sentinel_symbol(variable)?;
        let checker = &mut self.m.checker;
        let held = checker.library_object("errors", "errorString")?;
        let held = checker.types.pointer_to(checker.object(held).ty);
        let parts = [self.m.tab(TypeId::ERROR, held), symbol].map(|word| self.b.address(word));
        Some(Place { ty: TypeId::ERROR, location: Location::Scalars(parts[..].into()) })
    }

    fn sentinel_symbol(&mut self, variable: ObjectId) -> Option<Symbol> {
        if let Some(&known) = self.m.globals.sentinels.get(&variable) {
            return known;
        }
        let symbol = self.new_sentinel(variable);
        self.m.globals.sentinels.insert(variable, symbol);
        symbol
    }

    /// For a variable that is `errors.New("constant")`, or another such variable. The library assigns
    /// none of them, but a session's later entries might.
    fn new_sentinel(&mut self, variable: ObjectId) -> Option<Symbol> {
        let checker = &mut self.m.checker;
        let origin = checker.package(checker.object(variable).package?).origin;
        if checker.object(variable).ty != TypeId::ERROR
            || !origin.keeps_its_errors()
            || checker.may_change(variable)
            || self.m.session.is_some()
        {
            return None;
        }

        if let Err(errors) = checker.ensure_checked(variable) {
            self.errors.extend(errors);
            return None;
        }
        let initializer = self.library_initializer(variable)?;
        let ExprKind::Call { callee, args, .. } = &initializer.value().kind else {
            let other = self.m.checker.info.object(initializer.value().id)?;
            return self.sentinel_symbol(other);
        };
        let new = self.m.checker.library_object("errors", "New");
        let info = &self.m.checker.info;
        let text: Constant = info.constant(args.first()?.id)?.clone();
        if info.object(callee.id) != new {
            return None;
        }

        // An `errorString` is a struct of one string.
        let mut data = Data::zeroed(self.size_of(TypeId::STRING));
        self.write_constant(&text, TypeId::STRING, &mut data, 0);
        let name = self.m.name_of_variable(variable);
        Some(self.m.sentinel(name, data))
    }
}

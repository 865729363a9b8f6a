//! The library's variables, which cost a program nothing until it uses them.
//!
//! Each initialiser is a function with a word of state, which every use tests first. A sentinel error
//! that the program never assigns, such as `io.EOF`, needs neither: it is a constant.

use std::sync::Arc;

use crate::check::{Constant, Initializer, ObjectId, ObjectKind};
use crate::ir::{Atomic, Callee, Compare, Exit, Op, Region, Scalar, Value};
use crate::lower::Lowerer;
use crate::lower::place::{Location, Place};
use crate::module::Key;
use crate::syntax::ast::ExprKind;
use crate::types::TypeId;

const UNTOUCHED: u64 = 0;
const RUNNING: u64 = 1;
/// `runtime.awaitInitialiser` waits for this.
const DONE: u64 = 2;

impl Lowerer<'_> {
    /// A package-level variable, initialised.
    pub fn global(&mut self, variable: ObjectId) -> Place {
        if let Some(first) = self.library_initializer(variable).map(|it| it.targets[0]) {
            if let Some(place) = self.sentinel(variable) {
                return place;
            }
            self.initialize_once(first);
        }
        self.global_as_it_is(variable)
    }

    fn library_initializer(&self, variable: ObjectId) -> Option<Arc<Initializer>> {
        let object = self.m.checker.object(variable);
        let ObjectKind::Global(Some(initializer)) = &object.kind else { return None };
        self.m
            .checker
            .package(object.package?)
            .origin
            .is_lazily_initialised()
            .then(|| initializer.clone())
    }

    fn initialize_once(&mut self, variable: ObjectId) {
        let (first_use, ready) = (self.b.cold_block(), self.b.new_block());
        let address = self.initializer_state(variable);
        let state = self.b.load(Scalar::I32, address, 0, Region::Volatile);
        let is_done = self.b.compare_with(Compare::Eq, state, DONE);
        self.b.exit_to(Exit::Branch(is_done, [ready.into(), first_use.into()]), first_use);
        let initializer = self.m.function(Key::Variable(variable));
        self.b.call(Callee::Direct(initializer), &[], &[]);
        self.b.enter(ready);
    }

    /// The body of [`Key::Variable`]. Of the goroutines that call it, the first does the work.
    pub fn lazy_initializer(&mut self, variable: ObjectId) {
        let (address, taken) = (self.initializer_state(variable), self.b.cold_block());
        let [untouched, running, done] =
            [UNTOUCHED, RUNNING, DONE].map(|state| self.b.constant(Scalar::I32, state));
        let claim = Op::Atomic(Atomic::CompareAndSwap);
        let found = self.b.emit(claim, &[address, untouched, running], Scalar::I32);
        self.require_same(found, untouched, taken);
        if let Some(initializer) = self.library_initializer(variable) {
            self.initialize_as_at_start(&initializer);
        }
        self.b.store(done, address, 0, Region::Data);
        self.give(Vec::new());
        self.b.block = taken;
        self.call_runtime("awaitInitialiser", &[address]);
        self.give(Vec::new());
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
        let source = self.global_as_it_is(from);
        let value = self.load(&source);
        let target = self.global_as_it_is(to);
        self.assign(&target, value);
    }

    fn initializer_state(&mut self, variable: ObjectId) -> Value {
        let offset = self.m.globals.initializer_state(variable);
        self.in_globals(offset)
    }

    fn sentinel(&mut self, variable: ObjectId) -> Option<Place> {
        let address = self.sentinel_address(variable)?;
        let checker = &mut self.m.checker;
        let held = checker.library_object("errors", "errorString")?;
        let held = checker.types.pointer_to(checker.object(held).ty);
        let parts = [self.m.tab(TypeId::ERROR, held), address].map(|word| self.b.address(word));
        Some(Place { ty: TypeId::ERROR, location: Location::Scalars(parts[..].into()) })
    }

    fn sentinel_address(&mut self, variable: ObjectId) -> Option<usize> {
        if let Some(&known) = self.m.globals.sentinels.get(&variable) {
            return known;
        }
        let address = self.new_sentinel(variable);
        self.m.globals.sentinels.insert(variable, address);
        address
    }

    /// For a variable that is `errors.New("constant")`, or another such variable. The library assigns
    /// none of them, but a session's later entries might.
    fn new_sentinel(&mut self, variable: ObjectId) -> Option<usize> {
        let checker = &mut self.m.checker;
        if checker.object(variable).ty != TypeId::ERROR
            || checker.may_change(variable)
            || self.m.session.is_some()
        {
            return None;
        }
        checker.ensure_checked(variable).ok()?;
        let initializer = self.library_initializer(variable)?;
        let ExprKind::Call { callee, args, .. } = &initializer.value().kind else {
            let other = self.m.checker.info.object(initializer.value().id)?;
            return self.sentinel_address(other);
        };
        let new = self.m.checker.library_object("errors", "New");
        let info = &self.m.checker.info;
        let text: Constant = info.constant(args.first()?.id)?.clone();
        (info.object(callee.id) == new).then(|| {
            let string = self.constant_bits(&text, TypeId::STRING);
            self.m.statics.keep(string).as_ptr() as usize
        })
    }
}

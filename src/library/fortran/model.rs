//! The state of building one model, and the notation that all of them use.

use std::cell::RefCell;

use indexmap::IndexSet;

use super::Site;
use super::array::{Array, values};
use super::descriptor::Descriptor;
use super::records::Job;
use super::types::*;
use crate::ir::*;

pub struct Model<'a> {
    pub b: &'a Builder<'a>,
    pub site: &'a dyn Site,
    pub records: &'a Records,
    /// The routine's name, as in the table.
    pub name: &'a str,
    pub args: Vec<Expr<'a>>,
    pub results: &'a [Type],
    /// The functions that are called, in order. The model itself comes before them.
    pub jobs: &'a RefCell<IndexSet<(Job, Derived)>>,
}

impl<'a> Model<'a> {
    pub fn record(&self, derived: Derived) -> &'a Record {
        &self.records.0[derived]
    }

    pub fn descriptor_at(&'a self, address: Expr<'a>, form: Form) -> Option<Descriptor<'a>> {
        Some(Descriptor::new(self, address, form.rank?, form.elements))
    }

    /// An argument whose rank is known.
    pub fn ranked(&'a self, arg: usize) -> Option<Descriptor<'a>> {
        self.descriptor_at(self.args[arg], self.site.form(arg))
    }

    /// An argument whose rank and possible types are known.
    pub fn descriptor(&'a self, arg: usize) -> Option<Descriptor<'a>> {
        self.ranked(arg).filter(|it| !it.elements.is_empty())
    }

    /// An argument of intrinsic type.
    pub fn array(&'a self, arg: usize) -> Option<Array<'a>> {
        self.descriptor(arg)?.array()
    }

    /// Two arguments with related types, each filling in what is not known of the other.
    pub fn pair(&'a self, first: usize, second: usize) -> Option<(Descriptor<'a>, Descriptor<'a>)> {
        let (left, right) = (self.site.form(first), self.site.form(second));
        let complete = |arg: usize, form: &Form, other: &Form| {
            let elements = if form.elements.is_empty() { &other.elements } else { &form.elements }.clone();
            let form = Form { rank: form.rank.or(other.rank), elements };
            self.descriptor_at(self.args[arg], form).filter(|it| !it.elements.is_empty())
        };
        Some((complete(first, &left, &right)?, complete(second, &right, &left)?))
    }

    pub fn is_absent(&self, arg: usize) -> bool {
        self.b.as_int(self.args[arg].value) == Some(0)
    }

    pub fn int(&self, ty: Type, number: i64) -> Expr<'a> {
        self.b.expr(self.b.int(ty, number.into()))
    }

    pub fn index(&self, number: i64) -> Expr<'a> {
        self.int(Type::INDEX, number)
    }

    pub fn truth(&self, truth: bool) -> Expr<'a> {
        self.b.expr(self.b.bool(truth))
    }

    pub fn null(&self) -> Expr<'a> {
        self.int(Type::Ptr, 0)
    }

    pub fn address(&self, symbol: Symbol) -> Expr<'a> {
        self.b.expr(self.b.constant(Type::Ptr, Constant::Address(symbol, 0)))
    }

    pub fn exprs(&self, values: &[Value]) -> Vec<Expr<'a>> {
        values.iter().map(|&value| self.b.expr(value)).collect()
    }

    /// Calls the routine that is being modelled.
    pub fn call_original(&self) -> Vec<Expr<'a>> {
        self.b.call(format!("{}{}", super::PREFIX, self.name).leak(), &self.args, self.results)
    }

    /// Even an empty array has an address.
    pub fn allocate(&self, bytes: Expr<'a>) -> Expr<'a> {
        self.b.expr(self.b.allocate(Storage::Heap(Heap::Malloc), bytes.max(1).value))
    }

    pub fn free(&self, pointer: Expr<'a>) {
        self.b.emit(Op::Free(Heap::Malloc), &[pointer.value], &[]);
    }

    pub fn either(
        &self,
        condition: Expr<'a>,
        if_true: impl FnOnce() -> Vec<Expr<'a>>,
        if_false: impl FnOnce() -> Vec<Expr<'a>>,
    ) -> Vec<Expr<'a>> {
        self.exprs(&self.b.either(condition.value, || values(&if_true()), || values(&if_false())))
    }

    pub fn choose(&self, condition: Expr<'a>, if_true: impl FnOnce(), if_false: impl FnOnce()) {
        fn yielding_nothing(emit: impl FnOnce()) -> Vec<Value> {
            emit();
            Vec::new()
        }
        self.b.either(condition.value, || yielding_nothing(if_true), || yielding_nothing(if_false));
    }

    pub fn stop(&self, message: &'static str) {
        let text = self.b.expr(self.b.constant(Type::Ptr, Constant::Text(message)));
        self.b.call("_FortranAReportFatalUserError", &[text, self.null(), self.int(Type::I32, 0)], &[]);
        self.b.emit(Op::Halt, &[], &[]);
    }

    pub fn require(&self, condition: Expr<'a>, message: &'static str) {
        (!condition).then(|| self.stop(message));
    }
}

//! Copies, initialises, finalises and destroys values, following the tables of their types.

use cranelift_entity::EntityRef;

use super::Model;
use super::array::{Array, values};
use super::descriptor::{Attribute, Descriptor};
use super::types::*;
use crate::ir::*;

/// Array components with up to this many elements are visited without a loop, which keeps their neighbours distinct.
const MOST_UNROLLED: i64 = 16;

/// What can be done to a scalar of derived type. Each becomes a function, as types can be recursive.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Job {
    /// Copies the bits, so that allocatable components are shared.
    Move,
    /// Makes a deep copy in memory that held nothing.
    Clone,
    /// Makes a deep copy over another value.
    Assign,
    Initialize,
    /// Finalises the components, other than the parent.
    Finalize,
    /// Frees the allocatable components.
    Destroy,
}

impl Job {
    pub fn arity(self) -> usize {
        if matches!(self, Job::Move | Job::Clone | Job::Assign) { 2 } else { 1 }
    }
}

impl<'a> Array<'a> {
    fn record_if(&self, test: impl Fn(&Record) -> bool) -> Option<&'a Record> {
        self.element.derived().map(|it| self.model.record(it)).filter(|it| test(it))
    }

    fn run(&self, job: Job, args: &[Expr]) {
        let derived = self.element.derived().expect("jobs are for derived types");
        let (index, _) = self.model.jobs.borrow_mut().insert_full((job, derived));
        self.model.b.emit(Op::Call(Func::new(index + 1)), &values(args), &[]);
    }

    /// Copies each element of `from`, which may be a scalar, in the manner of `job`.
    pub fn copy(&self, from: &Array<'a>, job: Job) {
        match self.element {
            Element::Derived(_) => self.zip(from, |to, from| to.run(job, &[to.base, from.base])),
            Element::Intrinsic(it) if it.category == Category::Character => {
                self.zip(from, |to, from| to.copy_string(&from, it.scalar()));
            }
            _ if from.rank() == 0 => {
                let value = from.load();
                self.each(|to| to.store(&value));
            }
            _ => self.zip(from, |to, from| to.store(&from.load())),
        }
    }

    fn copy_string(&self, from: &Array<'a>, character: Type) {
        let shared = self.element_bytes.min(from.element_bytes);
        self.model.b.emit(Op::CopyPlain, &values(&[self.base, from.base, shared]), &[]);
        self.pad(shared, character);
    }

    /// Fills a string with blanks from byte `start` on.
    pub fn pad(&self, start: Expr<'a>, character: Type) {
        let (blank, step) = (self.model.int(character, b' '.into()), character.bytes());
        self.model.each(&[(self.element_bytes - start) / step], |at| self.base.at(start + at[0] * step).store(blank));
    }

    /// A contiguous copy in new memory.
    pub fn copied(&self, job: Job) -> Array<'a> {
        let copy = self.allocated();
        copy.copy(self, job);
        copy
    }

    pub fn initialize(&self) {
        if self.record_if(|it| it.needs_initialization).is_some() {
            self.each(|it| it.run(Job::Initialize, &[it.base]));
        }
    }

    pub fn destroy(&self) {
        if self.record_if(|it| it.needs_destruction).is_some() {
            self.each(|it| it.run(Job::Destroy, &[it.base]));
        }
    }

    pub fn finalize(&self) {
        let Some(record) = self.record_if(|it| it.needs_finalization) else { return };
        let whole =
            record.binding(Occasion::Final { rank: self.rank() }).or(record.binding(Occasion::AssumedRankFinal));
        match (whole, record.binding(Occasion::ElementalFinal)) {
            (Some(binding), _) if self.rank() > 0 && binding.described == 0 => {
                let packed = self.copied(Job::Move);
                invoke(binding, &[&packed]);
                self.copy(&packed, Job::Move);
                packed.free();
            }
            (Some(binding), _) => invoke(binding, &[self]),
            (None, Some(binding)) => self.each(|it| invoke(binding, &[&it])),
            (None, None) => {}
        }
        self.each(|it| it.run(Job::Finalize, &[it.base]));
        if let Some(parent) = record.parent {
            self.model.scalar(self.base, Element::Derived(parent)).with_dimensions(self.dimensions.clone()).finalize();
        }
    }
}

fn invoke<'a>(binding: &Binding, args: &[&Array<'a>]) {
    let pass = |(it, at): (&&Array<'a>, i64)| if binding.described >> at & 1 == 1 { it.described() } else { it.base };
    args[0].model.b.call(binding.procedure, &args.iter().zip(0..).map(pass).collect::<Vec<_>>(), &[]);
}

impl<'a> Descriptor<'a> {
    pub fn finalize(&self) {
        self.where_derived(|it| it.needs_finalization, |array| array.finalize());
    }

    pub fn destroy(&self) {
        self.where_derived(|it| it.needs_destruction, |array| array.destroy());
    }

    /// Frees the data and all that it owns, without finalising.
    pub fn release(&self) {
        self.destroy();
        self.model.free(self.base());
        self.nullify();
    }

    /// Gives it back the type that it was declared with.
    pub fn reset_type(&self, declared: Option<Element>) {
        match declared {
            Some(element @ Element::Derived(_)) => self.set_type(&self.model.scalar(self.model.null(), element)),
            Some(_) => {}
            None => self.forget_type(),
        }
    }
}

/// Emits the body of the function that does `job` for a type.
pub fn emit<'a>(model: &'a Model<'a>, job: Job, derived: Derived) {
    let (record, to, from) = (model.record(derived), model.args[0], model.args[job.arity() - 1]);
    for (index, component) in record.components.iter().enumerate() {
        let (to, from) = (to.at(component.offset), from.at(component.offset));
        let is_parent = index == 0 && record.parent.is_some();
        match component.genre {
            Genre::Data if is_parent && job == Job::Finalize => {}
            Genre::Data => data(model, job, component, to, from),
            _ => indirect(model, job, component, to, from),
        }
    }
    for &(offset, initial) in &record.procedures {
        match job {
            Job::Initialize => to.at(offset).store(initial.map_or(model.null(), |it| model.address(it))),
            Job::Finalize | Job::Destroy => {}
            _ => to.at(offset).store(from.at(offset).load(Type::Ptr)),
        }
    }
}

impl<'a> Model<'a> {
    /// The data component that lies at `address`.
    pub fn component(&'a self, component: &Component, address: Expr<'a>) -> Array<'a> {
        let mut scalar = self.scalar(address, component.element.expect("data has a type"));
        scalar.element_bytes = scalar.element_bytes * component.length;
        scalar.shaped(&component.extents.iter().map(|&it| self.index(it)).collect::<Vec<_>>())
    }
}

fn data<'a>(model: &'a Model<'a>, job: Job, component: &Component, to: Expr<'a>, from: Expr<'a>) {
    let whole = model.component(component, to);
    let scalar = whole.at(&[]);
    let (count, is_string) = (component.extents.iter().product(), scalar.element.is_character());
    let pieces = |base: Expr<'a>| match count {
        _ if is_string => vec![Array { base, element_bytes: scalar.element_bytes * count, ..scalar.clone() }],
        ..=MOST_UNROLLED => (0..count).map(|at| scalar.with_base(base.at(scalar.element_bytes * at))).collect(),
        _ => vec![scalar.with_base(base).shaped(&[model.index(count)])],
    };
    let pairs = |from| pieces(to).into_iter().zip(pieces(from));
    match (job, component.initial) {
        (Job::Initialize, Some(initial)) => pairs(model.address(initial)).for_each(|it| it.0.copy(&it.1, Job::Move)),
        (Job::Initialize, None) => pieces(to).iter().for_each(Array::initialize),
        (Job::Finalize, _) => whole.finalize(),
        (Job::Destroy, _) => pieces(to).iter().for_each(Array::destroy),
        (Job::Assign, _) => pairs(from).for_each(|(to, from)| assign_component(&to, &from)),
        _ => pairs(from).for_each(|(to, from)| to.copy(&from, job)),
    }
}

/// A component is assigned by its type's own procedure, if there is one.
fn assign_component<'a>(to: &Array<'a>, from: &Array<'a>) {
    match to.record_if(|_| true).and_then(|it| it.binding(Occasion::Assignment)) {
        Some(binding) => to.zip(from, |to, from| invoke(binding, &[&to, &from])),
        None => to.copy(from, Job::Assign),
    }
}

fn indirect<'a>(model: &'a Model<'a>, job: Job, component: &Component, to: Expr<'a>, from: Expr<'a>) {
    // Only the data of an allocatable is ever looked at.
    let at = |it| Descriptor::new(model, it, component.rank, model.records.extensions(component.element)).contiguous();
    let (to, from, is_owned) = (at(to), at(from), component.genre == Genre::Allocatable);
    match (job, component.initial) {
        (Job::Initialize, Some(initial)) => to.copy(&at(model.address(initial))),
        (Job::Initialize, None) => {
            let empty = model.scalar(model.null(), component.element.unwrap_or(to.elements[0]));
            let attribute = if is_owned { Attribute::Allocatable } else { Attribute::Pointer };
            to.establish(&empty.shaped(&vec![model.index(0); to.rank]), attribute);
            to.reset_type(component.element);
        }
        (Job::Finalize | Job::Destroy, _) if !is_owned => {}
        (Job::Finalize, _) => to.is_allocated().then(|| to.finalize()),
        (Job::Destroy, _) => to.is_allocated().then(|| {
            to.release();
            to.reset_type(component.element);
        }),
        (Job::Assign, _) if is_owned => {
            let assign = |from: Array<'a>| {
                let target = to.reallocate(&from, true, &|| to.release());
                to.set_dimensions(&target.bounded_like(&from).dimensions);
                assign_component(&target, &from);
            };
            model.choose(from.is_allocated(), || from.typed(assign), || to.is_allocated().then(|| to.release()));
        }
        _ => {
            to.copy(&from);
            if is_owned && job == Job::Clone {
                from.is_allocated().then(|| from.typed(|from| to.address.store(from.copied(Job::Clone).base)));
            }
        }
    }
}

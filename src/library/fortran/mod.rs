//! Models of flang's runtime routines.
//!
//! A model is a function that does what one call does, for the ranks and types that the call is seen to have. It is
//! inlined before differentiation, so it needs no rules of its own.

mod allocation;
mod array;
mod assignment;
pub mod checks;
#[cfg(test)]
mod coverage;
pub mod descriptor;
mod input;
mod model;
mod movement;
mod records;
mod reductions;
mod temporaries;
pub mod types;

use std::cell::RefCell;

use cranelift_entity::{EntityRef, PrimaryMap};

use model::Model;
use types::{Derived, Form, Records};

use super::is_listed;
use crate::ir::*;

/// Starts the name of every routine of the runtime.
pub const PREFIX: &str = "_FortranA";

/// What the code around a call shows about its arguments.
pub trait Site {
    /// The form of a descriptor, or of the array that a constructor builds.
    fn form(&self, arg: usize) -> Form;
    /// The form of what is pushed on the stack that the call makes or uses.
    fn stacked(&self) -> Form;
    /// The name of the procedure or variable that is passed.
    fn global(&self, arg: usize) -> Option<&'static str>;
    /// The type whose table is passed.
    fn derived(&self, arg: usize) -> Option<Derived>;
    /// The extent of a descriptor's dimension, if it is constant.
    fn extent(&self, arg: usize, dimension: usize) -> Option<i64>;
    /// Whether the caller itself puts the address of some data in the descriptor.
    fn is_given_data(&self, arg: usize) -> bool;
}

/// What a model returns, or `None` if too little is known to build it.
type Results<'a> = Option<Vec<Expr<'a>>>;
type Recipe = for<'a> fn(&'a Model<'a>) -> Results<'a>;

/// The first match counts.
const MODELS: &[(&str, Recipe)] = &[
    ("Assign AssignPolymorphic AssignExplicitLengthCharacter", assignment::assign),
    ("AssignTemporary", assignment::assign_temporary),
    ("CopyInAssign", assignment::copy_in),
    ("CopyOutAssign", assignment::copy_out),
    ("ShallowCopy*", assignment::shallow_copy),
    ("IsContiguous*", assignment::is_contiguous),
    ("AllocatableAllocate PointerAllocate", allocation::allocate),
    ("AllocatableAllocateSource PointerAllocateSource", allocation::allocate_source),
    ("AllocatableDeallocate AllocatableDeallocatePolymorphic PointerDeallocate*", allocation::deallocate),
    ("AllocatableSetBounds PointerSetBounds", allocation::set_bounds),
    ("AllocatableInit* PointerNullify*", allocation::establish),
    ("AllocatableApplyMold PointerApplyMold", allocation::apply_mold),
    ("MoveAlloc", allocation::move_alloc),
    ("PointerAssociate PointerAssociateLowerBounds", allocation::associate),
    ("PointerAssociateRemapping*", allocation::remap),
    ("PointerAssociateScalar", allocation::associate_scalar),
    ("Initialize", allocation::initialize),
    ("Finalize Destroy DestroyWithoutFinalization", allocation::end_life),
    ("CopyAndUpdateDescriptor", allocation::pass_assumed_rank),
    ("ClassIs", allocation::class_is),
    ("SumDim ProductDim MaxvalDim MinvalDim Norm2Dim*", reductions::along_dimension),
    (
        "SumReal* SumInteger* CppSumComplex* ProductReal* ProductInteger* CppProductComplex* MaxvalReal* \
         MaxvalInteger* MinvalReal* MinvalInteger* Norm2_*",
        reductions::whole,
    ),
    ("DotProductReal* DotProductInteger* CppDotProductComplex*", reductions::dot_product),
    ("ReduceReal* ReduceInteger*", reductions::reduce),
    ("Matmul*", reductions::matmul),
    ("Transpose", movement::transpose),
    ("Spread", movement::spread),
    ("Reshape", movement::reshape),
    ("Pack", movement::pack),
    ("Unpack", movement::unpack),
    ("Cshift*", movement::cshift),
    ("Eoshift*", movement::eoshift),
    ("Transfer*", movement::transfer),
    ("Bessel*", movement::bessel),
    ("InitArrayConstructorVector", temporaries::start_constructor),
    ("PushArrayConstructor*", temporaries::push),
    (
        "CreateValueStack PushValue ValueAt DestroyValueStack CreateDescriptorStack PushDescriptor DescriptorAt \
         DestroyDescriptorStack",
        temporaries::stack,
    ),
    ("RandomNumber ioInputDescriptor", input::fill_array),
    ("ioInputDerivedType", input::read_records),
    ("ioInputNamelist", input::read_namelist),
    ("ioInputReal* ioInputComplex*", input::read_scalar),
];

fn recipe(symbol: &str) -> Option<(&str, Recipe)> {
    let name = symbol.strip_prefix(PREFIX)?;
    MODELS.iter().find(|(names, _)| is_listed(names, name)).map(|&(_, recipe)| (name, recipe))
}

pub fn has_model(symbol: &str) -> bool {
    recipe(symbol).is_some()
}

/// A call of a runtime routine.
pub struct Call<'a> {
    pub symbol: &'a str,
    /// The type of each argument, and its value if that is a known number.
    pub args: Vec<(Type, Option<i64>)>,
    pub results: Vec<Type>,
    pub site: &'a dyn Site,
}

/// Builds the model of a call, as the root of a program.
///
/// The other functions do one job for one type, which their names tell. All models share those: one that is in `made`
/// is left empty, and the rest are added to it.
pub fn build(call: &Call, records: &Records, made: &mut Set<String>) -> Option<Program> {
    let ((name, recipe), values, jobs) = (recipe(call.symbol)?, Values::default(), RefCell::default());
    let function =
        |title: String, args: &[(Type, Option<i64>)], emit: &dyn for<'a> Fn(&'a Model<'a>) -> Results<'a>| {
            let (b, mut is_built) = (&Builder::new(&values), false);
            let params: Vec<Value> = args.iter().map(|&(ty, _)| b.fresh(ty)).collect();
            let known =
                |(&(ty, number), &param): (&(Type, Option<i64>), _)| number.map_or(param, |it| b.int(ty, it.into()));
            let args = args.iter().zip(&params).map(|pair| b.expr(known(pair))).collect();
            let model = Model { b, site: call.site, records, name, args, results: &call.results, jobs: &jobs };
            let body = b.region(Nest::Branch, params, || {
                emit(&model).inspect(|_| is_built = true).map_or(Vec::new(), |it| array::values(&it))
            });
            is_built.then(|| Function { name: title, body, ..Function::default() })
        };
    let mut functions = PrimaryMap::from_iter([function(name.into(), &call.args, &recipe)?]);
    let next_job = |done: usize| jobs.borrow().get_index(done).copied();
    while let Some((job, derived)) = next_job(functions.len() - 1) {
        let title = format!("{job:?} {}", derived.index());
        let is_new = made.insert(title.clone());
        functions.push(function(title, &vec![(Type::Ptr, None); job.arity()], &|model| {
            if is_new {
                records::emit(model, job, derived);
            }
            Some(Vec::new())
        })?);
    }
    Some(Program { values, functions, ..Program::default() })
}

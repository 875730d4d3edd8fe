//! Looks into datatypes at run time, and finds the floats in a packed message. Derivatives travel as one double for each.

use super::abi::*;
use super::parts::Access;
use super::steps::*;
use crate::ir::*;

/// In place of an access: only counts the floats. The second also stops at bytes that may hide some.
const COUNT: i64 = 0;
const COUNT_STRICTLY: i64 = 8;

const UNSERVED_DATATYPE: &str = "ferrozyme: derivatives cannot pass through an MPI datatype of raw bytes or of floats \
    wider than a double. Use MPI_DOUBLE, MPI_FLOAT or a datatype made from them\n";

const STRAYING_DATATYPE: &str = "ferrozyme: an MPI datatype has a displacement of %ld bytes, which may lead out of the \
    variable that the call names. Put the data in one record, pick elements of an array with MPI_Type_indexed or \
    MPI_Type_create_subarray, or send each variable by itself\n";

pub fn is_basic(datatype: Expr) -> Expr {
    (datatype / (1 << 24)).equals(BASIC)
}

pub fn size(datatype: Expr) -> Expr {
    let [size] = ask("MPI_Type_size", &[datatype], Type::I32);
    wide(size)
}

pub fn extent(datatype: Expr) -> Expr {
    let [_, extent] = ask("MPI_Type_get_extent", &[datatype], Type::INDEX);
    extent
}

/// How a datatype was made, and from how many arguments of each kind. A predefined one has no members.
#[derive(Clone, Copy)]
struct Recipe<'a> {
    datatype: Expr<'a>,
    combiner: Expr<'a>,
    integers: Expr<'a>,
    addresses: Expr<'a>,
    members: Expr<'a>,
}

impl<'a> Recipe<'a> {
    fn of(datatype: Expr<'a>) -> Self {
        let [integers, addresses, members, combiner] = ask("MPI_Type_get_envelope", &[datatype], Type::I32);
        Recipe { datatype, combiner, integers, addresses, members }
    }

    /// Runs `body` on the arrays of the integers, addresses and members of a derived datatype.
    fn with_contents<T>(self, body: impl FnOnce([Expr<'a>; 3]) -> T) -> T {
        let Recipe { datatype, integers, addresses, members, .. } = self;
        let arrays = [(integers, 4), (addresses, 8), (members, 4)].map(|(count, size)| allocate(wide(count) * size));
        call("MPI_Type_get_contents", &[&[datatype, integers, addresses, members], &arrays[..]].concat());
        let result = body(arrays);
        each_below(members, |index| {
            let member = int_at(arrays[2], index);
            Recipe::of(member.load(Type::I32)).members.greater(0).then(|| _ = call("MPI_Type_free", &[member]));
        });
        arrays.into_iter().for_each(free);
        result
    }
}

/// Stops the program unless each displacement in bytes is from `low` up to `high`.
///
/// Such a displacement may be the distance between two variables, and the second would then be written unseen and have
/// its derivatives sought beside the first's. Counts of elements, and strides that repeat, are subscripts of one array.
pub fn confine([datatype, low, high]: [Expr; 3]) {
    let recipe @ Recipe { combiner, addresses, members, .. } = Recipe::of(datatype);
    members.greater(0).then(|| {
        recipe.with_contents(|[integers, displacements, datatypes]| {
            let is_not_pair = || integers.load(Type::I32).differs(2);
            let is_stride =
                either(combiner.equals(COMBINER_HVECTOR), is_not_pair, || combiner.equals(COMBINER_RESIZED));
            each_below(addresses.only_if(!is_stride, 0), |index| {
                let bytes = displacements.at(wide(index) * 8).load(Type::INDEX);
                (bytes.less(low) | !bytes.less(high)).then(|| bytes.builder.stop(STRAYING_DATATYPE, &[bytes.value]));
            });
            each_below(members, |index| _ = Step::Confine.run(&[int_at(datatypes, index).load(Type::I32), low, high]));
        })
    });
}

/// How many floats a message of that many bytes holds. If it `has_shadow`, they must all be known.
pub fn floats<'a>(datatype: Expr<'a>, bytes: Expr<'a>, has_shadow: Expr<'a>) -> Expr<'a> {
    let (b, size) = (bytes.builder, size(datatype));
    let mode = int(b, COUNT_STRICTLY).only_if(has_shadow & bytes.greater(0), COUNT);
    let count = |bytes| Step::Convert.get(&[datatype, bytes, null(b), null(b), mode], Type::INDEX);
    let rest = bytes % size.max(1);
    bytes / size.max(1) * count(size) + either(rest.greater(0), || count(rest), || bytes.like(0))
}

/// Whether a datatype is made from floats, even if from none of them, as that of a rank without data may be.
pub fn has_floats(datatype: Expr) -> Expr {
    let (b, recipe) = (datatype.builder, Recipe::of(datatype));
    let derived = || {
        recipe.with_contents(|[.., datatypes]| {
            let next = |index, found: &[Value]| {
                let member = int_at(datatypes, b.expr(index)).load(Type::I32);
                vec![(Step::HasFloats.get(&[member], Type::BOOL) | found[0]).value]
            };
            b.expr(b.repeat(wide(recipe.members).value, &[b.bool(false)], next)[0])
        })
    };
    either(recipe.members.greater(0), derived, || floats(datatype, size(datatype), b.expr(b.bool(false))).greater(0))
}

/// Carries out an access between `packed` data, which repeats `datatype`, and the doubles at `wire`. Returns their number.
pub fn convert([datatype, bytes, packed, wire, mode]: [Expr; 5]) -> Expr {
    let recipe @ Recipe { members, combiner, .. } = Recipe::of(datatype);
    let derived = || {
        recipe.with_contents(|[integers, _, datatypes]| {
            let member = |index| int_at(datatypes, index).load(Type::I32);
            // Any datatype but a struct repeats its one member. A struct's lengths follow its count.
            let length = |index| {
                let of_block = || wide(int_at(integers, index + 1).load(Type::I32)) * size(member(index));
                either(combiner.equals(COMBINER_STRUCT), of_block, || bytes)
            };
            let start = [bytes.like(0), bytes.like(0), members.like(0)].map(|it| it.value);
            let next = |state: &[Value]| {
                let [done, floats, index] = [0, 1, 2].map(|at| bytes.like(state[at]));
                let length = length(index).min(bytes - done);
                let more = Step::Convert
                    .get(&[member(index), length, packed.at(done), wire.at(floats * 8), mode], Type::INDEX);
                [done + length, floats + more, (index + 1) % members].map(|it| it.value).to_vec()
            };
            bytes.like(bytes.builder.repeat_while(&start, |state| bytes.greater(state[0]).value, next)[1])
        })
    };
    let predefined = || {
        let parts = bytes.like(2).only_if(combiner.equals(COMBINER_F90_COMPLEX), 1);
        let is_by_kind = is_among(combiner, &[COMBINER_F90_REAL, COMBINER_F90_COMPLEX]);
        let by_kind = either(is_by_kind, || size(datatype) / parts, || bytes.like(0));
        let look_up = |field: fn(&Floats) -> i64| {
            FLOATS.iter().fold(by_kind, |rest, it| rest.like(field(it)).only_if(datatype.equals(it.handle), rest))
        };
        let (width, step) = (look_up(|it| it.bytes), look_up(|it| it.step));
        stop_if(mode.equals(COUNT_STRICTLY) & (is_among(datatype, &UNSERVED) | width.greater(8)), UNSERVED_DATATYPE);
        let count = (bytes / step.max(1)).only_if(is_among(width, &[4, 8]), 0);
        for ty in [Type::Float(Precision::Single), Type::DOUBLE] {
            width.equals(ty.bytes()).then(|| access(ty, count, step, [packed, wire, mode]));
        }
        count
    };
    either(members.greater(0), derived, predefined)
}

/// Floats that are adjacent make one run, whose loops vectorise. Those of pairs make a run each.
fn access<'a>(ty: Type, count: Expr<'a>, step: Expr<'a>, [packed, wire, mode]: [Expr<'a>; 3]) {
    let (b, length) = (count.builder, count.only_if(step.equals(ty.bytes()), 1));
    let round = |value: Expr<'a>, ty| if value.ty() == ty { value } else { value.cast(Cast::Round, ty) };
    b.each((count / length.max(1)).value, |run| {
        let (packed, wire) = (packed.at(step * run), wire.at(b.expr(run) * 8));
        let pass = |bit: i64, each: &dyn Fn(Expr<'a>, Expr<'a>)| {
            let visit = |index| each(packed.at(b.expr(index) * ty.bytes()), wire.at(b.expr(index) * 8));
            (mode & bit).differs(0).then(|| b.each(length.value, visit));
        };
        pass(Access::Read as i64, &|shadow, double| double.store(round(shadow.load(ty), Type::DOUBLE)));
        pass(Access::CLEAR, &|shadow, _| shadow.store(b.expr(b.zero(ty))));
        pass(Access::Add as i64, &|shadow, double| {
            shadow.store(shadow.load(ty) + round(double.load(Type::DOUBLE), ty))
        });
    });
}

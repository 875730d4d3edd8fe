//! Finds the floats in a packed message, at run time. Derivatives travel as one double for each.

use super::abi::*;
use super::parts::Access;
use super::steps::*;
use crate::ir::*;

/// In place of an access: only counts the floats. The second also stops at bytes that may hide some.
const COUNT: i64 = 0;
const COUNT_STRICTLY: i64 = 8;

const UNSERVED_DATATYPE: &str = "ferrozyme: derivatives cannot pass through an MPI datatype of raw bytes or of floats \
    wider than a double. Use MPI_DOUBLE, MPI_FLOAT or a datatype made from them\n";

pub fn size(datatype: Expr) -> Expr {
    let [size] = ask("MPI_Type_size", &[datatype], Type::I32);
    wide(size)
}

pub fn extent(datatype: Expr) -> Expr {
    let [_, extent] = ask("MPI_Type_get_extent", &[datatype], Type::INDEX);
    extent
}

/// How many floats a message of that many bytes holds. If it `has_shadow`, they must all be known.
pub fn floats<'a>(datatype: Expr<'a>, bytes: Expr<'a>, has_shadow: Expr<'a>) -> Expr<'a> {
    let (b, size) = (bytes.builder, size(datatype).max(1));
    let mode = int(b, COUNT_STRICTLY).only_if(has_shadow & bytes.greater(0), COUNT);
    let count = |bytes| Step::Convert.get(&[datatype, bytes, null(b), null(b), mode], Type::INDEX);
    bytes / size * count(size) + either((bytes % size).greater(0), || count(bytes % size), || bytes.like(0))
}

/// Carries out an access between `packed` data, which repeats `datatype`, and the doubles at `wire`. Returns their number.
pub fn convert([datatype, bytes, packed, wire, mode]: [Expr; 5]) -> Expr {
    let [integers, addresses, members, combiner] = ask("MPI_Type_get_envelope", &[datatype], Type::I32);
    let derived = || {
        let arrays = [(integers, 4), (addresses, 8), (members, 4)].map(|(count, size)| allocate(wide(count) * size));
        call("MPI_Type_get_contents", &[&[datatype, integers, addresses, members], &arrays[..]].concat());
        let member = |index| int_at(arrays[2], index).load(Type::I32);
        // Any datatype but a struct repeats its one member. A struct's lengths follow its count.
        let length = |index| {
            let of_block = || wide(int_at(arrays[0], index + 1).load(Type::I32)) * size(member(index));
            either(combiner.equals(COMBINER_STRUCT), of_block, || bytes)
        };
        let start = [bytes.like(0), bytes.like(0), members.like(0)].map(|it| it.value);
        let next = |state: &[Value]| {
            let [done, floats, index] = [0, 1, 2].map(|at| bytes.like(state[at]));
            let length = length(index).min(bytes - done);
            let more =
                Step::Convert.get(&[member(index), length, packed.at(done), wire.at(floats * 8), mode], Type::INDEX);
            [done + length, floats + more, (index + 1) % members].map(|it| it.value).to_vec()
        };
        let floats = bytes.builder.repeat_while(&start, |state| bytes.greater(state[0]).value, next)[1];
        each_below(members, |index| {
            let [_, _, own_members, _] = ask("MPI_Type_get_envelope", &[member(index)], Type::I32);
            own_members.greater(0).then(|| _ = call("MPI_Type_free", &[int_at(arrays[2], index)]));
        });
        arrays.into_iter().for_each(free);
        bytes.like(floats)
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

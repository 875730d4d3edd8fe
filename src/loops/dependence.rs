//! What the iterations of a loop have to do with each other.

use crate::ir::*;

pub fn is_innermost(stmt: &Stmt) -> bool {
    stmt.op == Op::For && !stmt.regions[0].any(&|inner| inner.op.is_loop())
}

/// The loads, stores and accumulations in `body` by place, unless something else there touches memory.
pub fn accesses(body: &Region) -> Option<Map<Place, Vec<&Stmt>>> {
    let (mut found, mut is_complete) = (Map::<Place, Vec<&Stmt>>::default(), true);
    body.walk(&mut |stmt| match (stmt.op, stmt.place()) {
        (Op::Load | Op::Store | Op::Accumulate, Some(place)) => found.entry(place).or_default().push(stmt),
        (op, _) => is_complete &= op.is_pure() || matches!(op, Op::If | Op::For | Op::Declare(_)),
    });
    is_complete.then_some(found)
}

/// One access of an innermost loop.
pub struct Stream {
    pub op: Op,
    pub place: Place,
    pub address: Poly,
    pub bytes: i64,
    /// Its first address and how far it moves in each iteration, if it is affine.
    pub start: Option<Poly>,
    pub stride: Option<Poly>,
    /// The stride, if that is constant.
    pub step: Option<i64>,
}

impl Stream {
    pub fn is_dense_sum(&self) -> bool {
        self.op == Op::Accumulate && self.step.is_some_and(|step| step.abs() == self.bytes)
    }
}

/// The accesses of an innermost loop, by place.
pub fn streams(values: &Values, stmt: &Stmt) -> Option<Vec<Vec<Stream>>> {
    let body = stmt.regions.first().filter(|_| is_innermost(stmt))?;
    let (varying, mut polys) = (body.definitions(), Polys::new(values));
    let mut stream = |access: &Stmt| {
        let (address, bytes) = (polys.of(access.args[0]), values.ty(access.accessed()).bytes());
        let (start, stride) = address.linear_in(body.params[0], &varying).unzip();
        let (step, place) = (stride.as_ref().and_then(Poly::as_constant), access.place().unwrap_or_default());
        Stream { op: access.op, place, address, bytes, start, stride, step }
    };
    Some(accesses(body)?.into_values().map(|group| group.into_iter().map(&mut stream).collect()).collect())
}

/// Whether the order of the iterations makes no difference to the memory of one place.
pub fn commutes(group: &[Stream]) -> bool {
    let all = |op| group.iter().all(|stream| stream.op == op);
    all(Op::Load) || all(Op::Accumulate) || keeps_apart(group)
}

/// Whether each iteration has its own stretch of memory.
fn keeps_apart(group: &[Stream]) -> bool {
    span(group).zip(group[0].step).is_some_and(|((low, high), step)| high - low <= step.abs())
}

/// The bytes that one iteration touches, from the address of the first stream, if they keep their distances.
pub fn span(group: &[Stream]) -> Option<(i64, i64)> {
    group.iter().try_fold((0, 0), |(low, high), stream| {
        let distance = stream.address.distance(&group[0].address)?;
        Some((distance.min(low), (distance + stream.bytes).max(high)))
    })
}

/// Marks a loop whose iterations LLVM may run in vector lanes without checking anything.
///
/// Its own checks often fail for a stencil, whose rows overlap over the whole nest. Accumulations into adjacent
/// elements are safe even where two streams meet, because each vector is read and written back before the next.
pub fn mark_parallel(b: &Builder, mut stmt: Stmt) {
    let is_safe = |group: &Vec<Stream>| {
        group.iter().all(|stream| stream.op == Op::Load)
            || group.iter().all(Stream::is_dense_sum)
            || keeps_apart(group) && survives_grouping(group)
    };
    if stmt.pace == Pace::Usual && streams(b, &stmt).is_some_and(|groups| groups.iter().all(is_safe)) {
        stmt.pace = Pace::Parallel;
    }
    b.push(stmt);
}

/// In a parallel loop LLVM moves strided loads up and strided stores down, even past accesses of the same address.
fn survives_grouping(group: &[Stream]) -> bool {
    let is_last = |(index, write): (usize, &Stream)| {
        write.op == Op::Load || group[index + 1..].iter().all(|later| later.address != write.address)
    };
    group.iter().all(|stream| stream.step.is_some_and(|step| step.abs() == stream.bytes))
        || group.iter().enumerate().all(is_last)
}

/// A guess: it scatters nothing, keeps no primal sum in order, and does much besides calling libraries.
pub fn will_vectorise(values: &Values, stmt: &Stmt) -> bool {
    let Some(groups) = streams(values, stmt).filter(|_| stmt.pace != Pace::Scalar) else { return false };
    let moves = |stream: &Stream| stream.stride.is_some() && (stream.op != Op::Store || stream.step != Some(0));
    groups.iter().flatten().all(|stream| stream.op == Op::Load || moves(stream))
        && vector_work(stmt) >= SCATTER * groups.iter().map(|group| writes_with_gaps(group)).sum::<i64>()
        && !has_ordered_sum(values, stmt)
        && !has_recurrence(values, stmt)
}

/// What it takes to store the lanes of a vector one by one, in additions.
const SCATTER: i64 = 12;

/// How many addresses are written in steps that leave others out.
fn writes_with_gaps(group: &[Stream]) -> i64 {
    let writes = || group.iter().filter(|it| it.op != Op::Load && it.step.is_some_and(|step| step.abs() > it.bytes));
    let addresses: Set<&Poly> = writes().map(|it| &it.address).collect();
    let has_gaps = |it: &&Stream| {
        let step = it.step.map_or(1, i64::abs);
        let fields: Set<i64> =
            addresses.iter().filter_map(|other| Some(other.distance(&it.address)?.rem_euclid(step))).collect();
        (fields.len() as i64) * it.bytes < step
    };
    writes().filter(has_gaps).map(|it| &it.address).collect::<Set<_>>().len() as i64
}

/// The additions that lanes would share in an iteration, less what it takes to call libraries lane by lane.
pub fn vector_work(stmt: &Stmt) -> i64 {
    let mut work = 0;
    stmt.regions[0].walk(&mut |inner| {
        work += match inner.op {
            Op::Math(math) if !math.is_cheap() => -20,
            Op::Float(FloatOp::Div) | Op::Math(_) => 6,
            Op::Float(FloatOp::Neg) => 0,
            op => i64::from(matches!(op, Op::Float(_) | Op::Scale | Op::ScaleBoth)),
        }
    });
    work
}

/// Whether a loop carries a float whose operations must keep their order.
pub fn has_ordered_sum(values: &Values, stmt: &Stmt) -> bool {
    let body = &stmt.regions[0];
    let is_carried = |result: &Value| body.yields.contains(result) && values.ty(*result).is_float();
    body.body
        .iter()
        .any(|inner| inner.op != Op::Load && !inner.fast.may_reassociate() && inner.results.iter().any(is_carried))
}

/// Whether a loop does more with a float that it carries than add to it, and then carries that on.
pub fn has_recurrence(values: &Values, stmt: &Stmt) -> bool {
    let body = &stmt.regions[0];
    let mut summed: Set<Value> = body.params.iter().copied().filter(|&param| values.ty(param).is_float()).collect();
    let mut changed = Set::default();
    body.walk(&mut |inner| {
        let keeps_sum = matches!(inner.op, Op::Alias | Op::Select | Op::Float(FloatOp::Add | FloatOp::Sub));
        let uses = |set: &Set<Value>| inner.args.iter().any(|arg| set.contains(arg));
        if uses(&changed) || uses(&summed) && !keeps_sum {
            changed.extend(&inner.results);
        } else if uses(&summed) {
            summed.extend(&inner.results);
        }
    });
    body.yields.iter().any(|next| changed.contains(next))
}

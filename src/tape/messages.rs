//! What a step that runs again does in place of its calls of MPI.

use super::Tape;
use crate::analysis::places::Places;
use crate::ir::*;
use crate::library::mpi::{Call, Cargo, Kind, Step, Usage};

/// The call of MPI that `stmt` makes.
pub fn mpi(stmt: &Stmt) -> Option<&'static Call> {
    if let Some(Step::Run { call, .. }) = Step::of(stmt.op) { Some(call) } else { None }
}

impl Tape<'_> {
    /// The classes of the buffers that `stmt` gives MPI to receive into.
    fn targets(&self, stmt: &Stmt) -> Vec<Class> {
        let targets = mpi(stmt).into_iter().flat_map(|call| Usage::Served(call).targets(&stmt.args));
        targets.filter_map(|it| self.memory.class(it)).collect()
    }

    /// Whether all that `stmt` receives into `class` is floats, which are kept whole.
    fn is_kept_whole(&self, values: &Values, stmt: &Stmt, class: Class) -> bool {
        let fields = || self.memory.classes[class].fields.values().filter(|it| !it.is_unknown());
        mpi(stmt).is_some_and(|call| Usage::Served(call).cargo(values, &stmt.args) == Cargo::Floats)
            && fields().next().is_some()
            && fields().all(|it| it.float.is_some() && !it.is_mixed())
    }

    /// The places that messages leave as they did the first time, and so do not make stale.
    pub(super) fn received_places(&self, values: &Values, places: &Places) -> Set<Place> {
        let (mut whole, mut others) = (Set::default(), Set::default());
        for stmt in self.survey.sites.iter().map(|site| site.stmt) {
            for class in self.targets(stmt) {
                let set = if self.is_kept_whole(values, stmt, class) { &mut whole } else { &mut others };
                set.extend(places.of_class(class));
            }
        }
        &whole - &others
    }

    /// Emits `call`, which is the first sweep's statement for `stmt`, and keeps the floats that it receives.
    pub(super) fn receive_first(&self, b: &Builder, stmt: &Stmt, call: Stmt) {
        let (Some(routine), targets) = (mpi(stmt), self.targets(stmt)) else { return b.push(call) };
        // A wait does not say whose buffers it fills.
        let is_private = b.bool(!targets.is_empty() && targets.iter().all(|&it| self.memory.is_private(it)));
        let site = b.index(stmt.position.into());
        if !Usage::Served(routine).targets(&stmt.args).is_empty() {
            let needs_parts = b.bool(targets.iter().any(|&class| self.is_kept_whole(b, stmt, class)));
            b.emit(Step::Announce(routine).op(), &[&call.args[..], &[site, is_private, needs_parts]].concat(), &[]);
        }
        let received = received(&call, &call.results);
        b.push(call);
        received.inspect(|&(kind, parts)| _ = b.emit(Step::Keep(kind).op(), &[parts, site, is_private], &[]));
    }
}

/// Writes the floats that `call` received when it gave `results`.
pub fn receive_again(b: &Builder, call: &Stmt, results: &[Value]) {
    received(call, results).inspect(|&(kind, parts)| _ = b.emit(Step::Recall(kind).op(), &[parts], &[]));
}

/// The kind of a call that receives, and the parts that it has filled.
fn received(call: &Stmt, results: &[Value]) -> Option<(Kind, Value)> {
    match mpi(call)?.kind {
        kind if kind.completes() => Some((kind, results[1])),
        kind @ (Kind::Broadcast | Kind::Reduce | Kind::Deal) => Some((kind, *call.args.last()?)),
        _ => None,
    }
}

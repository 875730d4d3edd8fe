//! Decides whether each iteration of a loop can be reversed as soon as it has run, as far as memory goes.

use super::Tape;
use super::scratch::is_refilled;
use super::survey::Site;
use crate::analysis::places::Places;
use crate::ir::*;

/// The last position that does each thing.
#[derive(Default)]
struct Latest<'a> {
    access: Map<Place, u32>,
    tangent_store: Map<Place, u32>,
    /// Calls, rules and libraries, which do not say what they read.
    unknown: u32,
    /// Not a position: the classes that something other than a load or store is given.
    shown: Set<Class>,
    allocations: Map<Class, Vec<&'a Stmt>>,
}

impl<'a> Tape<'a> {
    /// The root's outermost counted loops that have records, and whose iterations pass no derivative through memory to
    /// each other or to later code.
    pub fn independent_loops(&self, values: &Values, places: &Places) -> Vec<&'a Stmt> {
        let sites = || self.survey.sites.iter().filter(|site| site.func == Program::ROOT);
        let mut latest = Latest::default();
        for stmt in sites().map(|site| site.stmt) {
            match (stmt.op, stmt.place()) {
                (Op::Store, Some(place)) if stmt.is_linear(values) => {
                    _ = latest.tangent_store.insert(place, stmt.position)
                }
                (Op::Load | Op::Store, Some(place)) => _ = latest.access.insert(place, stmt.position),
                (Op::Allocate(_), _) if !self.shadows.contains(&stmt.results[0]) => {
                    latest.allocations.entry(stmt.class).or_default().push(stmt);
                }
                (Op::Call(_) | Op::Rule(_) | Op::Linear(_) | Op::Invoke(_), _) => latest.unknown = stmt.position,
                (Op::Opaque(_) | Op::Copy | Op::CopyPlain | Op::FillPlain, _) => {
                    let given = stmt.args.iter().filter_map(|&arg| self.memory.class(arg));
                    latest.shown.extend(self.memory.classes.reachable(given));
                }
                _ => {}
            }
        }
        let is_candidate = |site: &&Site| {
            let position = site.stmt.position;
            site.loops.is_empty()
                && site.stmt.op == Op::For
                && self.loops.contains_key(&position)
                && latest.unknown < position
        };
        let loops = sites().filter(is_candidate).filter(|site| self.is_independent(values, places, site, &latest));
        loops.map(|site| site.stmt).collect()
    }

    fn is_independent(&self, values: &Values, places: &Places, site: &Site, latest: &Latest) -> bool {
        let body = &site.stmt.regions[0];
        let is_scratch = |class: Class, place: Place| {
            let made = latest.allocations.get(&class).map_or(&[][..], Vec::as_slice);
            self.may_move(class)
                && latest.access[&place] <= site.end
                && !latest.shown.contains(&class)
                && (made.iter().all(|it| (site.stmt.position..site.end).contains(&it.position))
                    || made.len() == 1 && is_refilled(values, body, place, made[0]))
        };
        let inside = || self.survey.inside(site);
        let stores = inside().filter(|stmt| stmt.op == Op::Store && !stmt.is_linear(values));
        let written: Set<(Class, Place)> = stores.filter_map(|stmt| Some((stmt.class, stmt.place()?))).collect();
        let scratch: Set<Place> = written
            .into_iter()
            .filter(|&(class, place)| is_scratch(class, place))
            .flat_map(|(_, place)| [place, places.tangent(place, 0)])
            .collect();
        let is_harmless = |stmt: &Stmt| match (stmt.op, stmt.place()) {
            // Then nothing that an iteration allocates outlives it.
            (Op::Store, _) if values.ty(stmt.args[1]) == Type::Ptr => false,
            (Op::Load | Op::Store, Some(place)) if scratch.contains(&place) => true,
            (Op::Store, _) => !stmt.is_linear(values) && !self.plan.undone.contains(&stmt.position),
            (Op::Load, place) if stmt.is_linear(values) => {
                place.is_some_and(|it| latest.tangent_store.get(&it).is_none_or(|&at| at < site.stmt.position))
            }
            (Op::Allocate(_) | Op::Free(_), _) => self.may_move(stmt.class),
            (Op::Runtime(_), _) => false,
            _ => true,
        };
        body.params.iter().all(|&param| values.ty(param) != Type::Ptr) && inside().all(is_harmless)
    }
}

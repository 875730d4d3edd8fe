//! Hands a value to the next iteration in a register, where that would load what this one stored.
//!
//! A recurrence waits for each link of its chain, and the way through memory is the longest.

use super::dependence::{accesses, is_innermost};
use crate::ir::*;

pub fn carry(b: &Builder, mut stmt: Stmt) {
    let links = links(b, &stmt);
    if links.is_empty() {
        return b.push(stmt);
    }
    let body = stmt.regions.remove(0);
    let inits: Vec<Value> = links.iter().map(|it| b.load_from(it.ty, it.first, Some(it.place))).collect();
    let (params, mut polys) = (b.all_like(&inits), Polys::new(b));
    // What each address holds, as far as an iteration has come.
    let mut known: Map<(Place, Poly), Value> =
        links.iter().zip(&params).map(|(it, &param)| ((it.place, it.read.clone()), param)).collect();
    stmt.regions.push(b.region(Nest::Loop, [body.params, params].concat(), || {
        for inner in body.body {
            b.imitate(&inner);
            let is_linked = |place: &Place| links.iter().any(|it| it.place == *place);
            let Some(place) = inner.place().filter(is_linked) else {
                b.push(inner);
                continue;
            };
            let (pointer, key) = (inner.args[0], (place, polys.of(inner.args[0])));
            let old = || {
                known.get(&key).copied().unwrap_or_else(|| b.load_from(b.ty(inner.accessed()), pointer, Some(place)))
            };
            let held = match inner.op {
                Op::Load => old(),
                Op::Accumulate => (b.expr(old()) + inner.args[1]).value,
                _ => inner.args[1],
            };
            match inner.op {
                Op::Load => b.alias(inner.results[0], held),
                _ => b.access(Op::Store, pointer, held, Some(place)),
            }
            known.insert(key, held);
        }
        body.yields.into_iter().chain(links.iter().map(|it| known[&(it.place, it.written.clone())])).collect()
    }));
    stmt.results.extend(b.all_like(&inits));
    stmt.args.extend(inits);
    b.push(stmt);
}

/// An address that an iteration reads, and that the one before wrote as another.
struct Link {
    place: Place,
    ty: Type,
    read: Poly,
    written: Poly,
    /// What `read` is in the first iteration.
    first: Value,
}

fn links(b: &Builder, stmt: &Stmt) -> Vec<Link> {
    // A branch that stops the program may be guarding the first load.
    let is_plain = |body: &&Region| is_innermost(stmt) && !body.any(&|it| it.op == Op::Halt);
    let Some((body, groups)) = stmt.regions.first().filter(is_plain).and_then(|it| Some((it, accesses(it)?))) else {
        return Vec::new();
    };
    let (varying, mut polys) = (body.definitions(), Polys::new(b));
    let mut of_place = |(place, group): (Place, Vec<&Stmt>)| {
        let ty = b.ty(group[0].accessed());
        let addresses: Vec<Poly> = group.iter().map(|access| polys.of(access.args[0])).collect();
        let step = addresses[0].linear_in(body.params[0], &varying)?.1;
        let bytes = step.as_constant().filter(|bytes| bytes.abs() >= ty.bytes());
        let is_element = |it: &Poly| it.distance(&addresses[0]).is_some_and(|gap| gap % ty.bytes() == 0);
        let is_sure = body.body.iter().filter(|it| it.place() == Some(place)).count() == group.len();
        let is_even = bytes? % ty.bytes() == 0 && addresses.iter().all(is_element);
        let is_read = group.iter().any(|it| it.op == Op::Load) && group.iter().all(|it| b.ty(it.accessed()) == ty);
        (ty.is_float() && is_sure && is_even && is_read).then_some(())?;
        let earliest = |address: &Poly| addresses.iter().position(|it| it == address);
        let link = |(index, read): (usize, &Poly)| {
            let written = read.plus(1, &step);
            let is_written = group.iter().zip(&addresses).any(|(it, at)| it.op != Op::Load && *at == written);
            (is_written && earliest(read) == Some(index) && group[index].op != Op::Store).then_some(())?;
            let first = read.linear_in(body.params[0], &varying)?.0.emit_address(b)?.value;
            Some(Link { place, ty, read: read.clone(), written, first })
        };
        Some(addresses.iter().enumerate().filter_map(link).collect::<Vec<_>>())
    };
    groups.into_iter().filter_map(&mut of_place).flatten().collect()
}

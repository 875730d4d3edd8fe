//! Removes statements, carried values and branch results that nothing uses.

use cranelift_entity::EntitySet;

use super::*;

pub fn prune(program: &mut Program) {
    for function in program.functions.values_mut() {
        let mut uses =
            Uses { externals: &program.externals, needs: Map::default(), roots: function.body.yields.clone() };
        uses.region(&function.body);
        let mut live = EntitySet::new();
        while let Some(value) = uses.roots.pop() {
            if live.insert(value) {
                uses.roots.extend(uses.needs.get(&value).into_iter().flatten());
            }
        }
        sweep(&mut function.body, &live, &program.externals);
    }
}

struct Uses<'a> {
    externals: &'a PrimaryMap<External, Effects>,
    /// What must be live if the key is.
    needs: Map<Value, Vec<Value>>,
    roots: Vec<Value>,
}

fn has_effect(stmt: &Stmt, externals: &PrimaryMap<External, Effects>) -> bool {
    match stmt.op {
        Op::Opaque(external) => !externals[external].is_pure,
        Op::Load | Op::Snapshot | Op::Allocate(_) | Op::If | Op::For | Op::While => false,
        op => !op.is_pure(),
    }
}

impl Uses<'_> {
    /// Returns whether the region has an effect.
    fn region(&mut self, region: &Region) -> bool {
        region.body.iter().filter(|stmt| self.stmt(stmt)).count() > 0
    }

    fn stmt(&mut self, stmt: &Stmt) -> bool {
        let is_root =
            stmt.regions.iter().fold(has_effect(stmt, self.externals), |found, inner| self.region(inner) || found);
        let required = match stmt.op {
            Op::If | Op::For => &stmt.args[..1],
            Op::While => &stmt.regions[0].yields[..1],
            _ => &stmt.args[..],
        };
        if is_root {
            self.roots.extend(required);
        }
        for (index, &result) in stmt.results.iter().enumerate() {
            let mut needs = required.to_vec();
            needs.extend(stmt.regions.iter().map(|inner| inner.yields[index]));
            if stmt.op.is_loop() && index > 0 {
                needs.push(stmt.args[index]);
                self.needs.insert(stmt.regions[0].params[index], needs.clone());
            }
            self.needs.insert(result, needs);
        }
        is_root
    }
}

/// Returns whether what remains of the region has an effect.
fn sweep(region: &mut Region, live: &EntitySet<Value>, externals: &PrimaryMap<External, Effects>) -> bool {
    let mut found = false;
    region.body.retain_mut(|stmt| {
        let own = has_effect(stmt, externals);
        let is_root = stmt.regions.iter_mut().fold(own, |found, inner| sweep(inner, live, externals) || found);
        let mut kept: Vec<bool> = stmt.results.iter().map(|&result| live.contains(result)).collect();
        let is_used = kept.contains(&true);
        let filter = |values: &mut Vec<Value>, kept: &[bool]| {
            let mut flags = kept.iter();
            values.retain(|_| flags.next() == Some(&true));
        };
        if stmt.op.is_loop() {
            kept.iter_mut().zip(&stmt.regions[0].params).for_each(|(kept, &param)| *kept |= live.contains(param));
            kept[0] = true;
            filter(&mut stmt.args, &kept);
            filter(&mut stmt.regions[0].params, &kept);
        }
        if !stmt.regions.is_empty() {
            filter(&mut stmt.results, &kept);
            stmt.regions.iter_mut().for_each(|inner| filter(&mut inner.yields, &kept));
        }
        found |= is_root;
        is_root || is_used
    });
    found
}

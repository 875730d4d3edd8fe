//! Says what each loop costs the tape, for `-Rpass=enzyme`.

use indexmap::IndexMap;

use super::Tape;
use super::survey::Site;
use crate::ir::*;

pub struct Remark {
    pub origin: Origin,
    pub text: String,
}

/// How many there are of each kind of thing.
#[derive(Default)]
struct Tally(IndexMap<String, usize>);

impl Tally {
    fn add(&mut self, kind: impl Into<String>) {
        *self.0.entry(kind.into()).or_default() += 1;
    }

    fn words(&self) -> String {
        let word = |(kind, &count): (&String, &usize)| {
            format!("{count} {}", kind.replace('#', if count == 1 { "" } else { "s" }))
        };
        if self.0.is_empty() { "nothing".into() } else { self.0.iter().map(word).collect::<Vec<_>>().join(", ") }
    }
}

impl Tape<'_> {
    /// One for each loop that the second sweep goes through. `is_fused` takes a position.
    pub fn remarks(&self, values: &Values, is_fused: impl Fn(u32) -> bool) -> Vec<Remark> {
        let is_reversed = |site: &&Site| site.stmt.op.is_loop() && self.plan.mirrored.contains(&site.stmt.position);
        let remark = |site: &Site| {
            let position = site.stmt.position;
            let ending = match site.loops.first() {
                _ if is_fused(position) => "; reversed as it runs, so no tape builds up",
                Some(&outermost) if is_fused(outermost) => "; its tape is soon reused",
                _ if self.time_loop_at(position).is_some() => "; checkpointed if it passes the budget",
                _ => "",
            };
            Remark { origin: site.stmt.origin, text: self.describe(values, site) + ending }
        };
        self.survey.sites.iter().filter(is_reversed).map(remark).collect()
    }

    fn describe(&self, values: &Values, site: &Site) -> String {
        let (mut taped, mut recomputed) = (Tally::default(), Tally::default());
        let carried = site.stmt.regions[0].params.iter().filter(|param| self.plan.stored.contains(param));
        carried.for_each(|_| taped.add("carried value#"));
        for stmt in
            self.survey.inside(site).filter(|it| self.survey.site(it.position).loops.len() == site.loops.len() + 1)
        {
            match stmt.op {
                _ if !self.entries.contains_key(&stmt.position) => {}
                Op::Store => taped.add("overwritten value#"),
                _ => taped.add("link# to inner records"),
            }
            for &result in &stmt.results {
                let kind = match (stmt.op, values.ty(result)) {
                    (Op::Math(math), _) => format!("result# of {}", math.name()),
                    (Op::Snapshot, _) => "copied array#".into(),
                    (Op::Load, _) => "load#".into(),
                    (_, Type::BOOL) => "condition#".into(),
                    (_, ty) if ty.is_float() => "arithmetic result#".into(),
                    _ => "index value#".into(),
                };
                if self.tables.contains_key(&result) {
                    taped.add(kind + " once for all iterations of an outer loop");
                } else if self.plan.stored.contains(&result) {
                    taped.add(kind);
                } else if self.plan.recomputed.contains(&result)
                    && (values.ty(result).is_float() || stmt.op == Op::Load)
                {
                    recomputed.add(kind);
                }
            }
        }
        let bytes = self.loops.get(&site.stmt.position).map_or(0, |scope| scope.bytes);
        format!("tapes {bytes} bytes per iteration ({}) and recomputes {}", taped.words(), recomputed.words())
    }
}

//! Finds the stores that update an array again and again once an iteration of a loop has filled it, as a matrix product
//! does. Only a load inside that loop needs them undone: for any other, undoing the store that filled it is enough.

use super::scratch::overwrites;
use super::survey::{Site, Survey};
use crate::ir::*;

/// A loop of more statements is not searched.
const LARGEST_LOOP: u32 = 400;

#[derive(Default)]
pub struct Rewrites {
    pub all: Set<u32>,
    /// By the position of the loop that fills the array, and its place.
    pub of_loop: Map<(u32, Place), Vec<u32>>,
}

impl Rewrites {
    pub fn find(values: &Values, survey: &Survey) -> Self {
        let filler = |site: &Site| {
            let repeating = survey.repeats(site.stmt.position).iter().rposition(|&repeats| repeats)?;
            let Site { stmt, end, .. } = *survey.site(site.loops[repeating.checked_sub(1)?]);
            let is_filler = end - stmt.position <= LARGEST_LOOP && overwrites(values, &stmt.regions[0], site.stmt);
            Some((stmt.position, site.stmt.place().filter(|_| is_filler)?))
        };
        let is_primal_store = |site: &&Site| {
            site.stmt.op == Op::Store && !site.stmt.is_linear(values) && !survey.concurrent.contains(&site.func)
        };
        let mut rewrites = Rewrites::default();
        for (store, key) in survey.sites.iter().filter(is_primal_store).filter_map(|it| Some((it.stmt, filler(it)?))) {
            rewrites.all.insert(store.position);
            rewrites.of_loop.entry(key).or_default().push(store.position);
        }
        rewrites
    }
}

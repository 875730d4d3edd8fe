//! The entry points that the checker calls, in either language.
//!
//! Each takes the integers `n`, `m`, `k` and the table as one array, and then sets of four buffers: the primal ones,
//! their shadows, and for second derivatives the shadows of both.

use super::Printer;
use crate::differential::model::*;

pub(super) struct Entry {
    pub name: String,
    pub buffers: Vec<String>,
    /// `fwddiff` or `autodiff`, or none for a plain call.
    pub hook: Option<&'static str>,
    pub callee: String,
    pub arguments: Vec<String>,
}

/// The plain call, two modes, and four pairings of them.
pub(super) const MAX_ENTRIES: usize = 7;

const SETS: [&str; 4] = ["x", "dx", "ex", "edx"];
const MODES: [(&str, &str); 2] = [("forward", "fwddiff"), ("reverse", "autodiff")];

impl Printer<'_> {
    /// In the order that `check.c` takes them.
    pub(super) fn entries(&self) -> Vec<Entry> {
        let id = self.program.seed;
        let entry = |name: &str, sets: usize, hook, callee, arguments| {
            let buffers = SETS[..sets].iter().flat_map(|set| (0..4).map(move |buffer| format!("{set}{buffer}")));
            Entry { name: format!("{name}{id}"), buffers: buffers.collect(), hook, callee, arguments }
        };
        let kernel = self.procedure_name(self.program.kernel());
        let ints = match self.fortran {
            true => ["ints(0)", "ints(1)", "ints(2)", "ints(3)"],
            false => ["ints[0]", "ints[1]", "ints[2]", "ints + 3"],
        };
        let bindings = || self.program.bindings.iter().copied();

        let plain = ints.map(String::from).into_iter().chain(bindings().map(|binding| self.bound("x", binding)));
        let mut entries = vec![entry("plain", 1, None, kernel.clone(), plain.collect())];

        let constants = ints.iter().map(|int| format!("enzyme_const, {int}"));
        let first: Vec<_> = constants.chain(bindings().map(|binding| self.marked("x", "dx", binding))).collect();
        entries.extend(MODES.map(|(mode, hook)| entry(mode, 2, Some(hook), kernel.clone(), first.clone())));

        if self.program.second_order {
            let mut second = vec!["enzyme_const, ints".to_owned()];
            for (primal, shadow) in [("x", "ex"), ("dx", "edx")] {
                second.extend((0..4).map(|buffer| self.marked(primal, shadow, Binding { buffer, offset: 0 })));
            }
            for (outer, hook) in MODES {
                entries.extend(MODES.map(|(inner, _)| {
                    entry(&format!("{outer}_over_{inner}"), 4, Some(hook), format!("{inner}{id}"), second.clone())
                }));
            }
        }
        entries
    }

    fn marked(&self, primal: &str, shadow: &str, binding: Binding) -> String {
        let [primal, shadow] = [primal, shadow].map(|set| self.bound(set, binding));
        match self.program.buffers[binding.buffer].role {
            Role::Constant => format!("enzyme_const, {primal}"),
            Role::Input | Role::Overwritten => format!("enzyme_dup, {primal}, {shadow}"),
        }
    }

    fn bound(&self, set: &str, Binding { buffer, offset }: Binding) -> String {
        match offset {
            0 => format!("{set}{buffer}"),
            _ if self.fortran => format!("{set}{buffer}({offset})"),
            _ => format!("{set}{buffer} + {offset}"),
        }
    }

    /// The fields of `struct description` in `check.c`.
    pub(super) fn description(&self) -> String {
        let program = self.program;
        let mut fields = vec![program.seed as i32, program.precision as i32, program.n, program.m, program.k];
        fields.extend((0..4).map(|buffer| program.buffer_length(buffer)));
        fields.extend(program.buffers.map(|buffer| buffer.role as i32));
        fields.iter().map(i32::to_string).collect::<Vec<_>>().join(", ")
    }
}

//! Says where the objects of each class come from, by following pointers in from the hook's arguments and results.

use super::Interface;
use super::classes::Cell;
use super::memory::Memory;
use crate::ir::*;

impl Memory {
    pub(super) fn spread_sources(&mut self, program: &Program, interface: &Interface) {
        let unsized_foreign = Sources::FOREIGN | Sources::UNSIZED;
        let mut exclusive_fields = Vec::new();
        for (&value, param) in program.root().params.iter().zip(&interface.params) {
            let Some(cell) = self.cell(value) else { continue };
            let mut sources = Sources::ARGUMENT | Sources::OPEN;
            sources.set(Sources::WILD, !param.is_exclusive);
            sources.set(Sources::GIVEN, param.is_active);
            sources.set(unsized_foreign, !param.is_active || interface.has_runtime_activity);
            self.classes.add_object(cell, sources);
            exclusive_fields.extend(param.has_exclusive_data().then_some(cell));
        }
        for (value, &is_active) in self.returns[Program::ROOT].clone().into_iter().zip(&interface.active_results) {
            if let Some(cell) = self.cell(value) {
                let given = if is_active { Sources::GIVEN } else { Sources::empty() };
                self.classes.node_mut(cell).sources |= Sources::OPEN | given;
            }
        }
        self.find_owners(program);
        let classes = &mut self.classes;
        let mut open: Vec<Class> = classes.all().map(|(class, _)| class).collect();
        let mut counted = Set::default();
        while let Some(class) = open.pop() {
            let sources = classes[class].sources;
            if !sources.contains(Sources::OPEN) {
                continue;
            }
            for (offset, content) in classes[class].fields.clone() {
                let Some(pointee) = content.pointee.map(|cell| classes.find(cell)) else { continue };
                let mut inherited = sources & (Sources::GIVEN | Sources::OPEN | Sources::EXPOSED);
                let is_owner = self.owners.contains(&(class, offset));
                let foreign = if is_owner { Sources::FOREIGN | Sources::OWNED } else { unsized_foreign };
                inherited.set(foreign, sources.intersects(Sources::FOREIGN | Sources::EXPOSED));
                let is_exclusive = classes[class].objects == 1 && exclusive_fields.contains(&Cell { class, offset });
                inherited.set(Sources::WILD, !is_exclusive && !is_owner);
                if is_owner {
                    inherited |= sources & (Sources::WILD | Sources::ADDRESSABLE);
                }
                let node = classes.node_mut(pointee);
                node.objects += u32::from(counted.insert((class, offset)));
                if !node.sources.contains(inherited) {
                    node.sources |= inherited;
                    open.push(pointee.class);
                }
            }
        }
        let unexplained: Vec<Class> = classes.all().filter(|(_, node)| node.objects == 0).map(|(it, _)| it).collect();
        program.walk(|_, stmt| {
            if matches!(stmt.op, Op::Cast(Cast::Bits))
                && program.values.ty(stmt.results[0]) == Type::Ptr
                && let Some(cell) = self.cell(stmt.results[0])
                && unexplained.binary_search(&cell.class).is_ok()
            {
                self.classes.node_mut(cell).sources |= Sources::FORGED | Sources::WILD;
            }
        });
    }

    /// A folded field stands for others too, so it owns nothing.
    fn find_owners(&mut self, program: &Program) {
        let classes = &self.classes;
        for (class, node) in classes.all() {
            for (start, layout) in node.shapes.iter().map(|&(start, shape)| (start, &program.shapes[shape])) {
                let offsets = layout.allocatables.iter().filter(|_| node.period % layout.bytes == 0);
                self.owners.extend(offsets.map(|at| (class, classes.find(Cell { class, offset: start + at }).offset)));
            }
        }
    }
}

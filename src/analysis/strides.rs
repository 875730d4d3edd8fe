//! Addresses that step by a stride in bytes which is only known at run time, as those from Fortran's descriptors do.
//!
//! Taken at face value such a step could land anywhere, and every field of a record would fold onto every other. But it
//! leads from one element to the next, so it is a multiple of the type declared there, or of a record that holds that.

use indexmap::IndexMap;
use num_integer::Integer;

use super::classes::Cell;
use super::memory::Memory;
use crate::ir::*;

#[derive(Default)]
pub struct Strides {
    pub addresses: Vec<Value>,
    /// The size of the largest type declared at each address.
    elements: Map<Value, i64>,
}

impl Strides {
    pub fn declare(&mut self, address: Value, layout: &Layout) {
        // Nothing tells a complex number from two neighbours in a record.
        let bytes = if let [run] = layout.runs[..] { run.ty.bytes() } else { layout.bytes };
        let largest = self.elements.entry(address).or_default();
        *largest = bytes.max(*largest);
    }

    /// Folds each class that is stepped through by what its strides have in common.
    pub fn fold(&self, program: &Program, memory: &mut Memory) {
        let mut periods: IndexMap<Class, i64> = IndexMap::new();
        for (class, address) in self.addresses.iter().filter_map(|&it| Some((memory.class(it)?, it))) {
            let period = periods.entry(class).or_default();
            *period = period.gcd(self.elements.get(&address).unwrap_or(&1));
        }
        for (class, element) in periods {
            let sizes = memory.classes[class].shapes.iter().map(|&(_, shape)| program.shapes[shape].bytes);
            let period = sizes.filter(|&size| size > element).fold(element, |period, size| period.gcd(&size));
            memory.classes.fold(Cell { class, offset: 0 }, period);
        }
    }
}

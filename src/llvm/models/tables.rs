//! Reads the tables in which flang describes a module's derived types. `__fortran_type_info.mod` declares them.

use cranelift_entity::EntityRef;
use indexmap::{IndexMap, IndexSet};

use crate::ir::Symbol;
use crate::library::fortran::types::*;
use crate::llvm::{Module, Ty, Val};

/// What the name of a type's table has in place of the `T` in the name of its structure.
const TABLE_MARK: &str = "EXdtX";

#[derive(Default)]
pub struct Tables {
    pub records: Records,
    pub symbols: IndexSet<Val>,
    /// The table of each record, by the name of its structure.
    tables: IndexMap<String, Val>,
}

impl Tables {
    pub fn read(module: Module) -> Tables {
        let is_table = |it: &Val| {
            let name = it.name();
            name.contains(TABLE_MARK) && !name.starts_with("_QM__fortran_type_info") && it.initializer().is_some()
        };
        let named = module.variables().into_iter().filter(is_table).map(|it| (it.name().replace(TABLE_MARK, "T"), it));
        let mut tables = Tables { tables: named.collect(), ..Tables::default() };
        // A type that cannot be read is dropped, and then so are those that contain it.
        while let Some(&table) = tables.tables.get_index(tables.records.0.len()).map(|it| it.1) {
            match tables.record(table) {
                Some(record) => _ = tables.records.0.push(record),
                None => {
                    tables.tables.retain(|_, it| *it != table);
                    tables.records.0.clear();
                }
            }
        }
        tables
    }

    pub fn derived(&self, table: Val) -> Option<Derived> {
        let index = self.tables.get_index_of(&table.stripped().name().replace(TABLE_MARK, "T"))?;
        Some(Derived::new(index))
    }

    pub fn of_structure(&self, ty: Ty) -> Option<Derived> {
        self.tables.get_index_of(&ty.name()?).map(Derived::new)
    }

    /// The offsets of the components of one genre in a value of type `ty`, outside its arrays.
    pub fn offsets(&self, module: Module, ty: Ty, genre: Genre) -> Vec<i64> {
        let components = self.of_structure(ty).into_iter().flat_map(|it| &self.records.0[it].components);
        let own = components.filter(|component| component.genre == genre).map(|component| component.offset);
        let nested = |index| {
            self.offsets(module, ty.member(index), genre).into_iter().map(move |at| at + module.offset_of(ty, index))
        };
        own.chain((0..ty.count().filter(|_| ty.is_struct()).unwrap_or(0)).flat_map(nested)).collect()
    }

    fn bindings(&self, derived: Derived) -> Vec<Val> {
        self.tables[derived.index()].initializer().and_then(|it| it.element(0)).map(entries).unwrap_or_default()
    }

    /// The procedure that is bound `offset` bytes into a type's list of bindings.
    pub fn method(&self, derived: Derived, offset: i64) -> Option<Val> {
        let (bindings, module) = (self.bindings(derived), self.tables[derived.index()].module());
        target(bindings.get((offset / module.size_of(bindings.first()?.ty())) as usize)?.element(0)?)
    }

    /// The types that `method` is bound to.
    pub fn binders(&self, method: Val) -> Vec<Element> {
        let is_method = |binding: Val| binding.element(0).and_then(target) == Some(method);
        self.records.0.keys().filter(|&it| self.bindings(it).into_iter().any(is_method)).map(Element::Derived).collect()
    }

    /// The global whose address a `c_ptr` holds.
    fn symbol(&mut self, holder: Val) -> Option<Symbol> {
        Some(Symbol::new(self.symbols.insert_full(target(holder)?).0))
    }

    fn record(&mut self, table: Val) -> Option<Record> {
        let fields = table.initializer()?;
        let components: Vec<Component> =
            entries(fields.element(6)?).into_iter().map(|it| self.component(it)).collect::<Option<_>>()?;
        let procedure = |it: Val| Some((number(it, 1)?, self.symbol(it.element(2)?)));
        Some(Record {
            procedures: entries(fields.element(7)?).into_iter().map(procedure).collect::<Option<_>>()?,
            table: Symbol::new(self.symbols.insert_full(table).0),
            bytes: number(fields, 2)?,
            parent: (number(fields, 10)? != 0).then(|| components.first()?.element?.derived()).flatten(),
            components,
            bindings: entries(fields.element(8)?).into_iter().filter_map(binding).collect(),
            needs_initialization: number(fields, 11)? == 0,
            needs_destruction: number(fields, 12)? == 0,
            needs_finalization: number(fields, 13)? == 0,
        })
    }

    fn component(&mut self, fields: Val) -> Option<Component> {
        let genre = match number(fields, 1)? {
            1 => Genre::Data,
            2 => Genre::Pointer,
            3 => Genre::Allocatable,
            _ => return None,
        };
        let element = match (Intrinsic::numbered(number(fields, 2)?, number(fields, 3)?), target(fields.element(8)?)) {
            (_, Some(table)) => self.derived(table).map(Element::Derived),
            (intrinsic, None) => intrinsic.map(Element::Intrinsic),
        };
        let value = |it: Val| number(it, 2);
        let extent = |bounds: Val| Some((value(bounds.element(1)?)? - value(bounds.element(0)?)? + 1).max(0));
        (element.is_some() || genre == Genre::Pointer || target(fields.element(8)?).is_none()).then_some(Component {
            offset: number(fields, 6)?,
            genre,
            element,
            rank: number(fields, 4)? as usize,
            extents: entries(fields.element(10)?).into_iter().map(extent).collect::<Option<_>>()?,
            length: if element.is_some_and(Element::is_character) { value(fields.element(7)?)? } else { 1 },
            initial: self.symbol(fields.element(11)?),
        })
    }
}

fn binding(fields: Val) -> Option<Binding> {
    let occasion = match number(fields, 0)? {
        1 | 2 if number(fields, 2)? != 0 => Occasion::Assignment,
        3 | 4 => Occasion::Read,
        7 => Occasion::ElementalFinal,
        8 => Occasion::AssumedRankFinal,
        which @ 9.. => Occasion::Final { rank: which as usize - 9 },
        _ => return None,
    };
    Some(Binding { occasion, procedure: target(fields.element(5)?)?.name().leak(), described: number(fields, 1)? })
}

fn number(fields: Val, index: usize) -> Option<i64> {
    fields.element(index)?.as_int()
}

/// The global that the first field of a descriptor or `c_ptr` points at.
fn target(holder: Val) -> Option<Val> {
    Some(holder.element(0)?.stripped()).filter(|it| it.is_global())
}

/// The elements of the constant array that a descriptor describes.
fn entries(descriptor: Val) -> Vec<Val> {
    let array = target(descriptor).and_then(Val::initializer);
    array.into_iter().flat_map(|it| (0..it.ty().count().unwrap_or(0)).filter_map(move |at| it.element(at))).collect()
}

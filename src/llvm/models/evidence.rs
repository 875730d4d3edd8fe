//! Works out the rank and type of a descriptor from the code around it.
//!
//! A descriptor keeps its rank and declared type for life, and so does any copy of it. So the search ignores the order
//! of instructions, and follows copies in both directions: first within the function, and then through calls.

use indexmap::IndexSet;

use super::tables::Tables;
use crate::ir::Set;
use crate::library::fortran::descriptor::{CODE, RANK, dimension_offset};
use crate::library::fortran::types::*;
use crate::library::fortran::{PREFIX, Site};
use crate::llvm::dispatch::Callers;
use crate::llvm::{Module, Opcode, Ty, Val};

const MOST_CLUES: usize = 400;
/// flang gives an assumed-rank descriptor room for this rank.
const ASSUMED_RANK: usize = 15;

// The fields of a namelist group. Each item is the address of a name, and then that of a descriptor.
const ITEM_COUNT: i64 = 8;
const ITEMS: i64 = 16;
const INTERFACES: i64 = 24;

pub struct Evidence<'a> {
    pub call: Val,
    pub tables: &'a Tables,
    pub callers: &'a Callers,
}

/// Somewhere that holds the same byte as the one being looked for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Clue {
    /// This many bytes from a pointer that is not itself a constant distance from another.
    Memory(Val, i64),
    /// This many bytes into a value.
    Value(Val, i64),
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Function,
    Module,
}

impl Site for Evidence<'_> {
    fn form(&self, arg: usize) -> Form {
        self.form_of(self.descriptor(arg))
    }

    fn stacked(&self) -> Form {
        let stack = if self.call.ty().is_void() { self.call.operand(0) } else { self.call };
        let push = stack.users().into_iter().find(|&it| routine(it).starts_with("Push"));
        push.map_or(Form::default(), |push| self.form_of(push.operand(1)))
    }

    fn global(&self, arg: usize) -> Option<&'static str> {
        Some(self.call.operand(arg).stripped()).filter(|it| it.is_global()).map(|it| &*it.name().leak())
    }

    fn derived(&self, arg: usize) -> Option<Derived> {
        self.tables.derived(self.call.operand(arg))
    }

    fn extent(&self, arg: usize, dimension: usize) -> Option<i64> {
        let clues = self.search(self.descriptor(arg), dimension_offset(dimension) + 8, Scope::Function);
        clues.into_iter().find_map(|clue| self.byte(clue))
    }

    fn is_given_data(&self, arg: usize) -> bool {
        let is_allocation = |value: Val| value.callee().is_some_and(|callee| callee.name() == "malloc");
        let Clue::Memory(descriptor, at) = self.memory(self.descriptor(arg), 0) else { return false };
        let is_data = |clue: &Clue| matches!(*clue, Clue::Value(value, 0) if is_allocation(value));
        let mut stored = self.neighbours(Clue::Memory(descriptor, at), Scope::Function);
        stored.retain(|clue| matches!(clue, Clue::Value(..)));
        stored.first().is_some_and(is_data) && stored.iter().all(|it| is_data(it) || !self.is_null(*it))
    }
}

impl Evidence<'_> {
    fn module(&self) -> Module {
        self.call.function().module()
    }

    fn is_null(&self, clue: Clue) -> bool {
        matches!(clue, Clue::Value(value, _) if value.is_constant() && value.is_null())
    }

    /// What a model takes: the call's arguments, and then the descriptor of each item if it reads a namelist.
    pub fn arguments(&self) -> Option<Vec<Val>> {
        let mut arguments = self.call.arguments();
        if routine(self.call) == "ioInputNamelist" {
            // The program's own input procedures may compute from the old values.
            self.field(arguments[1], INTERFACES).filter(|it| it.name().contains("default"))?;
            for index in 0..self.field(arguments[1], ITEM_COUNT)?.as_int()? {
                arguments.push(self.item(index)?);
            }
        }
        Some(arguments)
    }

    fn item(&self, index: i64) -> Option<Val> {
        self.field(self.field(self.call.operand(1), ITEMS)?, index * 16 + 8)
    }

    /// The scalar that is put `offset` bytes from `pointer`.
    fn field(&self, pointer: Val, offset: i64) -> Option<Val> {
        self.search(pointer, offset, Scope::Function).into_iter().find_map(|clue| match clue {
            Clue::Value(value, 0) if self.sources(value, 0).is_empty() => Some(value),
            _ => None,
        })
    }

    /// An argument, or the descriptor that it stands for if it is an array constructor.
    fn descriptor(&self, arg: usize) -> Val {
        let pointer = match arg.checked_sub(self.call.arguments().len()) {
            Some(index) => self.item(index as i64).expect("only a namelist adds arguments"),
            None => self.call.operand(arg),
        };
        let start = pointer.users().into_iter().find(|&it| routine(it) == "InitArrayConstructorVector");
        start.map_or(pointer, |start| start.operand(1))
    }

    fn form_of(&self, descriptor: Val) -> Form {
        let scopes = [Scope::Function, Scope::Module];
        let ranks = scopes.into_iter().map(|scope| self.ranks(descriptor, scope)).find(|it| !it.is_empty());
        let rank = ranks.filter(|it| it.len() == 1).map(|it| it[0]).filter(|&it| it != ASSUMED_RANK);
        let elements = scopes.into_iter().map(|it| self.elements(descriptor, rank, it)).find(|it| !it.is_empty());
        let has_addendum = || {
            let types = self.declared(self.memory(descriptor, 0));
            types.into_iter().any(|(ty, at)| at == 0 && descriptor_shape(ty).is_some_and(|it| it.1))
        };
        let any_derived = || self.tables.records.0.keys().filter(|_| has_addendum()).map(Element::Derived).collect();
        let form = Form { rank, elements: elements.map_or_else(any_derived, Vec::from_iter) };
        if form.rank.is_none() && form.elements.is_empty() { self.passed_object(descriptor) } else { form }
    }

    /// The first argument of a method is nearly always a scalar of a type that binds it.
    fn passed_object(&self, descriptor: Val) -> Form {
        let function = self.call.function();
        let is_first = function.params().first() == Some(&descriptor);
        let elements = if is_first { self.tables.binders(self.original(function)) } else { Vec::new() };
        Form { rank: (!elements.is_empty()).then_some(0), elements }
    }

    fn ranks(&self, descriptor: Val, scope: Scope) -> IndexSet<usize> {
        let rank = |clue: Clue| {
            let declared =
                self.declared(clue).into_iter().find_map(|(ty, at)| descriptor_shape(ty).filter(|_| at == RANK));
            let bounded = self.routines(clue, RANK).into_iter().filter_map(|(call, arg)| match routine(call) {
                name if arg == 0 && name.ends_with("SetBounds") => Some(call.operand(1).as_int()? + 1),
                name if arg == 0 && name.ends_with("ApplyMold") => call.operand(2).as_int(),
                _ => None,
            });
            declared.map(|it| it.0).or(self.byte(clue).or(bounded.max()).map(|it| it as usize))
        };
        // What remains of an unused copy of an array's descriptor looks like a scalar's.
        let is_header = |clue: &Clue| match *clue {
            Clue::Memory(it, _) => {
                it.is(Opcode::LLVMAlloca) && descriptor_shape(it.allocated_type()) == Some((0, false))
            }
            Clue::Value(..) => false,
        };
        let has_better = || {
            let wider = self.search(descriptor, RANK, Scope::Module).into_iter().filter(|it| !is_header(it));
            wider.filter_map(rank).collect::<Set<usize>>().len() == 1
        };
        let clues = self.search(descriptor, RANK, scope).into_iter();
        let clues = clues.filter(|it| !(is_header(it) && has_better())).filter_map(rank);
        // Callers may disagree, but within a function the nearest evidence is the best.
        clues.take(if scope == Scope::Function { 1 } else { usize::MAX }).collect()
    }

    fn elements(&self, descriptor: Val, rank: Option<usize>, scope: Scope) -> IndexSet<Element> {
        let (records, mut found) = (&self.tables.records, IndexSet::new());
        let mut descriptors = IndexSet::from([descriptor]);
        for next in 0..8 {
            let Some(&descriptor) = descriptors.get_index(next) else { break };
            let codes = self.search(descriptor, CODE, scope);
            for &clue in &codes {
                match self.byte(clue) {
                    Some(DERIVED_CODE) | None => {}
                    Some(-1) => found.extend(records.extensions(None)),
                    Some(code) => found.extend(Intrinsic::with_code(code).map(Element::Intrinsic)),
                }
                found.extend(self.held(clue, |_| CODE));
                for (call, arg) in self.routines(clue, CODE) {
                    let name = routine(call);
                    if arg == 0 && (name.contains("Derived") || name.ends_with("DeallocatePolymorphic")) {
                        found.extend(self.family(call.operand(1)));
                    }
                    descriptors.extend(same_type(&name, arg).map(|other| call.operand(other)));
                }
            }
            let rank = if next == 0 { rank } else { self.ranks(descriptor, scope).first().copied() };
            let is_intrinsic = !found.is_empty()
                && found.iter().all(|it| it.derived().is_none())
                && codes.iter().all(|&it| self.byte(it) != Some(DERIVED_CODE));
            let tables = rank.filter(|_| !is_intrinsic).map(|it| self.search(descriptor, dimension_offset(it), scope));
            for clue in tables.into_iter().flatten() {
                let Clue::Value(value, 0) = clue else { continue };
                found.extend(self.family(value));
            }
            if !found.is_empty() {
                break;
            }
        }
        found
    }

    /// The types that `table` may stand for, if it is the address of a type's table and something says which.
    pub fn dynamic_types(&self, table: Val) -> Option<IndexSet<Element>> {
        let types = |clue: Clue| match clue {
            Clue::Value(value, 0) => self.family(value),
            _ => self.held(clue, dimension_offset),
        };
        let within = |scope| self.spread(Clue::Value(table, 0), scope).into_iter().flat_map(types).collect();
        [Scope::Function, Scope::Module].into_iter().map(within).find(|it: &IndexSet<Element>| !it.is_empty())
    }

    /// The type of a table may be one dynamic type among several, so its relatives count too.
    fn family(&self, table: Val) -> Vec<Element> {
        let records = &self.tables.records;
        let root = self.tables.derived(table).and_then(|derived| records.lineage(derived).last());
        root.map_or(Vec::new(), |root| records.extensions(Some(Element::Derived(root))))
    }

    /// The types that a component can hold, if the clue is in its descriptor, where `field` says for its rank.
    fn held(&self, clue: Clue, field: fn(usize) -> i64) -> Vec<Element> {
        let records = &self.tables.records;
        let holder = |(ty, at)| {
            let mut components = records.0[self.tables.of_structure(ty)?].components.iter();
            components.find(|it| it.genre != Genre::Data && it.offset + field(it.rank) == at)
        };
        self.declared(clue).into_iter().filter_map(holder).flat_map(|it| records.extensions(it.element)).collect()
    }

    fn search(&self, descriptor: Val, offset: i64, scope: Scope) -> IndexSet<Clue> {
        self.spread(self.memory(descriptor, offset), scope)
    }

    fn spread(&self, start: Clue, scope: Scope) -> IndexSet<Clue> {
        let mut clues = IndexSet::from([start]);
        for next in 0..MOST_CLUES {
            let Some(&clue) = clues.get_index(next) else { break };
            clues.extend(self.neighbours(clue, scope));
        }
        clues
    }

    fn memory(&self, pointer: Val, offset: i64) -> Clue {
        match self.constant_step(pointer) {
            Some(step) => self.memory(pointer.operand(0), offset + step),
            None => Clue::Memory(pointer, offset),
        }
    }

    fn constant_step(&self, pointer: Val) -> Option<i64> {
        let (module, indices) = (self.module(), pointer.is(Opcode::LLVMGetElementPtr).then(|| pointer.operands())?);
        let start = (indices.get(1)?.as_int()? * module.size_of(pointer.indexed_type()), pointer.indexed_type());
        let step = |(offset, ty): (i64, Ty), index: &Val| {
            let index = usize::try_from(index.as_int()?).ok()?;
            Some((offset + module.offset_of(ty, index), ty.member(index)))
        };
        indices[2..].iter().try_fold(start, step).map(|it| it.0)
    }

    /// Each use of `pointer` or of a constant step from it: the user, its operand, and how far the byte is from that.
    fn uses(&self, pointer: Val, offset: i64) -> Vec<(Val, Val, i64)> {
        let each = |user: Val| {
            let further = self.constant_step(user).map_or(Vec::new(), |step| self.uses(user, offset - step));
            [(user, pointer, offset)].into_iter().chain(further)
        };
        if pointer.is_constant() && !pointer.is_global() && pointer.opcode().is_none() {
            return Vec::new();
        }
        pointer.users().into_iter().flat_map(each).collect()
    }

    fn neighbours(&self, clue: Clue, scope: Scope) -> Vec<Clue> {
        match clue {
            Clue::Value(value, offset) => self.sources(value, offset),
            Clue::Memory(pointer, offset) => {
                let mut found: Vec<Clue> =
                    alternatives(pointer).into_iter().map(|it| self.memory(it, offset)).collect();
                let initial = pointer.is_variable().then(|| pointer.initializer()).flatten();
                found.extend(initial.map(|value| Clue::Value(value, offset)));
                if scope == Scope::Module && pointer.is_argument() {
                    found.extend(self.actual_arguments(pointer).into_iter().map(|it| self.memory(it, offset)));
                }
                if scope == Scope::Module && pointer.is(Opcode::LLVMLoad) {
                    found.extend(self.shared_variables(pointer).into_iter().map(|it| self.memory(it, offset)));
                }
                // Many descriptors start as copies of one constant, and then have nothing more in common.
                if !(pointer.is_variable() && pointer.is_read_only()) {
                    let uses = self.uses(pointer, offset).into_iter().filter(|it| it.2 >= 0);
                    found.extend(uses.filter_map(|(user, operand, at)| self.copy(user, operand, at, scope)));
                }
                found
            }
        }
    }

    /// Where `user` copies the byte at `offset` from `pointer` from or to.
    fn copy(&self, user: Val, pointer: Val, offset: i64, scope: Scope) -> Option<Clue> {
        if user.is(Opcode::LLVMStore) && user.operand(1) == pointer {
            return (offset < self.module().size_of(user.operand(0).ty()))
                .then(|| Clue::Value(user.operand(0), offset));
        }
        let (callee, position) = (user.callee()?, user.arguments().iter().position(|&it| it == pointer)?);
        if callee.name().starts_with("llvm.memcpy") || callee.name().starts_with("llvm.memmove") {
            return (offset < user.operand(2).as_int()?).then(|| self.memory(user.operand(1 - position), offset));
        }
        let param = (scope == Scope::Module && callee.has_body()).then(|| callee.params().get(position).copied())?;
        Some(Clue::Memory(param?, offset))
    }

    /// What a byte of a value was made from.
    fn sources(&self, value: Val, offset: i64) -> Vec<Clue> {
        let (module, ty) = (self.module(), value.ty());
        let start_of = |whole: Ty| {
            let step = |(start, ty): (i64, Ty), &index: &usize| (start + module.offset_of(ty, index), ty.member(index));
            value.member_path().iter().fold((0, whole), step).0
        };
        let inserted = |start: i64| match (0..module.size_of(value.operand(1).ty())).contains(&(offset - start)) {
            true => Clue::Value(value.operand(1), offset - start),
            false => Clue::Value(value.operand(0), offset),
        };
        let source = match value.opcode() {
            Some(Opcode::LLVMLoad) => Some(self.memory(value.operand(0), offset)),
            Some(Opcode::LLVMInsertValue) => Some(inserted(start_of(ty))),
            Some(Opcode::LLVMInsertElement) => {
                value.operand(2).as_int().map(|lane| inserted(module.offset_of(ty, lane as usize)))
            }
            Some(Opcode::LLVMExtractValue) => {
                Some(Clue::Value(value.operand(0), offset + start_of(value.operand(0).ty())))
            }
            None if value.is_constant() => {
                self.member(ty, offset).and_then(|(index, at)| Some(Clue::Value(value.element(index)?, at)))
            }
            _ => None,
        };
        alternatives(value).into_iter().map(|it| Clue::Value(it, offset)).chain(source).collect()
    }

    /// The member of `ty` that has the byte at `offset`, and the byte's offset in it.
    fn member(&self, ty: Ty, offset: i64) -> Option<(usize, i64)> {
        let (module, count) = (self.module(), ty.count().filter(|_| (0..self.module().size_of(ty)).contains(&offset))?);
        let index = match ty.is_struct() {
            true => (0..count).rfind(|&index| module.offset_of(ty, index) <= offset)?,
            false => (offset / module.size_of(ty.member(0))) as usize,
        };
        Some((index, offset - module.offset_of(ty, index)))
    }

    fn byte(&self, clue: Clue) -> Option<i64> {
        let Clue::Value(value, offset @ 0..8) = clue else { return None };
        Some(((value.as_int()? >> (offset * 8)) as i8).into())
    }

    /// The types that are declared to surround a byte of memory, each with the byte's offset in it.
    fn declared(&self, clue: Clue) -> Vec<(Ty, i64)> {
        let Clue::Memory(pointer, offset) = clue else { return Vec::new() };
        let own = match pointer.opcode() {
            Some(Opcode::LLVMAlloca) => Some(pointer.allocated_type()),
            Some(Opcode::LLVMGetElementPtr) if pointer.operands().len() == 2 => Some(pointer.indexed_type()),
            _ => pointer.is_variable().then(|| pointer.value_type()),
        };
        let indexed = self.uses(pointer, offset).into_iter().filter(|(user, operand, _)| {
            user.is(Opcode::LLVMGetElementPtr) && user.operand(0) == *operand && user.operands().len() > 2
        });
        let outer =
            own.map(|ty| (ty, offset)).into_iter().chain(indexed.map(|(user, _, at)| (user.indexed_type(), at)));
        let inward = |&(ty, at): &(Ty, i64)| self.member(ty, at).map(|(index, at)| (ty.member(index), at));
        outer.flat_map(|start| std::iter::successors(Some(start), inward)).collect()
    }

    /// The calls of the runtime that are passed the descriptor whose `field` a clue is, and as which argument.
    fn routines(&self, clue: Clue, field: i64) -> Vec<(Val, usize)> {
        let Clue::Memory(pointer, offset) = clue else { return Vec::new() };
        let uses = self.uses(pointer, offset).into_iter().filter(|it| it.2 == field && !routine(it.0).is_empty());
        uses.filter_map(|(call, operand, _)| Some((call, call.arguments().iter().position(|&it| it == operand)?)))
            .collect()
    }

    /// What `load` gives, if it reads the record in which a parallel region gets the addresses of its shared variables.
    fn shared_variables(&self, load: Val) -> Vec<Val> {
        let Clue::Memory(record, offset) = self.memory(load.operand(0), 0) else { return Vec::new() };
        let users = if record.is_argument() { self.original(record.function()).users() } else { Vec::new() };
        let forks = users.into_iter().filter(|user| user.is_call_of("__kmpc_fork_call"));
        let uses = forks.filter_map(|fork| fork.arguments().pop()).flat_map(|record| self.uses(record, offset));
        let stores =
            uses.filter(|&(user, field, at)| at == 0 && user.is(Opcode::LLVMStore) && user.operand(1) == field);
        stores.map(|(store, ..)| store.operand(0)).collect()
    }

    /// A copy has no callers, but the function that it was made from has.
    fn original(&self, function: Val) -> Val {
        let name = function.name();
        name.rsplit_once(".ferrozyme").and_then(|(name, _)| self.module().function(name)).unwrap_or(function)
    }

    /// What is passed for a parameter.
    fn actual_arguments(&self, param: Val) -> Vec<Val> {
        let function = param.function();
        let position = function.params().iter().position(|&it| it == param).expect("a parameter of its function");
        let called = self.original(function);
        let calls = called.calls().into_iter().chain(self.callers.get(&called).copied());
        calls.filter_map(|call| call.arguments().get(position).copied()).collect()
    }
}

/// The name of the runtime routine that an instruction calls, or nothing.
fn routine(call: Val) -> String {
    call.callee().and_then(|callee| callee.name().strip_prefix(PREFIX).map(Into::into)).unwrap_or_default()
}

/// The other argument of a routine whose elements have the type of this one's.
fn same_type(routine: &str, arg: usize) -> Option<usize> {
    const ALIKE: &str = "Assign* CopyInAssign CopyOutAssign AllocatableAllocateSource PointerAllocateSource MoveAlloc \
                         AllocatableApplyMold PointerApplyMold PointerAssociate PointerAssociateRemapping* Reshape \
                         Transpose Spread Pack Unpack Cshift* Eoshift* ShallowCopy*";
    1usize.checked_sub(arg).filter(|_| crate::library::is_listed(ALIKE, routine))
}

fn alternatives(value: Val) -> Vec<Val> {
    match value.opcode() {
        Some(Opcode::LLVMPHI | Opcode::LLVMFreeze) => value.operands(),
        Some(Opcode::LLVMSelect) => value.operands().split_off(1),
        _ => Vec::new(),
    }
}

/// If `ty` is that of a descriptor: its rank, and whether it has an addendum.
fn descriptor_shape(ty: Ty) -> Option<(usize, bool)> {
    let members: Vec<Ty> = ty.is_struct().then(|| ty.members().collect())?;
    let bits = [None, Some(64), Some(32), Some(8), Some(8), Some(8), Some(8)];
    let rank = members.get(bits.len()).and_then(|dimensions| dimensions.count()).unwrap_or(0);
    let has_header = members.iter().map(|it| it.int_bits()).take(bits.len()).eq(bits);
    (has_header && ty.name().is_none()).then_some((rank, members.len() > bits.len() + 1))
}

//! Lifts constants, and describes the globals that they name.

use cranelift_entity::EntityRef;

use super::{Lifter, Tables};
use crate::ir::*;
use crate::llvm::rules::{INACTIVE, SHADOW};
use crate::llvm::{Opcode, Val};

impl Lifter<'_, '_> {
    pub(super) fn constant(&mut self, value: Val) -> Vec<Value> {
        assert!(value.is_constant(), "a value is used before it is defined");
        match (value.ty().count(), value.opcode()) {
            (_, Some(opcode)) => self.operation(value, opcode).expect("constant expressions are simple operations"),
            (Some(count), _) => {
                (0..count).flat_map(|index| self.scalars(value.element(index).expect("a member"))).collect()
            }
            (None, _) => vec![self.tables.simple_constant(value)],
        }
    }
}

impl Tables<'_> {
    fn simple_constant(&mut self, value: Val) -> Value {
        let ty = value.ty().scalar().expect("exotic types are refused before lifting");
        match (value.as_int(), value.as_float()) {
            (Some(number), _) => self.values.int(ty, number.into()),
            (_, Some(number)) => self.values.float(ty, number),
            _ if value.is_undefined() => self.values.undefined(ty),
            _ if value.is_null() => self.values.zero(ty),
            _ if value.is_global() => self.address(value, 0),
            _ => self.values.constant(ty, Constant::Foreign(self.origins.push(value))),
        }
    }

    fn address(&mut self, global: Val, offset: i64) -> Value {
        let global = Some(global.stripped()).filter(|target| target.is_global()).unwrap_or(global);
        self.values.constant(Type::Ptr, Constant::Address(Symbol::new(self.symbols.insert_full(global).0), offset))
    }

    pub(super) fn describe(&mut self, symbol: Val) -> Global {
        let is_constant = symbol.is_function() || symbol.is_variable() && symbol.is_read_only();
        let ty = symbol.is_variable().then(|| symbol.value_type());
        let mut pointers = Vec::new();
        if let Some(contents) = ty.filter(|_| is_constant).and_then(|_| symbol.initializer()) {
            self.find_pointers(contents, 0, &mut pointers);
        }
        let marks = |name| symbol.is_variable().then(|| symbol.attachment(name)).flatten();
        let shadow = marks(SHADOW).and_then(|members| members.first().map(|&it| self.address(it, 0)));
        let mut shape = ty.and_then(|ty| self.shape(ty));
        if let Some(plain) = shape.filter(|_| symbol.initializer().is_some_and(is_allocatable)) {
            shape = Some(self.shapes.push(Layout { allocatables: vec![0], ..self.shapes[plain].clone() }));
        }
        Global {
            is_inactive: marks(INACTIVE).is_some(),
            is_thread_local: symbol.is_variable() && symbol.is_thread_local(),
            shadow,
            name: symbol.name(),
            bytes: ty.map(|ty| self.module.size_of(ty) as u64).filter(|&bytes| bytes > 0),
            is_constant,
            is_visible: !symbol.is_internal(),
            is_addressable: !symbol.is_internal() || is_stored(symbol),
            shape,
            pointers,
        }
    }

    fn find_pointers(&mut self, constant: Val, offset: i64, found: &mut Vec<(i64, Value)>) {
        let ty = constant.ty();
        if constant.is_global() {
            found.push((offset, self.address(constant, 0)));
        } else if constant.opcode().is_some() {
            // An address that was moved, or turned into an integer.
            self.find_pointers(constant.operand(0), offset, found);
        } else if ty.count().is_some() {
            // Plain data has no operands, however large it is.
            for (index, member) in constant.operands().into_iter().enumerate() {
                self.find_pointers(member, offset + self.module.offset_of(ty, index), found);
            }
        }
    }
}

/// Whether `address` is used other than to load from it or store to it.
fn is_stored(address: Val) -> bool {
    address.users().into_iter().any(|user| match user.opcode() {
        Some(Opcode::LLVMLoad | Opcode::LLVMICmp) => false,
        Some(Opcode::LLVMStore) => user.operand(0) == address,
        Some(Opcode::LLVMGetElementPtr) => is_stored(user),
        _ => !user.callee().is_some_and(|callee| callee.name().starts_with("llvm.mem")),
    })
}

/// Whether a constant is the descriptor of a Fortran allocatable, by its attribute field.
fn is_allocatable(constant: Val) -> bool {
    constant.ty().is_descriptor() && constant.element(5).and_then(Val::as_int) == Some(2)
}

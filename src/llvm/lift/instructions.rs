//! Lifts instructions other than calls and terminators. Vectors are taken lane by lane.

use super::Lifter;
use crate::ir::*;
use crate::llvm::models::MODELLED;
use crate::llvm::{Opcode, Ty, Val};

/// A larger aggregate that only moves from memory to memory is copied as a block.
const MOST_SPLIT: usize = 64;

impl Lifter<'_, '_> {
    pub(super) fn instruction(&mut self, instruction: Val) {
        use Opcode::*;
        self.b.origin.set(self.tables.origins.push(instruction));
        self.b.fast.set(instruction.fast_math());
        let results = match instruction.opcode().expect("instructions have opcodes") {
            LLVMCall => Some(self.call(instruction)),
            LLVMAlloca => Some(vec![self.allocation(instruction)]),
            LLVMLoad => self.load(instruction),
            LLVMStore => self.store(instruction),
            opcode => self.operation(instruction, opcode),
        };
        let results = results.unwrap_or_else(|| self.opaque_instruction(instruction));
        self.known.insert(instruction, results);
    }

    /// The scalars of an instruction or constant expression that only computes.
    pub(super) fn operation(&mut self, value: Val, opcode: Opcode) -> Option<Vec<Value>> {
        use Opcode::*;
        let (b, types) = (self.b, value.ty().leaves());
        let operands: Vec<Vec<Value>> = value.operands().into_iter().map(|operand| self.scalars(operand)).collect();
        let lane_is = |index: usize, position: Value| b.expr(position).equals(index as i64).value;
        Some(match opcode {
            LLVMGetElementPtr => (0..types.len()).map(|lane| self.element(value, &lanes(&operands, lane))).collect(),
            LLVMFreeze | LLVMAddrSpaceCast => operands[0].clone(),
            LLVMExtractValue => {
                operands[0][first_leaf(value.operand(0).ty(), &value.member_path())..][..types.len()].to_vec()
            }
            LLVMInsertValue => {
                let mut whole = operands[0].clone();
                whole[first_leaf(value.ty(), &value.member_path())..][..operands[1].len()]
                    .copy_from_slice(&operands[1]);
                whole
            }
            LLVMExtractElement => {
                let pick = |other, (index, &lane)| b.select(lane_is(index, operands[1][0]), lane, other);
                vec![operands[0].iter().enumerate().fold(b.undefined(types[0]), pick)]
            }
            LLVMInsertElement => {
                let pick = |(index, &lane)| b.select(lane_is(index, operands[2][0]), operands[1][0], lane);
                operands[0].iter().enumerate().map(pick).collect()
            }
            LLVMShuffleVector => {
                let both = operands.concat();
                value
                    .shuffle_mask()
                    .into_iter()
                    .map(|index| index.map_or(b.undefined(types[0]), |it| both[it]))
                    .collect()
            }
            LLVMBitCast => {
                let bits = types[0].bits();
                let whole = b.pure(Op::Pack, Type::Int(bits * types.len() as u32), &operands[0]);
                (0..types.len() as u32).map(|lane| b.pure(Op::Unpack(lane * bits), types[0], &[whole])).collect()
            }
            _ => {
                let lane = |(lane, &ty)| scalar_operation(b, value, opcode, ty, &lanes(&operands, lane));
                types.iter().enumerate().map(lane).collect::<Option<_>>().filter(|_| !types.is_empty())?
            }
        })
    }

    fn element(&mut self, gep: Val, operands: &[Value]) -> Value {
        let (b, module, mut ty) = (self.b, self.tables.module, gep.indexed_type());
        let mut bytes = b.expr(b.index(0));
        for (depth, &index) in operands[1..].iter().enumerate() {
            if depth > 0 && ty.is_struct() {
                let field = b.as_index(index).expect("fields are numbered by constants") as usize;
                (bytes, ty) = (bytes + module.offset_of(ty, field), ty.member(field));
            } else {
                ty = if depth > 0 { ty.member(0) } else { ty };
                bytes = b.expr(index).resize(Type::INDEX) * module.size_of(ty) + bytes;
            }
            if depth == 0 {
                self.declare(b.offset(operands[0], bytes.value), ty);
            }
        }
        b.offset(operands[0], bytes.value)
    }

    fn allocation(&mut self, alloca: Val) -> Value {
        let (b, ty) = (self.b, alloca.allocated_type());
        let count = b.cast(Cast::ZeroExtend, Type::INDEX, self.scalar(alloca.operand(0)));
        let args = [(b.expr(count) * self.tables.module.size_of(ty)).value, b.index(alloca.alignment().into())];
        let memory = b.emit(Op::Allocate(Storage::Stack), &args, &[Type::Ptr])[0];
        self.declare(memory, ty);
        memory
    }

    /// The address and type of each scalar that an access covers, unless it must be left as it is.
    fn addresses(&mut self, access: Val, pointer: Val, ty: Ty) -> Option<Vec<(Value, Type)>> {
        let leaves = ty.leaves();
        let is_special = access.is_atomic() || access.is_volatile();
        if is_special && leaves.iter().all(|it| it.is_int()) || ty.is_vector() && !leaves[0].bits().is_multiple_of(8) {
            return None;
        }
        let (b, pointer) = (self.b, self.scalar(pointer));
        if ty.is_struct() {
            self.declare(pointer, ty);
        }
        let scalars =
            |run: Run| (0..run.count).map(move |index| (b.field(pointer, run.offset + index * run.ty.bytes()), run.ty));
        Some(self.tables.module.layout(ty)?.runs.into_iter().flat_map(scalars).collect())
    }

    fn load(&mut self, load: Val) -> Option<Vec<Value>> {
        if load.ty().leaf_count() > MOST_SPLIT && load.users().iter().all(|user| user.is(Opcode::LLVMStore)) {
            let pointer = self.scalar(load.operand(0));
            let copy = self.spill(pointer, load.ty());
            self.spilled.insert(load, copy);
            return Some(Vec::new());
        }
        if let Some(floats) = disguised_floats(load) {
            let (b, lane) = (self.b, load.ty().leaves()[0]);
            let split = |(address, ty): (Value, Type)| {
                let float = b.load(ty, address);
                (0..ty.bits() / lane.bits()).map(move |at| b.pure(Op::Unpack(at * lane.bits()), lane, &[float]))
            };
            return Some(self.addresses(load, load.operand(0), floats)?.into_iter().flat_map(split).collect());
        }
        let addresses = self.addresses(load, load.operand(0), load.ty())?;
        Some(addresses.into_iter().map(|(address, ty)| self.vouched(load, self.b.load(ty, address))).collect())
    }

    /// Marks an integer that a model moves as being one, and not the bits of a float or a pointer.
    fn vouched(&self, access: Val, value: Value) -> Value {
        let is_vouched = self.b.ty(value).is_int() && access.metadata(MODELLED).is_some();
        if is_vouched { self.b.expr(value).apply(Op::Detach, &[]).value } else { value }
    }

    fn store(&mut self, store: Val) -> Option<Vec<Value>> {
        let (b, value, pointer) = (self.b, store.operand(0), self.scalar(store.operand(1)));
        let bytes = b.index(self.tables.module.size_of(value.ty()));
        if let Some(&copy) = self.spilled.get(&value) {
            b.emit(Op::Copy, &[pointer, copy, bytes], &[]);
        } else if value.ty().leaf_count() > MOST_SPLIT && value.is_constant() && value.is_null() {
            self.declare(pointer, value.ty());
            b.clear(pointer, bytes);
        } else {
            let addresses = self.addresses(store, store.operand(1), value.ty())?;
            let pairs = addresses.into_iter().zip(self.scalars(value));
            pairs.for_each(|((address, _), scalar)| b.store(address, self.vouched(store, scalar)));
        }
        Some(Vec::new())
    }
}

/// If a vector of integers is only shuffled and then taken for wider floats: the type of those.
fn disguised_floats(vector: Val) -> Option<Ty> {
    let lane = vector.ty().is_vector().then(|| vector.ty().member(0).int_bits())??;
    let of_user = |user: Val| match user.opcode()? {
        Opcode::LLVMBitCast => Some(user.ty()),
        Opcode::LLVMShuffleVector if user.ty() == vector.ty() => disguised_floats(user),
        _ => None,
    };
    let types: Vec<Ty> = vector.users().into_iter().map(of_user).collect::<Option<_>>()?;
    let is_wider = |ty: &Ty| ty.leaves().iter().all(|it| it.is_float() && it.bits() > lane);
    types.first().copied().filter(|first| is_wider(first) && types.iter().all(|it| it == first))
}

/// One lane of each operand. A scalar serves every lane.
pub(super) fn lanes(operands: &[Vec<Value>], lane: usize) -> Vec<Value> {
    operands.iter().map(|operand| operand[lane.min(operand.len() - 1)]).collect()
}

fn first_leaf(ty: Ty, path: &[usize]) -> usize {
    let Some((&index, rest)) = path.split_first() else { return 0 };
    ty.members().take(index).map(Ty::leaf_count).sum::<usize>() + first_leaf(ty.member(index), rest)
}

fn scalar_operation(b: &Builder, value: Val, opcode: Opcode, ty: Type, args: &[Value]) -> Option<Value> {
    use Opcode::*;
    let has = |flag: fn(Val) -> bool| value.is_instruction() && flag(value);
    let signed = |op| if has(Val::has_no_signed_wrap) { Op::NoWrap(op) } else { Op::Int(op) };
    let unsigned = |ty: Type, value| {
        b.cast(if ty.bits() < b.ty(value).bits() { Cast::Truncate } else { Cast::ZeroExtend }, ty, value)
    };
    let op = match opcode {
        LLVMAdd => signed(IntOp::Add),
        LLVMSub => signed(IntOp::Sub),
        LLVMMul => signed(IntOp::Mul),
        LLVMShl => signed(IntOp::ShiftLeft),
        LLVMOr if has(Val::is_disjoint) && b.as_int(args[1]).is_some_and(|it| (0..1 << 16).contains(&it)) => {
            Op::NoWrap(IntOp::Add)
        }
        LLVMOr => Op::Int(IntOp::Or),
        LLVMAnd => Op::Int(IntOp::And),
        LLVMXor => Op::Int(IntOp::Xor),
        LLVMSDiv => Op::Int(IntOp::Div),
        LLVMSRem => Op::Int(IntOp::Rem),
        LLVMUDiv => Op::Int(IntOp::UnsignedDiv),
        LLVMURem => Op::Int(IntOp::UnsignedRem),
        LLVMAShr => Op::Int(IntOp::ShiftRight),
        LLVMLShr => Op::Int(IntOp::UnsignedShiftRight),
        LLVMFAdd => Op::Float(FloatOp::Add),
        LLVMFSub => Op::Float(FloatOp::Sub),
        LLVMFMul => Op::Float(FloatOp::Mul),
        LLVMFDiv => Op::Float(FloatOp::Div),
        LLVMFNeg => Op::Float(FloatOp::Neg),
        LLVMFRem => Op::Math(Math::named("fmod")?),
        LLVMICmp => Op::IntTest(value.int_test()),
        LLVMFCmp => Op::FloatTest(value.float_test()),
        LLVMSelect => Op::Select,
        LLVMTrunc => Op::Cast(if has(Val::has_no_signed_wrap) { Cast::Narrow } else { Cast::Truncate }),
        LLVMZExt => Op::Cast(if has(Val::is_not_negative) { Cast::SignExtend } else { Cast::ZeroExtend }),
        LLVMSExt => Op::Cast(Cast::SignExtend),
        LLVMFPTrunc | LLVMFPExt => Op::Cast(Cast::Round),
        LLVMSIToFP => Op::Cast(Cast::FromSigned),
        LLVMUIToFP => Op::Cast(Cast::FromUnsigned),
        LLVMFPToSI => Op::Cast(Cast::ToSigned),
        LLVMFPToUI => Op::Cast(Cast::ToUnsigned),
        LLVMPtrToInt | LLVMPtrToAddr => return Some(unsigned(ty, b.cast(Cast::Bits, Type::INDEX, args[0]))),
        LLVMIntToPtr => return Some(b.cast(Cast::Bits, ty, unsigned(Type::INDEX, args[0]))),
        _ => return None,
    };
    Some(b.pure(op, ty, args))
}

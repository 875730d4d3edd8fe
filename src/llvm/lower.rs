//! Translates our IR into LLVM functions.

use cranelift_entity::{EntityRef, PrimaryMap};

use super::{Emitter, FUNCTION, Lifted, Module, Opcode, RESULT, Ty, Val};
use crate::ir::*;
use crate::library::KnownEffects;

/// LLVM inlines any function that has one caller, and then takes quadratic time over the result.
const LARGEST_INLINED: usize = 300;

/// Labels the functions that we made. The program has no pointer to one.
pub const GENERATED: &str = "ferrozyme_generated";

/// Adds the functions of a program to the module, and returns them, the root first.
///
/// With `is_nested`, our own operations become calls of placeholders, for an outer hook to lift again.
pub fn lower(lifted: &Lifted, suffix: &str, is_nested: bool) -> Vec<Val> {
    let (program, model) = (&lifted.program, lifted.origins[Origin::default()]);
    let module = model.module();
    let types = |values: &[Value]| -> Vec<Type> { values.iter().map(|&value| program.values.ty(value)).collect() };
    let declare = |function: &Function| {
        let params: Vec<Ty> = types(&function.body.params).into_iter().map(|ty| module.ty(ty)).collect();
        let ty = module.tuple(&types(&function.body.yields)).returning(&params, false);
        let declared = module.add_function(&format!("{}.{suffix}", function.name), ty);
        declared.make_internal();
        declared.set_label(GENERATED, "");
        declared
    };
    let functions: PrimaryMap<Func, Val> = program.functions.values().map(declare).collect();

    // Places become type-based alias information, which holds within one call of the root: so it is not inlined.
    // Only loops have much to gain.
    let has_loops = program.functions.values().any(|it| !it.is_cold && it.body.any(&|stmt| stmt.op.is_loop()));
    let tags = (has_loops && !is_nested)
        .then(|| module.metadata_node(&[module.metadata_text(&functions[Program::ROOT].name())]));
    for (func, function) in &program.functions {
        let target = functions[func];
        if function.is_cold
            || function.is_slice
            || function.body.size() > LARGEST_INLINED
            || func == Program::ROOT && tags.is_some()
        {
            target.add_attribute(FUNCTION, "noinline", 0);
        }
        if function.fork.is_some() && is_nested {
            target.set_label(super::openmp::TEAM, "");
        }
        if function.is_cold {
            target.add_attribute(FUNCTION, if function.is_slice { "optnone" } else { "optsize" }, 0);
        }
        // This turns off the vectoriser of straight code, which would spend long on the stores that link the slices.
        if function.is_slice && !function.body.any(&|stmt| stmt.op.is_loop()) {
            target.add_attribute(FUNCTION, "noimplicitfloat", 0);
        }
        let out = Emitter::start(target, lifted.origins[function.origin]);
        let known = function.body.params.iter().copied().zip(target.params()).collect();
        let mut lowerer = Lowerer {
            lifted,
            values: &program.values,
            module,
            functions: &functions,
            out,
            known,
            tags,
            is_nested,
            depth: 0,
        };
        if let Some(results) = lowerer.region(&function.body) {
            lowerer.out.finish(&results);
        }
        assert!(!target.is_broken(), "LLVM rejects the code for {}", function.name);
    }
    functions.values().copied().collect()
}

struct Lowerer<'a> {
    lifted: &'a Lifted,
    values: &'a Values,
    module: Module,
    functions: &'a PrimaryMap<Func, Val>,
    out: Emitter,
    known: Map<Value, Val>,
    /// The root of the alias information, if there is any.
    tags: Option<Val>,
    is_nested: bool,
    /// How many loops are open.
    depth: usize,
}

impl Lowerer<'_> {
    fn ty(&self, value: Value) -> Ty {
        self.module.ty(self.values.ty(value))
    }

    fn value(&self, value: Value) -> Val {
        let (ty, module, out) = (self.ty(value), self.module, &self.out);
        match self.values.as_constant(value) {
            None => self.known[&value],
            Some(Constant::Int(0)) => ty.zero(),
            Some(Constant::Int(number)) => {
                out.reinterpret(module.ty(Type::Int(self.values.ty(value).bits())).int(number), ty)
            }
            Some(Constant::Float(bits)) => ty.float(f64::from_bits(bits)),
            Some(Constant::Address(symbol, offset)) => {
                out.offset(self.lifted.symbols[symbol.index()], module.index(offset))
            }
            Some(Constant::Function(name)) => module.declare(name, module.tuple(&[]).returning(&[ty], false)),
            Some(Constant::Text(text)) => module.add_text(text),
            Some(Constant::Static(name, bytes)) => {
                let zeros = module.ty(Type::BYTE).array(bytes as usize).zero();
                module.variable(name).unwrap_or_else(|| module.add_variable(name, zeros))
            }
            Some(Constant::Optional(name)) => module.declare_optional(name, module.ty(Type::BYTE)),
            Some(Constant::Undefined) => ty.undefined(),
            Some(Constant::Foreign(origin)) => self.lifted.origins[origin],
        }
    }

    fn all(&self, values: &[Value]) -> Vec<Val> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    /// A message for run time is told where it is.
    fn operands(&self, stmt: &Stmt) -> Vec<Val> {
        let operand = |&arg: &Value| match self.values.as_constant(arg) {
            Some(Constant::Text(message)) if stmt.op == Op::Library("dprintf") => {
                let place = self.lifted.place(stmt.origin).replace('%', "%%");
                self.module.add_text(&format!("{message}  {place}\n"))
            }
            _ => self.value(arg),
        };
        stmt.args.iter().map(operand).collect()
    }

    /// Returns the yields, unless the region halts.
    fn region(&mut self, region: &Region) -> Option<Vec<Val>> {
        for stmt in region.body.iter().filter(|stmt| !matches!(stmt.op, Op::Halt | Op::Declare(_))) {
            self.out.locate(Some(self.lifted.origins[stmt.origin]).filter(|source| source.is_instruction()));
            let results = self.stmt(stmt, &self.operands(stmt));
            self.known.extend(stmt.results.iter().copied().zip(results));
        }
        if region.halts() {
            self.out.unreachable();
        }
        (!region.halts()).then(|| self.all(&region.yields))
    }

    fn stmt(&mut self, stmt: &Stmt, args: &[Val]) -> Vec<Val> {
        let types: Vec<Type> = stmt.results.iter().map(|&result| self.values.ty(result)).collect();
        let (out, result) = (&self.out, self.module.tuple(&types));
        let is_ours = matches!(
            stmt.op,
            Op::Scale
                | Op::ScaleBoth
                | Op::Detach
                | Op::Graft
                | Op::CopyPlain
                | Op::Runtime(_)
                | Op::Allocate(Storage::Arena)
        );
        let value = match stmt.op {
            op if is_ours && self.is_nested => {
                out.call_named(&format!("{}{op:?}.{result}", Routine::PLACEHOLDER), args, result)
            }
            Op::If => return self.branches(stmt, args[0]),
            Op::For | Op::While => return self.repetition(stmt, args),
            Op::Load => return vec![self.tagged(stmt, out.load(result, args[0]))],
            Op::Store => self.tagged(stmt, out.store(args[0], args[1])),
            Op::Accumulate => {
                let old = self.tagged(stmt, out.load(args[1].ty(), args[0]));
                let sum = out.binary(Opcode::LLVMFAdd, old, args[1]).with_fast_math(FastMath::DERIVATIVE);
                self.tagged(stmt, out.store(args[0], sum))
            }
            Op::AccumulateAtomically => self.tagged(stmt, out.add_atomically(args[0], args[1])),
            Op::Address(func) => self.functions[func],
            Op::Copy | Op::CopyPlain => out.copy(args[0], args[1], args[2]),
            Op::Fill | Op::FillPlain => out.fill(args[0], args[1], args[2]),
            Op::Exchange => out.exchange(args[0], args[1]),
            Op::Allocate(storage) => self.allocation(storage, args[0], args[1]),
            Op::Free(heap) => out.call_named(heap.releaser(), args, result),
            Op::Apply => {
                let params: Vec<Ty> = args[1..].iter().map(|arg| arg.ty()).collect();
                out.call_as(result.returning(&params, false), args[0], &args[1..])
            }
            Op::Library(name) => out.call_named(name, args, result),
            Op::Invoke(symbol) => out.call(self.lifted.symbols[symbol.index()], args),
            Op::Guard(callee) => {
                let (value, exception, after) = out.guarded_call(self.functions[callee], args);
                self.region(&stmt.regions[0]);
                self.out.resume(exception);
                self.out.enter(after);
                value
            }
            Op::Call(callee) => out.call(self.functions[callee], args),
            Op::Opaque(external) => {
                if let Some(call) = self.lifted.program.externals[external].served() {
                    return vec![out.call_named(call.name, args, result)];
                }
                let (source, scalars) = (self.lifted.origins[stmt.origin], &mut args.iter().copied());
                let operands: Vec<_> =
                    source.data_operands().into_iter().map(|(at, old)| (at, out.pack(old.ty(), scalars))).collect();
                let copy = out.copy_of(source);
                operands.into_iter().for_each(|(at, operand)| copy.set_operand(at, operand));
                copy
            }
            _ => return vec![self.pure(stmt, args, result)],
        };
        self.out.unpack(value)
    }

    fn tagged(&self, stmt: &Stmt, access: Val) -> Val {
        let (module, zero) = (self.module, self.module.index(0));
        let kind = self
            .tags
            .zip(stmt.place())
            .map(|(root, it)| module.metadata_node(&[module.metadata_text(&it.to_string()), root, zero]));
        access.set_metadata("tbaa", kind.map(|kind| module.metadata_node(&[kind, kind, zero])));
        access
    }

    fn allocation(&self, storage: Storage, bytes: Val, alignment: Val) -> Val {
        let (out, pointer) = (&self.out, self.module.ty(Type::Ptr));
        let memory = match storage {
            Storage::Heap(heap) if alignment.as_int().is_some_and(|it| it <= 16) => {
                out.call_named(heap.allocator(), &[bytes], pointer)
            }
            Storage::Heap(_) => out.call_named("aligned_alloc", &[alignment, bytes], pointer),
            _ => return out.stack(bytes, alignment.as_int().unwrap_or(16) as u32, self.depth > 0),
        };
        memory.add_attribute(RESULT, "noalias", 0);
        memory
    }

    fn pure(&self, stmt: &Stmt, args: &[Val], ty: Ty) -> Val {
        use Opcode::*;
        let (out, module) = (&self.out, self.module);
        let bits = |value: Val| out.reinterpret(value, module.ty(Type::Int(value.ty().leaves()[0].bits())));
        let is_product = matches!(stmt.op, Op::Scale | Op::ScaleBoth | Op::Float(FloatOp::Mul));
        let splat =
            |&arg: &Val| if is_product && arg.ty() != ty { out.pack(ty, &mut std::iter::repeat(arg)) } else { arg };
        let args = &args.iter().map(splat).collect::<Vec<Val>>()[..];
        let integer = module.ty(Type::Int(self.values.ty(stmt.results[0]).bits()));
        let value = match stmt.op {
            Op::Alias | Op::Detach | Op::Graft => return args[0],
            Op::Int(op) => out.binary(int_opcode(op), args[0], args[1]),
            Op::NoWrap(op) => out.binary(int_opcode(op), args[0], args[1]).without_signed_wrap(),
            Op::IntTest(test) => out.compare(test, args[0], args[1]),
            Op::FloatTest(test) | Op::SlopeTest(test) => out.compare_floats(test, args[0], args[1]),
            Op::Float(FloatOp::Neg) => out.negate(args[0]),
            Op::Float(FloatOp::Add) => out.binary(LLVMFAdd, args[0], args[1]),
            Op::Float(FloatOp::Sub) => out.binary(LLVMFSub, args[0], args[1]),
            Op::Float(FloatOp::Mul) => out.binary(LLVMFMul, args[0], args[1]),
            Op::Float(FloatOp::Div) => out.binary(LLVMFDiv, args[0], args[1]),
            Op::Float(FloatOp::MulAdd) => out.call_intrinsic("llvm.fmuladd", args).expect("LLVM has it"),
            Op::Math(math) => out.call_intrinsic(&math.intrinsic(), args).unwrap_or_else(|| {
                let Some(Type::Float(precision)) = ty.scalar() else {
                    unreachable!("the table's functions give floats")
                };
                let call = out.call_named(&math.symbol(precision), args, ty);
                ["memory", "nounwind", "willreturn"].into_iter().for_each(|name| call.add_attribute(FUNCTION, name, 0));
                call
            }),
            Op::Scale | Op::ScaleBoth => {
                let guarded = &args[usize::from(stmt.op == Op::Scale)..];
                let tests = guarded.iter().map(|&factor| out.compare_floats(FloatTest::UNEQUAL, factor, ty.zero()));
                let is_nonzero = tests.reduce(|left, right| out.binary(LLVMAnd, left, right)).expect("a factor");
                out.select(is_nonzero, out.binary(LLVMFMul, args[0], args[1]).with_fast_math(stmt.fast), ty.zero())
            }
            Op::Cast(Cast::Bits) => return out.reinterpret(args[0], ty),
            Op::Cast(Cast::Narrow) => out.cast(LLVMTrunc, args[0], ty).without_signed_wrap(),
            Op::Cast(cast @ (Cast::Truncate | Cast::SignExtend | Cast::ZeroExtend | Cast::Round)) => {
                out.resize(args[0], ty, cast == Cast::SignExtend)
            }
            Op::Cast(Cast::FromSigned) => out.cast(LLVMSIToFP, args[0], ty),
            Op::Cast(Cast::FromUnsigned) => out.cast(LLVMUIToFP, args[0], ty),
            Op::Cast(Cast::ToSigned) => out.cast(LLVMFPToSI, args[0], ty),
            Op::Cast(Cast::ToUnsigned) => out.cast(LLVMFPToUI, args[0], ty),
            Op::Pack => {
                let append = |high: Val, &part: &Val| {
                    let shifted = out.binary(LLVMShl, high, integer.int(part.ty().leaves()[0].bits().into()));
                    out.binary(LLVMOr, shifted, out.resize(bits(part), integer, false))
                };
                return out.reinterpret(args.iter().rev().fold(integer.zero(), append), ty);
            }
            Op::Unpack(from) => {
                let whole = bits(args[0]);
                let shifted = out.binary(LLVMLShr, whole, whole.ty().int(from.into()));
                return out.reinterpret(out.resize(shifted, integer, false), ty);
            }
            Op::Join => return out.pack(ty, &mut args.iter().copied()),
            Op::Lane(lane) => return out.member(args[0], lane as usize),
            Op::Select => out.select(args[0], args[1], args[2]),
            Op::Offset => out.offset(args[0], args[1]),
            op => unreachable!("{op:?} is gone before lowering"),
        };
        value.with_fast_math(stmt.fast)
    }

    fn phis(&self, values: &[Value]) -> Vec<Val> {
        values.iter().map(|&value| self.out.phi(self.ty(value))).collect()
    }

    fn branches(&mut self, stmt: &Stmt, condition: Val) -> Vec<Val> {
        let [if_true, if_false, after] = [(); 3].map(|()| self.out.new_block());
        self.out.branch(condition, if_true, if_false);
        self.out.enter(after);
        let phis = self.phis(&stmt.results);
        for (region, block) in stmt.regions.iter().zip([if_true, if_false]) {
            self.out.enter(block);
            if let Some(yields) = self.region(region) {
                phis.iter().zip(yields).for_each(|(phi, value)| phi.add_incoming(self.out.block(), value));
                self.out.jump(after);
            }
        }
        self.out.enter(after);
        phis
    }

    fn repetition(&mut self, stmt: &Stmt, args: &[Val]) -> Vec<Val> {
        let (body, before, header) = (&stmt.regions[0], self.out.block(), self.out.new_block());
        self.out.jump(header);
        self.out.enter(header);
        let phis = self.phis(&body.params);
        self.known.extend(body.params.iter().copied().zip(phis.iter().copied()));
        self.depth += 1;
        let mut next = self.region(body).expect("a loop has a way back");
        self.depth -= 1;
        let (out, after) = (&self.out, self.out.new_block());
        let count = out.binary(Opcode::LLVMAdd, phis[0], self.module.index(1)).without_signed_wrap();
        let again = if stmt.op == Op::For { out.compare(IntTest::UNEQUAL, count, args[0]) } else { next[0] };
        next[0] = count;
        for (index, phi) in phis.iter().enumerate() {
            phi.add_incoming(before, if index == 0 { self.module.index(0) } else { args[index] });
            phi.add_incoming(out.block(), next[index]);
        }
        out.branch(again, header, after);
        // LLVM may unroll the loops inside, and then this one is innermost.
        header.mark_loop(out.block(), stmt.pace);
        out.enter(after);
        next
    }
}

fn int_opcode(op: IntOp) -> Opcode {
    match op {
        IntOp::Add => Opcode::LLVMAdd,
        IntOp::Sub => Opcode::LLVMSub,
        IntOp::Mul => Opcode::LLVMMul,
        IntOp::Div => Opcode::LLVMSDiv,
        IntOp::Rem => Opcode::LLVMSRem,
        IntOp::UnsignedDiv => Opcode::LLVMUDiv,
        IntOp::UnsignedRem => Opcode::LLVMURem,
        IntOp::ShiftLeft => Opcode::LLVMShl,
        IntOp::ShiftRight => Opcode::LLVMAShr,
        IntOp::UnsignedShiftRight => Opcode::LLVMLShr,
        IntOp::And => Opcode::LLVMAnd,
        IntOp::Or => Opcode::LLVMOr,
        IntOp::Xor => Opcode::LLVMXor,
    }
}

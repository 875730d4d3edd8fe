//! Moves a time loop into functions that can run any range of its steps, and starts those in its place.

use cranelift_entity::EntityRef;
use indexmap::IndexSet;

use super::Tape;
use super::layout::Record;
use super::record::Recorder;
use super::repeater::{Pass, Repeater};
use super::time_loops::TimeLoop;
use crate::ir::*;
use crate::runtime::frame::{self, Traits};

/// The functions of a time loop, and the outer values that they take from its frame after the carried ones.
pub struct Steps {
    taping: Func,
    announcing: Func,
    traits: Traits,
    captures: IndexSet<Value>,
}

/// Each value in a frame or in the journal has this much room.
pub const SLOT_BYTES: i64 = 16;

pub fn emit(b: &Builder, operation: Checkpoint, args: &[Value], results: &[Type]) -> Vec<Value> {
    b.emit(Op::Runtime(Routine::Checkpoint(operation)), args, results)
}

fn slot(frame: Expr, index: usize) -> Expr {
    frame.at(frame::VALUES + SLOT_BYTES * index as i64)
}

impl Tape<'_> {
    /// Makes the functions of the time loops that `is_wanted`, and what they call, numbered from `first`.
    pub fn make_steps(&mut self, program: &Program, first: usize, is_wanted: impl Fn(u32) -> bool) -> Vec<Function> {
        self.time_loops.retain(|it| is_wanted(it.position));
        self.find_light_loops(program);
        let (mut functions, mut steps) = (Vec::new(), Map::default());
        for time_loop in &self.time_loops {
            let mut captures = IndexSet::new();
            let (mut traits, mut passes) = (Traits::empty(), [None, Some(Pass::Both)]);
            if let Some(light) = &time_loop.light {
                (traits, passes) = (Traits::LIGHT, [Some(Pass::Retaping), Some(Pass::Announcing)]);
                traits.set(Traits::VERY_LIGHT, light.is_very);
                traits.set(Traits::GAPS, light.has_gaps);
            }
            let [taping, announcing] = passes.map(|pass| {
                let func = Func::new(first + functions.len());
                functions.extend(self.copy_step(program, time_loop, pass, func, &mut captures));
                func
            });
            steps.insert(time_loop.position, Steps { taping, announcing, traits, captures });
        }
        self.steps = steps;
        functions
    }

    /// The function `func`, which runs steps, and then its own copies of what they call.
    fn copy_step(
        &self,
        program: &Program,
        time_loop: &TimeLoop,
        pass: Option<Pass>,
        func: Func,
        captures: &mut IndexSet<Value>,
    ) -> Vec<Function> {
        let repeater = pass.map(|pass| Repeater::new(program, self, time_loop, pass, func.index() + 1));
        let mut copy = |original: Func, is_callee: bool| {
            let (b, model) = (&Builder::new(&program.values), &program.functions[original]);
            let is_taping = pass != Some(Pass::Announcing);
            let recorder = Recorder { repeater: repeater.as_ref(), is_taping, ..Recorder::new(self, b) };
            let body = match is_callee {
                true => recorder.function(original, &model.body, is_taping && self.reverses(original)),
                false => recorder.steps(self.survey.site(time_loop.position).stmt, captures),
            };
            let fork = model.fork.filter(|_| is_callee);
            Function { name: format!("{}.step", model.name), body, is_step: pass.is_some(), fork, ..*model }
        };
        let mut functions = vec![copy(self.survey.site(time_loop.position).func, false)];
        functions.extend(time_loop.callees.iter().filter(|_| pass.is_some()).map(|&callee| copy(callee, true)));
        functions
    }
}

impl Recorder<'_> {
    /// The body of a function that runs steps of the loop `stmt`. It adds the outer values that it needs to `captures`.
    fn steps(&self, stmt: &Stmt, captures: &mut IndexSet<Value>) -> Region {
        let (b, body, scope) = (self.b, &stmt.regions[0], &self.tape.loops[&stmt.position]);
        let (frame, end) = (b.expr(b.fresh(Type::Ptr)), b.fresh(Type::INDEX));
        let (counter, carried) = (b.expr(body.params[0]), self.primal(&body.params[1..]));
        let link = scope.link.expect("the records of a time loop are chained");
        let mut function = b.region(Nest::Branch, vec![frame.value, end], || {
            let slots = (0..carried.len()).map(|index| slot(frame, index));
            let fields: Vec<Expr> =
                [frame::GOES_ON, frame::RECORD].map(|it| frame.at(it)).into_iter().chain(slots).collect();
            let params = [&[b.fresh(Type::INDEX), b.fresh(Type::BOOL), link], &carried[..]].concat();
            let inits: Vec<Value> =
                fields.iter().zip(&params[1..]).map(|(it, &like)| it.load(b.ty(like)).value).collect();
            let first = frame.at(frame::COUNTER).load(Type::INDEX);
            let region = b.region(Nest::Loop, params.clone(), || {
                b.alias(counter.value, first.apply(Op::NoWrap(IntOp::Add), &params[..1]).value);
                let base = if self.is_taping { b.allocate(Storage::Arena, b.index(scope.bytes)) } else { link };
                let record = Record { scope, base, iteration: None };
                self.save(record, &[link]);
                let yields = self.region(body, record);
                b.push(b.stmt(Op::Store, &[frame.at(frame::COUNTER).value, (counter + 1).value], &[]).quiet());
                let goes_on = if stmt.op == Op::For { (counter + 1).less(stmt.args[0]) } else { b.expr(yields[0]) };
                let is_full = b.fresh(Type::BOOL);
                b.push(b.stmt(Op::Runtime(Routine::Checkpoint(Checkpoint::IsFull)), &[], &[is_full]).quiet());
                let again = goes_on & (counter + 1).less(end) & !b.expr(is_full);
                [&[again.value, goes_on.value, base], &yields[1..]].concat()
            });
            let results = b.close_loop(Op::While, b.undefined(Type::INDEX), &inits, region);
            fields.iter().zip(&results[1..]).for_each(|(field, &result)| field.store(b.expr(result)));
            Vec::new()
        });
        let (mut defined, mut prologue) = (function.definitions(), Vec::new());
        let mut fetch = |value| {
            self.fetch(value, &mut defined, &mut prologue, &mut |leaf, prologue| {
                let offset = frame::VALUES + SLOT_BYTES * (carried.len() + captures.insert_full(leaf).0) as i64;
                let address = b.fresh(Type::Ptr);
                prologue.push(b.stmt(Op::Offset, &[frame.value, b.index(offset)], &[address]));
                prologue.push(b.stmt(Op::Load, &[address], &[leaf]));
            })
        };
        function.body.iter().for_each(|inner| inner.each_use(&mut fetch));
        function.body.splice(..0, prologue);
        function
    }

    /// Defines an outer value. Addresses are computed again, so that later passes still see how they are related.
    fn fetch(
        &self,
        value: Value,
        defined: &mut Set<Value>,
        prologue: &mut Vec<Stmt>,
        load: &mut impl FnMut(Value, &mut Vec<Stmt>),
    ) {
        let (b, survey) = (self.b, &self.tape.survey);
        if b.is_constant(value) || !defined.insert(value) {
            return;
        }
        match survey.definitions.get(&value).and_then(|it| Some(survey.site(it.position?).stmt)) {
            Some(stmt) if b.is_address_arithmetic(stmt) => {
                stmt.args.iter().for_each(|&arg| self.fetch(arg, defined, prologue, load));
                prologue.push(stmt.clone());
            }
            _ => load(value, prologue),
        }
    }
}

impl Steps {
    /// Emits the first sweep of the loop `stmt`, which has lost its tangents. Returns its last record and its checkpoints.
    pub fn start(&self, b: &Builder, stmt: &Stmt) -> [Value; 2] {
        let (carried, zero) = (&stmt.args[1..], b.index(0));
        let bytes = frame::VALUES + SLOT_BYTES * (carried.len() + self.captures.len()) as i64;
        let frame = b.expr(b.allocate(Storage::Arena, b.index(bytes)));
        let address = |func| b.emit(Op::Address(func), &[], &[Type::Ptr])[0];
        b.clear(frame.value, b.index(frame::VALUES + SLOT_BYTES * carried.len() as i64));
        for (field, value) in [
            (frame::TAPING, address(self.taping)),
            (frame::ANNOUNCING, address(self.announcing)),
            (frame::RETAPING, address(if self.traits.contains(Traits::LIGHT) { self.taping } else { self.announcing })),
            (frame::TRIPS, if stmt.op == Op::For { stmt.args[0] } else { zero }),
            (frame::TRAITS, b.index(self.traits.bits())),
            (frame::STATE_END, slot(frame, carried.len()).value),
        ] {
            b.store(frame.at(field).value, value);
        }
        carried.iter().chain(&self.captures).enumerate().for_each(|(index, &it)| slot(frame, index).store(b.expr(it)));
        emit(b, Checkpoint::Open, &[frame.value], &[]);
        b.emit(Op::Call(self.taping), &[frame.value, b.index(i64::MAX)], &[]);
        let resume = || emit(b, Checkpoint::Resume, &[frame.value], &[Type::Ptr]);
        let checkpoints = b.either(frame.at(frame::GOES_ON).load(Type::BOOL).value, resume, || vec![b.zero(Type::Ptr)]);
        let fields = [frame.at(frame::COUNTER)].into_iter().chain((0..).map(|index| slot(frame, index)));
        stmt.results.iter().zip(fields).for_each(|(&result, field)| b.access(Op::Load, field.value, result, None));
        [frame.at(frame::RECORD).load(Type::Ptr).value, checkpoints[0]]
    }
}

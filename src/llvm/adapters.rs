//! Wraps the routines of a user's rule in functions of plain scalars, as `ir::Rule` describes them.

use super::rules::*;
use super::usage::Usage;
use super::{Emitter, Ty, Val, demangle};
use crate::autodiff::{Half, Mode};
use crate::ir::Type;

pub struct Adapters {
    pub first: Val,
    pub second: Option<Val>,
    pub tape: Vec<Type>,
    pub extents: Vec<Option<i64>>,
    pub is_allocator: bool,
}

/// The rule that `function` has for `mode`, if any. `model` says how to compile the adapters.
pub fn adapt(function: Val, mode: Mode, model: Val) -> Result<Option<Adapters>, String> {
    let second = routine(function, if mode == Mode::Split(Half::Forward) { SPLIT_DERIVATIVE } else { GRADIENT });
    let first = routine(function, if mode == Mode::Forward { DERIVATIVE } else { AUGMENT });
    let is_allocator = function.label(ALLOCATOR).or(function.label(RELEASED)).is_some();
    let has_rule = first.is_some() && (second.is_some() || mode != Mode::Reverse);
    if !has_rule && !is_allocator {
        return Ok(None);
    }
    let types = function.params().into_iter().map(|param| param.ty()).chain([function.value_type().result()]);
    if types.filter(|ty| !ty.is_void()).any(|ty| ty.scalar().is_none()) {
        return Err(format!(
            "`{}` has a custom rule, so it must take and return scalars and pointers",
            demangle(&function.name())
        ));
    }
    let params = function.params().iter().flat_map(|param| param.ty().leaves()).collect();
    let adapter = Adapter { function, model, mode, params, result: function.value_type().result().scalar() };
    match first.filter(|_| has_rule) {
        Some(first) => adapter.derivative(first, second).map(Some),
        None => Ok(Some(adapter.allocator())),
    }
}

struct Adapter {
    function: Val,
    model: Val,
    mode: Mode,
    params: Vec<Type>,
    result: Option<Type>,
}

/// The parameters of an adapter.
struct Given {
    primals: Vec<Val>,
    /// One for each primal, except that floats have none in a first sweep or a reverse one.
    companions: Vec<Option<Val>>,
    /// What the first half returned, and then the seed.
    rest: Vec<Val>,
}

impl Given {
    /// Each primal followed by its companion, as the user's routines take them.
    fn paired(&self) -> Vec<Val> {
        self.primals
            .iter()
            .zip(&self.companions)
            .flat_map(|(&primal, &other)| [Some(primal), other])
            .flatten()
            .collect()
    }
}

impl Adapter {
    fn floats(&self) -> Vec<Type> {
        self.params.iter().copied().filter(|ty| ty.is_float()).collect()
    }

    /// The result and its companion.
    fn first_results(&self) -> Vec<Type> {
        let has_companion = |&ty: &Type| ty == Type::Ptr || ty.is_float() && self.mode == Mode::Forward;
        self.result.into_iter().chain(self.result.filter(has_companion)).collect()
    }

    fn define(
        &self,
        rest: Option<&[Type]>,
        results: &[Type],
        body: impl FnOnce(&Emitter, Given) -> Result<Vec<Val>, String>,
    ) -> Result<Val, String> {
        let (module, is_forward) = (self.function.module(), self.mode == Mode::Forward);
        let takes_tangents_last = rest.is_some() && self.mode == Mode::Split(Half::Forward);
        let has_early_companion = |ty: &&Type| is_forward || !ty.is_float();
        let late = self.floats().into_iter().filter(|_| takes_tangents_last);
        let types = self.params.iter().chain(self.params.iter().filter(has_early_companion)).chain(rest.unwrap_or(&[]));
        let types: Vec<Ty> = types.copied().chain(late).map(|ty| module.ty(ty)).collect();
        let adapter = module
            .add_function(&format!("{}.rule", self.function.name()), module.tuple(results).returning(&types, false));
        adapter.make_internal();

        let mut values = adapter.params();
        let mut tangents =
            values.split_off(values.len() - if takes_tangents_last { self.floats().len() } else { 0 }).into_iter();
        let mut values = values.into_iter();
        let primals = values.by_ref().take(self.params.len()).collect();
        let companions = self
            .params
            .iter()
            .map(|ty| if has_early_companion(&ty) { values.next() } else { tangents.next() })
            .collect();
        let out = Emitter::start(adapter, self.model);
        let results = body(&out, Given { primals, companions, rest: values.collect() });
        results.map(|results| out.finish(&results)).map(|()| adapter).inspect_err(|_| adapter.erase())
    }

    /// Calls one of the user's routines, which may take the tape after `args`, and splits up what it returns.
    fn call(&self, out: &Emitter, routine: Val, mut args: Vec<Val>, tape: Option<&[Val]>) -> Result<Val, String> {
        let skipped = routine.first_argument();
        let params: Vec<Ty> = routine.params()[skipped..].iter().map(|param| param.ty()).collect();
        let wanted = args.iter().map(|arg| arg.ty().to_string()).collect::<Vec<_>>().join(", ");
        if let Some(tape) = tape.filter(|_| params.len() > args.len()) {
            let is_in_memory = routine.has_attribute((skipped + params.len()) as u32, "byval");
            args.extend(pass_tape(out, tape, &params[args.len()..], is_in_memory));
        }
        if !args.iter().map(|arg| arg.ty()).eq(params.iter().copied()) {
            let tape = match tape {
                Some([_, ..]) => ", and optionally the tape",
                Some([]) => ". The augmented routine returns no tape",
                None => "",
            };
            return Err(self.blame(routine, format!("has the wrong parameters. It must take ({wanted}){tape}")));
        }
        Ok(out.call_faithfully(routine, &args))
    }

    fn derivative(&self, first: Val, second: Option<Val>) -> Result<Adapters, String> {
        let returned = first.attribute_type(1, "sret").unwrap_or(first.value_type().result());
        let (own, members) = (self.function.value_type().result(), returned.members().collect::<Vec<_>>());
        let value_count = own.leaf_count();
        // How many of the scalars that it returns are the tape, and whether the value follows them.
        let (tape_count, has_value) = match members[..] {
            _ if self.mode == Mode::Forward => (0, returned.leaf_count() > value_count),
            _ if returned == own => (0, true),
            [left, right] if left == right && value_count > 0 => (0, true),
            [tape, _] | [tape, _, _] if value_count > 0 => (tape.leaf_count(), true),
            _ => (returned.leaf_count(), false),
        };
        let (tape, results) = (returned.leaves()[..tape_count].to_vec(), self.first_results());
        let first_adapter = self.define(None, &[&results[..], &tape].concat(), |out, given| {
            let mut scalars = out.unpack(self.call(out, first, given.paired(), None)?);
            let mut values = scalars.split_off(tape_count);
            if !has_value && value_count > 0 {
                values.insert(0, out.call_faithfully(self.function, &given.primals));
            }
            values.extend(values.first().copied());
            values.truncate(results.len());
            self.fit(first, [values, scalars].concat(), &[&results[..], &tape].concat())
        })?;

        let is_forward = self.mode == Mode::Split(Half::Forward);
        let seed = self.result.filter(|ty| ty.is_float());
        let outputs = if is_forward { Vec::from_iter(seed) } else { self.floats() };
        let inputs: Vec<Type> = results.iter().chain(&tape).copied().chain(seed.filter(|_| !is_forward)).collect();
        let second_adapter = match (self.mode, second) {
            (Mode::Forward, _) => None,
            // It is never called, but says that there is a second half to record for.
            (Mode::Split(Half::Record), _) => Some(first_adapter),
            (_, None) => {
                return Err(format!(
                    "the rule of `{}` has no second half for this hook",
                    demangle(&self.function.name())
                ));
            }
            (_, Some(second)) => Some(self.define(Some(&inputs), &outputs, |out, given| {
                let (tape, seed) = given.rest[results.len()..].split_at(tape.len());
                let mut scalars = out.unpack(self.call(out, second, [&given.paired(), seed].concat(), Some(tape))?);
                scalars.drain(..if is_forward { scalars.len().saturating_sub(outputs.len()) } else { 0 });
                self.fit(second, scalars, &outputs)
            })?),
        };
        Ok(Adapters {
            first: first_adapter,
            second: second_adapter,
            tape,
            extents: self.extents(),
            is_allocator: false,
        })
    }

    fn fit(&self, routine: Val, scalars: Vec<Val>, types: &[Type]) -> Result<Vec<Val>, String> {
        let fits = scalars.iter().flat_map(|scalar| scalar.ty().leaves()).eq(types.iter().copied());
        let wanted = self.function.module().tuple(types);
        fits.then_some(scalars).ok_or_else(|| self.blame(routine, format!("must return {wanted}")))
    }

    fn blame(&self, routine: Val, problem: String) -> String {
        format!("`{}`, a rule for `{}`, {problem}", demangle(&routine.name()), demangle(&self.function.name()))
    }

    /// The halves of split mode must agree, so each asks every routine that another may run.
    fn extents(&self) -> Vec<Option<i64>> {
        let names: &[&str] = match self.mode {
            Mode::Forward => &[DERIVATIVE],
            Mode::Reverse => &[AUGMENT, GRADIENT],
            Mode::Split(_) => &[AUGMENT, GRADIENT, SPLIT_DERIVATIVE],
        };
        let mut extents = vec![Some(0); self.params.len()];
        for (name, routine) in names.iter().filter_map(|&name| Some((name, routine(self.function, name)?))) {
            let has_tangents = [DERIVATIVE, SPLIT_DERIVATIVE].contains(&name);
            let mut usages = Usage::of(routine).into_iter().skip(routine.first_argument());
            for (extent, ty) in extents.iter_mut().zip(&self.params) {
                let used = usages.nth((has_tangents || !ty.is_float()).into()).and_then(|usage| usage.extent);
                *extent = extent.zip(used).map(|(left, right)| left.max(right));
            }
        }
        extents
    }

    /// Makes or releases the shadow of a block, which is a second, zeroed one. Under a tape it is released when the
    /// reverse sweep passes its allocation.
    fn allocator(&self) -> Adapters {
        let number = |name| self.function.label(name).and_then(|text| text.parse::<usize>().ok());
        let results = self.first_results();
        let first = self.define(None, &results, |out, Given { mut primals, companions, .. }| {
            if let Some(size) = number(ALLOCATOR) {
                let shadow = out.call_faithfully(self.function, &primals);
                out.fill(shadow, out.module.ty(Type::BYTE).zero(), primals[size]);
                return Ok(vec![shadow; 2]);
            }
            if let Some(block) = number(RELEASED).filter(|_| self.mode == Mode::Forward) {
                primals[block] = companions[block].expect("a pointer has a shadow");
                out.call_faithfully(self.function, &primals);
            }
            Ok(results.iter().map(|&ty| out.module.ty(ty).zero()).collect())
        });
        let is_forward = self.mode == Mode::Split(Half::Forward);
        let outputs = if is_forward { Vec::new() } else { self.floats() };
        let second = (self.mode != Mode::Forward).then(|| {
            self.define(Some(&results), &outputs, |out, given| {
                let releaser = routine(self.function, RELEASER);
                if let Some(releaser) = releaser.filter(|_| !is_forward) {
                    let text = self.function.label(RELEASE_ARGUMENTS).unwrap_or_default();
                    let pick =
                        |index: &str| index.trim().parse::<usize>().map_or(given.rest[1], |it| given.primals[it]);
                    out.call_faithfully(releaser, &text.split(',').map(pick).collect::<Vec<_>>());
                }
                Ok(outputs.iter().map(|&ty| out.module.ty(ty).zero()).collect())
            })
        });
        let defined = |adapter: Result<Val, String>| adapter.expect("these bodies cannot fail");
        Adapters {
            first: defined(first),
            second: second.map(defined),
            tape: Vec::new(),
            extents: vec![None; self.params.len()],
            is_allocator: true,
        }
    }
}

/// The scalars of a tape as parameters of the types `wanted`, or nothing if they cannot be that.
fn pass_tape(out: &Emitter, tape: &[Val], wanted: &[Ty], is_in_memory: bool) -> Vec<Val> {
    let (module, wanted) = (out.module, out.module.structure(wanted));
    let held = module.structure(&tape.iter().map(|scalar| scalar.ty()).collect::<Vec<_>>());
    let whole = out.pack(held, &mut tape.iter().copied());
    match tape {
        [] if wanted.leaves() == [Type::Ptr] && !is_in_memory => vec![wanted.member(0).zero()],
        [] => Vec::new(),
        _ if is_in_memory => {
            let memory = out.temporary(held);
            out.store(memory, whole);
            vec![memory]
        }
        // The C ABI rounds a small struct up to whole registers.
        _ if module.size_of(wanted) >= module.size_of(held) + 8 => Vec::new(),
        _ => {
            let mut scalars = out.unpack(out.through_memory(whole, wanted)).into_iter();
            wanted.members().map(|ty| out.pack(ty, &mut scalars)).collect()
        }
    }
}

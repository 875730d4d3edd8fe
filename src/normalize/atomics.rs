//! Turns the sections that only add to one variable into atomic additions, which commute and so need no tickets.

use crate::analysis::teams;
use crate::ir::*;

const ENTER: Op = Op::Runtime(Routine::Team(Team::Enter));
const LEAVE: Op = Op::Runtime(Routine::Team(Team::Leave));

/// The places must be labelled.
pub fn free_additions(program: &mut Program) {
    let concurrent = teams::concurrent(program);
    if concurrent.is_empty() {
        return;
    }
    let mut uses = Map::<Value, usize>::default();
    for function in program.functions.values() {
        let mut count = |value| *uses.entry(value).or_default() += 1;
        function.body.body.iter().for_each(|stmt| stmt.each_use(&mut count));
        function.body.yields.iter().copied().for_each(count);
    }
    let mut finder = Finder { values: &program.values, uses, ordered: Set::default(), depth: 0, is_complete: true };
    program.functions.values().for_each(|function| finder.find_ordered(&function.body));
    for func in program.functions.keys().filter(|func| finder.is_complete && concurrent.contains(func)) {
        let body = &mut program.functions[func].body;
        finder.replace(body);
        body.walk_returning(&mut |stmt| stmt.regions.iter_mut().for_each(|inner| finder.replace(inner)));
    }
}

/// A section that stores the sum or difference of what it loads and a term, and lets nothing else see those two.
struct Addition {
    /// How many statements it has.
    length: usize,
    store: Stmt,
    term: Value,
    is_subtracted: bool,
}

struct Finder<'a> {
    values: &'a Values,
    uses: Map<Value, usize>,
    /// The places that other sections touch. What those see or leave depends on their turn among the additions.
    ordered: Set<Place>,
    /// How many sections are open.
    depth: i64,
    /// Whether those are all the places: a call in a section does not say what it reads.
    is_complete: bool,
}

impl Finder<'_> {
    /// The addition that `stmts` start with.
    fn addition(&self, stmts: &[Stmt]) -> Option<Addition> {
        stmts.first().filter(|first| first.op == ENTER)?;
        let mut effects = stmts.iter().enumerate().skip(1).filter(|(_, stmt)| !stmt.op.is_pure());
        let mut next = |op| effects.next().filter(|(_, stmt)| stmt.op == op);
        let ((_, load), (_, store), (end, _)) = (next(Op::Load)?, next(Op::Store)?, next(LEAVE)?);
        let (old, new) = (load.results[0], store.args[1]);
        let is_hidden = [old, new].iter().all(|value| self.uses.get(value) == Some(&1));
        (is_hidden && load.args[0] == store.args[0] && [32, 64].contains(&self.values.ty(old).bits())).then_some(())?;
        let (op, operands) = self.values.definition(new)?;
        let is_added = op == Op::Float(FloatOp::Add) || op.integer() == Some(IntOp::Add);
        let is_subtracted = op == Op::Float(FloatOp::Sub) || op.integer() == Some(IntOp::Sub);
        let term = match operands[..] {
            [left, term] if left == old && (is_added || is_subtracted) => term,
            [term, right] if right == old && is_added => term,
            _ => return None,
        };
        Some(Addition { length: end + 1, store: store.clone(), term, is_subtracted })
    }

    fn find_ordered(&mut self, region: &Region) {
        let mut rest = &region.body[..];
        while let Some(stmt) = rest.first() {
            let addition = self.addition(rest).filter(|_| self.depth == 0);
            rest = &rest[addition.as_ref().map_or(1, |it| it.length)..];
            match stmt.op {
                ENTER => self.depth += i64::from(addition.is_none()),
                LEAVE => self.depth -= 1,
                _ if self.depth == 0 => {}
                Op::Load | Op::Store => self.ordered.extend(stmt.place()),
                op => self.is_complete &= !op.writes(),
            }
            stmt.regions.iter().filter(|inner| !inner.halts()).for_each(|inner| self.find_ordered(inner));
        }
    }

    fn replace(&self, region: &mut Region) {
        let is_free = |it: &Addition| it.store.place().is_some_and(|place| !self.ordered.contains(&place));
        for start in (0..region.body.len()).rev() {
            let Some(addition) = self.addition(&region.body[start..]).filter(is_free) else { continue };
            let (b, section) = (&Builder::new(self.values), start..start + addition.length);
            let replacement = b.branch(|| {
                // Pruning removes the load and the sum.
                let kept = region.body[section.clone()].iter().filter(|it| !it.op.writes());
                kept.for_each(|stmt| b.push(stmt.clone()));
                b.imitate(&addition.store);
                let term = if addition.is_subtracted { -b.expr(addition.term) } else { b.expr(addition.term) };
                let args = vec![addition.store.args[0], term.value];
                b.push(Stmt { op: Op::AccumulateAtomically, args, ..addition.store });
                Vec::new()
            });
            region.body.splice(section, replacement.body);
        }
    }
}

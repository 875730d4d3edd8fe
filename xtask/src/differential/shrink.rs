//! Makes a failing program small, by edits that keep it valid.

use std::time::Instant;

use super::model::*;

/// Keeps each edit after which the batch still `fails`, until none is left or the deadline passes.
pub fn shrink(mut batch: Batch, deadline: Instant, mut fails: impl FnMut(&Batch) -> bool) -> Batch {
    let mut text = batch.text();
    loop {
        let text_before = text.clone();
        for pass in PASSES {
            let mut choice = 0;
            while let Some(candidate) = edited(&batch, pass, choice).filter(|_| Instant::now() < deadline) {
                // An edit to a procedure that is no longer called leaves the text as it is.
                let candidate_text = candidate.text();
                if candidate_text != text && fails(&candidate) {
                    (batch, text) = (candidate, candidate_text);
                } else {
                    choice += 1;
                }
            }
        }
        if text == text_before {
            return batch;
        }
    }
}

/// Offers each edit that it knows for a node, and makes the one that is accepted.
type Pass = fn(Node, &mut dyn FnMut() -> bool);

/// The largest gains come first.
const PASSES: [Pass; 5] = [reduce_sizes, delete_statements, unwrap_statements, simplify_values, simplify_subscripts];

/// `batch` after edit number `choice` of `pass`, if there are that many.
fn edited(batch: &Batch, pass: Pass, choice: usize) -> Option<Batch> {
    let mut batch = batch.clone();
    let mut offered = 0;
    let mut offer = || {
        offered += 1;
        offered == choice + 1
    };
    for program in &mut batch.programs {
        pass(Node::Program(program), &mut offer);
        for procedure in program.procedures.iter_mut().rev() {
            Walk(&mut |node| pass(node, &mut offer)).block(&mut procedure.body);
        }
    }
    (offered > choice).then_some(batch)
}

fn delete_statements(node: Node, offer: &mut dyn FnMut() -> bool) {
    if let Node::Block(block) = node {
        if block.len() > 2 && offer() {
            block.truncate(block.len() / 2);
        }
        block.retain(|_| !offer());
    }
}

fn unwrap_statements(node: Node, offer: &mut dyn FnMut() -> bool) {
    let Node::Block(block) = node else { return };
    for position in 0..block.len() {
        if let Some(replacement) = unwrapped(&block[position]).into_iter().find(|_| offer()) {
            block.splice(position..=position, replacement);
            return;
        }
    }
}

fn unwrapped(statement: &Statement) -> Vec<Block> {
    match statement.clone() {
        Statement::If(_, yes, no) => vec![yes, no],
        Statement::Skip(_, block) => vec![block],
        Statement::Loop(mut repeat) => {
            let counter = repeat.counter;
            if !contains(&mut repeat.body, |node| matches!(node, Node::Counter(used) if used == counter)) {
                vec![repeat.body]
            } else if !matches!(repeat.form, LoopForm::Counted) {
                vec![vec![Statement::Loop(Loop { form: LoopForm::Counted, ..repeat })]]
            } else {
                Vec::new()
            }
        }
        Statement::Scratch { mut arrays, mut body } => {
            let count = arrays.len();
            arrays.retain(|(array, _)| {
                contains(&mut body, |node| matches!(node, Node::Variable(used) if used == *array))
            });
            match arrays.len() {
                0 => vec![body],
                left if left < count => vec![vec![Statement::Scratch { arrays, body }]],
                _ => Vec::new(),
            }
        }
        _ => Vec::new(),
    }
}

fn simplify_values(node: Node, offer: &mut dyn FnMut() -> bool) {
    let Node::Real(value) = node else { return };
    let mut simpler = match &*value {
        Real::Literal(_) => return,
        Real::Apply(_, operand) => vec![(**operand).clone()],
        Real::Binary(_, operands) | Real::Select(_, operands) => operands.to_vec(),
        _ => Vec::new(),
    };
    // An operand may leave its function's domain. The checker then sets the program aside, which undoes the edit.
    simpler.retain(|operand| !matches!(operand, Real::Literal(_)));
    simpler.push(Real::Literal(0.625));
    if let Some(simpler) = simpler.into_iter().find(|_| offer()) {
        *value = simpler;
    }
}

fn simplify_subscripts(node: Node, offer: &mut dyn FnMut() -> bool) {
    if let Node::Subscript(subscript) = node
        && !matches!(subscript, Int::Literal(_))
        && offer()
    {
        *subscript = Int::Literal(0);
    }
}

fn reduce_sizes(node: Node, offer: &mut dyn FnMut() -> bool) {
    let Node::Program(program) = node else { return };
    program.second_order = program.second_order && !offer();
    for (size, least) in [(&mut program.n, MIN_SIZE), (&mut program.m, MIN_SIZE), (&mut program.k, 0)] {
        if *size > least && offer() {
            *size = least.max(*size / 2);
        }
    }
}

fn contains(block: &mut Block, is_wanted: impl Fn(Node) -> bool) -> bool {
    let mut found = false;
    Walk(&mut |node| found |= is_wanted(node)).block(block);
    found
}

enum Node<'a> {
    Program(&'a mut Program),
    Block(&'a mut Block),
    Real(&'a mut Real),
    Subscript(&'a mut Int),
    /// A use of the counter, or a jump to its loop.
    Counter(Counter),
    Variable(Variable),
}

/// Visits each node before its parts.
struct Walk<'a>(&'a mut dyn FnMut(Node));

impl Walk<'_> {
    fn block(&mut self, block: &mut Block) {
        self.0(Node::Block(block));
        block.iter_mut().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &mut Statement) {
        match statement {
            Statement::Assign(target, value) => {
                self.place(target.variable, &mut target.subscripts);
                self.real(value);
            }
            Statement::Loop(repeat) => {
                self.int(&repeat.first);
                self.int(&repeat.last);
                if let LoopForm::While(condition) = &mut repeat.form {
                    self.condition(condition);
                }
                self.block(&mut repeat.body);
            }
            Statement::If(condition, yes, no) => {
                self.condition(condition);
                self.block(yes);
                self.block(no);
            }
            Statement::Skip(condition, block) => {
                self.condition(condition);
                self.block(block);
            }
            Statement::Exit(counter) | Statement::Cycle(counter) => self.0(Node::Counter(*counter)),
            Statement::Return => {}
            Statement::Call { arguments, .. } => arguments.iter_mut().for_each(|argument| match argument {
                Argument::Value(value) => self.real(value),
                Argument::Whole(variable) => self.0(Node::Variable(*variable)),
                Argument::Slice(slice) => self.slice(slice),
            }),
            Statement::Scratch { arrays, body } => {
                arrays.iter_mut().for_each(|(_, fill)| self.real(fill));
                self.block(body);
            }
            Statement::Swap(first, second) | Statement::CopyRecord { target: first, source: second } => {
                self.0(Node::Variable(*first));
                self.0(Node::Variable(*second));
            }
            Statement::CopySlice { target, source } => [target, source].into_iter().for_each(|slice| self.slice(slice)),
            Statement::ClearSlice(target) => self.slice(target),
            Statement::AssignSlice { target, value, mask } => {
                mask.iter_mut().chain([target]).for_each(|slice| self.slice(slice));
                self.real(value);
            }
        }
    }

    fn real(&mut self, value: &mut Real) {
        self.0(Node::Real(value));
        match value {
            Real::Literal(_) => {}
            Real::Load(place) => self.place(place.variable, &mut place.subscripts),
            Real::FromInt(int) => self.int(int),
            Real::Apply(_, operand) => self.real(operand),
            Real::Binary(_, operands) => operands.iter_mut().for_each(|operand| self.real(operand)),
            Real::Select(condition, values) => {
                self.condition(condition);
                values.iter_mut().for_each(|value| self.real(value));
            }
            Real::Elements(slice) => self.slice(slice),
            Real::Reduce(_, slices) => slices.iter_mut().for_each(|slice| self.slice(slice)),
        }
    }

    /// The reals stay as they are: simpler ones could tie, and leave the branch to rounding.
    fn condition(&mut self, condition: &mut Condition) {
        match condition {
            Condition::Less(left, right) => {
                let mut uses = |node: Node| {
                    if !matches!(node, Node::Real(_)) {
                        self.0(node);
                    }
                };
                [left, right].into_iter().for_each(|value| Walk(&mut uses).real(value));
            }
            Condition::IntLess(left, right) | Condition::Differ(left, right) => {
                [left, right].into_iter().for_each(|int| self.int(int))
            }
            Condition::Even(int) => self.int(int),
            Condition::Both(parts) | Condition::Either(parts) => parts.iter_mut().for_each(|part| self.condition(part)),
        }
    }

    fn slice(&mut self, slice: &mut Slice) {
        self.place(slice.array, slice.column.as_mut_slice());
    }

    fn place(&mut self, variable: Variable, subscripts: &mut [Int]) {
        self.0(Node::Variable(variable));
        for subscript in subscripts {
            self.0(Node::Subscript(subscript));
            self.int(subscript);
        }
    }

    fn int(&mut self, int: &Int) {
        match int {
            Int::Counter(counter) => self.0(Node::Counter(*counter)),
            Int::Table(position) => self.int(position),
            Int::Binary(_, operands) => operands.iter().for_each(|operand| self.int(operand)),
            Int::Literal(_) | Int::Size(_) | Int::K | Int::Slot(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_program_shrinks_to_the_statement_that_matters() {
        let has_tanh = |batch: &Batch| batch.text().contains("tanh");
        for batch in (0..40).flat_map(|seed| Batch::generate(seed..seed + 1)).filter(has_tanh) {
            let text = shrink(batch, Instant::now() + Duration::from_secs(60), has_tanh).text();
            assert_eq!(text.matches("tanh").count(), 1, "{text}");
            assert!(text.lines().count() < 90, "{text}");
        }
    }
}

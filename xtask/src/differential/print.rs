//! Prints a program as Fortran or C. This file has what the languages share.

mod c;
mod expression;
mod fortran;
mod hooks;

use std::collections::BTreeSet;
use std::mem;

use super::model::*;
use crate::Language;

pub fn source(batch: &Batch) -> String {
    if batch.language == Language::Fortran { fortran::source(batch) } else { c::source(batch) }
}

/// Prints one program. It notes what the text uses, so that a shrunken program declares nothing else.
struct Printer<'a> {
    program: &'a Program,
    fortran: bool,
    lines: Vec<String>,
    /// The procedure being printed.
    current: usize,
    loops: Vec<OpenLoop>,
    last_label: u32,
    used: Used,
    called: BTreeSet<usize>,
}

#[derive(Default)]
struct Used {
    variables: BTreeSet<Variable>,
    counters: BTreeSet<Counter>,
    labels: BTreeSet<u32>,
}

#[derive(Clone, Copy)]
struct OpenLoop {
    counter: Counter,
    is_structured: bool,
    next_label: u32,
    exit_label: u32,
}

impl<'a> Printer<'a> {
    fn new(program: &'a Program, language: Language) -> Self {
        Self {
            program,
            fortran: language == Language::Fortran,
            lines: Vec::new(),
            current: program.kernel(),
            loops: Vec::new(),
            last_label: 0,
            used: Used::default(),
            called: BTreeSet::from([program.kernel()]),
        }
    }

    /// The kernel and all that it calls, callees first.
    fn procedures(&mut self, print: fn(&mut Self, &Procedure)) -> String {
        let mut texts = Vec::new();
        for (index, procedure) in self.program.procedures.iter().enumerate().rev() {
            if self.called.contains(&index) {
                (self.current, self.used) = (index, Used::default());
                print(self, procedure);
                texts.insert(0, mem::take(&mut self.lines).join("\n") + "\n\n");
            }
        }
        texts.concat()
    }

    fn procedure_name(&self, index: usize) -> String {
        let id = self.program.seed;
        if index == self.program.kernel() { format!("kernel{id}") } else { format!("callee{id}_{index}") }
    }

    /// The scalars and records that the procedure must declare, known once its body is printed.
    fn locals(&self, procedure: &Procedure) -> BTreeSet<Variable> {
        let is_local = |variable: &Variable| {
            variable.storage == Storage::Stack && matches!(variable.shape, Shape::Scalar | Shape::Record)
        };
        self.used.variables.iter().copied().filter(is_local).chain(procedure.result).collect()
    }

    fn counters(&self) -> Option<String> {
        let names: Vec<_> = self.used.counters.iter().map(|counter| format!("i{}", counter.0)).collect();
        (!names.is_empty()).then(|| names.join(", "))
    }

    fn line(&mut self, line: impl Into<String>) {
        self.lines.push(line.into());
    }

    fn indented(&mut self, print: impl FnOnce(&mut Self)) {
        let start = self.lines.len();
        print(self);
        self.lines[start..].iter_mut().for_each(|line| line.insert_str(0, "  "));
    }

    fn block(&mut self, block: &[Statement]) {
        self.indented(|printer| block.iter().for_each(|statement| printer.statement(statement)));
    }

    fn statement(&mut self, statement: &Statement) {
        if self.fortran { self.fortran_statement(statement) } else { self.c_statement(statement) }
    }

    /// A statement that is the same in both languages, but for the semicolon.
    fn simple(&mut self, text: String) {
        self.line(if self.fortran { text } else { text + ";" });
    }

    fn assign(&mut self, target: &Place, value: &Real) {
        let text = format!("{} = {}", self.place(target), self.real(value));
        self.simple(text);
    }

    fn copy_record(&mut self, target: Variable, source: Variable) {
        let text = format!("{} = {}", self.variable(target), self.variable(source));
        self.simple(text);
    }

    fn skip(&mut self, condition: &Condition, block: &[Statement]) {
        let label = self.new_label();
        let text = format!("if ({}) {}", self.condition(condition), self.goto(label));
        self.simple(text);
        self.block(block);
        self.label(label);
    }

    fn call(&mut self, callee: usize, arguments: &[Argument], result: Option<Variable>) {
        self.called.insert(callee);
        let (guard, k) = if callee == self.current { ("if (k > 0) ", "k - 1") } else { ("", "k") };
        let arguments: Vec<_> = arguments.iter().map(|argument| self.argument(argument)).collect();
        let start = match result {
            Some(result) => format!("{} = ", self.variable(result)),
            None => if self.fortran { "call " } else { "" }.to_owned(),
        };
        self.simple(format!(
            "{guard}{start}{}(n, m, {k}, table, {})",
            self.procedure_name(callee),
            arguments.join(", ")
        ));
    }

    fn repeat(&mut self, repeat: &Loop) {
        let Loop { counter, first, last, step, form, body } = repeat;
        let is_structured = !matches!(form, LoopForm::Goto);
        let (next_label, exit_label) = (self.new_label(), self.new_label());
        let open = OpenLoop { counter: *counter, is_structured, next_label, exit_label };
        self.loops.push(open);

        let counter = Int::Counter(*counter);
        let next = counter.clone().plus(*step);
        let within = |int: Int| match step {
            1.. => Condition::IntLess(int, last.clone().plus(1)),
            _ => Condition::IntLess(last.clone().plus(-1), int),
        };
        // These forms step first, so that a jump to the next trip cannot miss the step.
        let rewind = format!("{} = {}", self.int(&counter), self.int(&first.clone().plus(-step)));
        let advance = format!("{} = {}", self.int(&counter), self.int(&next));
        match form {
            LoopForm::Counted => {
                let [counter, first, last] = [&counter, first, last].map(|int| self.int(int));
                let head = match (self.fortran, step) {
                    (true, _) => format!("do {counter} = {first}, {last}, {step}"),
                    (false, 1..) => format!("for ({counter} = {first}; {counter} <= {last}; {counter} += {step})"),
                    (false, _) => format!("for ({counter} = {first}; {counter} >= {last}; {counter} += {step})"),
                };
                self.structured_loop(open, head, None, body);
            }
            LoopForm::While(condition) => {
                self.simple(rewind);
                let condition = self.condition(&Condition::Both(Box::new([within(next), condition.clone()])));
                let head = format!("{}while ({condition})", if self.fortran { "do " } else { "" });
                self.structured_loop(open, head, Some(advance), body);
            }
            LoopForm::Goto => {
                self.simple(rewind);
                let again = self.goto(next_label);
                self.label(next_label);
                self.simple(advance);
                let not = if self.fortran { ".not. " } else { "!" };
                let leave = format!("if ({not}({})) {}", self.condition(&within(counter)), self.goto(exit_label));
                self.simple(leave);
                self.block(body);
                self.simple(again);
            }
        }
        self.loops.pop();
        self.label(exit_label);
    }

    fn structured_loop(&mut self, open: OpenLoop, head: String, advance: Option<String>, body: &[Statement]) {
        let name = format!("loop{}", open.next_label);
        self.line(if self.fortran { format!("{name}: {head}") } else { head + " {" });
        self.indented(|printer| advance.into_iter().for_each(|advance| printer.simple(advance)));
        self.block(body);
        self.label(open.next_label);
        self.line(if self.fortran { format!("end do {name}") } else { "}".into() });
    }

    /// Leaves the loop of `counter` by `keyword` where the language can, and otherwise by a `goto`.
    fn jump(&mut self, counter: Counter, keyword: &str, label: fn(OpenLoop) -> u32) {
        let position =
            self.loops.iter().position(|open| open.counter == counter).expect("jumps are inside their loops");
        let open = self.loops[position];
        let text = match open.is_structured {
            true if self.fortran => format!("{keyword} loop{}", open.next_label),
            true if position + 1 == self.loops.len() => keyword.to_owned(),
            _ => self.goto(label(open)),
        };
        self.simple(text);
    }

    fn new_label(&mut self) -> u32 {
        self.last_label += 1;
        self.last_label
    }

    fn goto(&mut self, label: u32) -> String {
        self.used.labels.insert(label);
        format!("goto {}{label}", if self.fortran { "" } else { "label" })
    }

    fn label(&mut self, label: u32) {
        if self.used.labels.contains(&label) {
            self.line(if self.fortran { format!("{label} continue") } else { format!("label{label}:;") });
        }
    }
}

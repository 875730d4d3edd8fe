//! C's declarations and statements.

use std::mem;

use super::Printer;
use super::expression::name;
use super::hooks::{Entry, MAX_ENTRIES};
use crate::differential::model::*;

const PRELUDE: &str = "\
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))

struct float_record { float level; int slot; float items[4]; };
struct double_record { double level; int slot; double items[4]; };

extern int enzyme_const, enzyme_dup;
void __enzyme_fwddiff(void *, ...);
void __enzyme_autodiff(void *, ...);
void check_program(const int *description, void *const *entries);
void check_finish(void);

";

pub fn source(batch: &Batch) -> String {
    let mut text = PRELUDE.to_owned();
    let mut checks = String::new();
    for program in &batch.programs {
        let mut printer = Printer::new(program, batch.language);
        text += &printer.procedures(Printer::c_procedure);
        let entries = printer.entries();
        text.extend(entries.iter().map(|entry| printer.c_entry(entry)));
        let names = entries.into_iter().map(|entry| entry.name).collect::<Vec<_>>().join(", ");
        checks +=
            &format!("  check_program((int[]){{{}}}, (void *[{MAX_ENTRIES}]){{{names}}});\n", printer.description());
    }
    format!("{text}int main(void) {{\n{checks}  check_finish();\n}}\n")
}

impl Printer<'_> {
    pub(super) fn c_real(&self) -> &'static str {
        if self.program.precision == Precision::Single { "float" } else { "double" }
    }

    pub(super) fn c_suffix(&self) -> &'static str {
        if self.program.precision == Precision::Single { "f" } else { "" }
    }

    fn c_entry(&self, Entry { name, buffers, hook, callee, arguments }: &Entry) -> String {
        let buffers: String = buffers.iter().map(|buffer| format!(", {} *{buffer}", self.c_real())).collect();
        let start = hook.map_or(format!("{callee}("), |hook| format!("__enzyme_{hook}((void *){callee}, "));
        format!("void {name}(const int *ints{buffers}) {{\n  {start}{});\n}}\n\n", arguments.join(", "))
    }

    fn c_procedure(&mut self, procedure: &Procedure) {
        self.block(&procedure.body);
        let body = mem::take(&mut self.lines);

        let real = self.c_real();
        let restrict = if self.program.aliasing == Aliasing::Forbidden { "restrict " } else { "" };
        let declaration = |&parameter: &Variable| {
            let constness = if parameter.storage == Storage::ReadOnlyParameter { "const " } else { "" };
            match parameter.shape {
                Shape::Scalar => format!(", {real} {}", name(parameter)),
                Shape::Record => format!(", {constness}struct {real}_record *{restrict}{}", name(parameter)),
                Shape::Vector | Shape::Grid => format!(", {constness}{real} *{restrict}{}", name(parameter)),
            }
        };
        let parameters: String = procedure.parameters.iter().map(declaration).collect();
        let result = if procedure.result.is_some() { real } else { "void" };
        let procedure_name = self.procedure_name(self.current);
        self.line(format!("static {result} {procedure_name}(int n, int m, int k, const int *table{parameters}) {{"));
        self.lines.extend(self.counters().map(|counters| format!("  int {counters};")));
        for local in self.locals(procedure) {
            self.line(match local.shape {
                Shape::Record => {
                    let slot = format!("(k + {}) % {MIN_SIZE}", local.id);
                    format!("  struct {real}_record {} = {{0.5, {slot}, {{0.25, -0.5, 0.75, 0.375}}}};", name(local))
                }
                _ => format!("  {real} {} = 0.5;", name(local)),
            });
        }
        self.lines.extend(body);
        self.lines.extend(procedure.result.map(|result| format!("  return {};", name(result))));
        self.line("}");
    }

    pub(super) fn c_statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Assign(target, value) => self.assign(target, value),
            Statement::Loop(repeat) => self.repeat(repeat),
            Statement::If(condition, yes, no) => {
                let condition = self.condition(condition);
                self.line(format!("if ({condition}) {{"));
                self.block(yes);
                if !no.is_empty() {
                    self.line("} else {");
                    self.block(no);
                }
                self.line("}");
            }
            Statement::Skip(condition, block) => self.skip(condition, block),
            Statement::Exit(counter) => self.jump(*counter, "break", |open| open.exit_label),
            Statement::Cycle(counter) => self.jump(*counter, "continue", |open| open.next_label),
            Statement::Return => {
                let result = self.program.procedures[self.current].result;
                self.line(result.map_or("return;".into(), |result| format!("return {};", name(result))));
            }
            Statement::Call { callee, arguments, result } => self.call(*callee, arguments, *result),
            Statement::Scratch { arrays, body } => self.c_scratch(arrays, body),
            Statement::Swap(first, second) => {
                let (real, first, second) = (self.c_real(), self.variable(*first), self.variable(*second));
                self.line(format!("{{ {real} *spare = {first}; {first} = {second}; {second} = spare; }}"));
            }
            Statement::CopyRecord { target, source } => self.copy_record(*target, *source),
            Statement::CopySlice { target, source } => {
                let may_overlap = target.array == source.array || self.program.aliasing == Aliasing::Present;
                let function = if may_overlap { "memmove" } else { "memcpy" };
                let text =
                    format!("{function}({}, {}, {})", self.slice(target), self.slice(source), self.bytes(target));
                self.simple(text);
            }
            Statement::ClearSlice(target) => {
                let text = format!("memset({}, 0, {})", self.slice(target), self.bytes(target));
                self.simple(text);
            }
            Statement::AssignSlice { .. } => unreachable!("C has no array syntax"),
        }
    }

    fn bytes(&mut self, slice: &Slice) -> String {
        format!("{} * sizeof({})", self.int(&Int::Size(Axis::N).plus(-slice.trim)), self.c_real())
    }

    fn c_scratch(&mut self, arrays: &[(Variable, Real)], body: &[Statement]) {
        self.line("{");
        self.indented(|printer| arrays.iter().for_each(|(array, fill)| printer.c_allocation(*array, fill)));
        self.block(body);
        for (array, _) in arrays.iter().filter(|(array, _)| array.storage != Storage::Stack) {
            let array = self.variable(*array);
            self.line(format!("  free({array});"));
        }
        self.line("}");
    }

    fn c_allocation(&mut self, array: Variable, fill: &Real) {
        let (real, name, n) = (self.c_real(), name(array), self.size(Axis::N));
        let length = if array.shape == Shape::Grid { format!("{n} * {}", self.size(Axis::M)) } else { n };
        let is_cleared = array.storage != Storage::Stack && matches!(fill, Real::Literal(0.0));
        let memory = match is_cleared {
            true => format!("calloc({length}, sizeof({real}))"),
            false => format!("malloc({length} * sizeof({real}))"),
        };
        self.line(match array.storage {
            Storage::Stack => format!("{real} {name}_memory[{length}], *{name} = {name}_memory;"),
            Storage::Boxed => format!("struct {{ int length; {real} *items; }} {name} = {{{length}, {memory}}};"),
            _ => format!("{real} *{name} = {memory};"),
        });
        if !is_cleared {
            self.statement(&Statement::sweep(array, fill.clone()));
        }
    }
}

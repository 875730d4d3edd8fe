//! Fortran's declarations and statements.

use std::mem;

use super::Printer;
use super::expression::name;
use super::hooks::{Entry, MAX_ENTRIES};
use crate::differential::model::*;

const TYPES: &str = "  type record
    real(wp) :: level
    integer :: slot
    real(wp) :: items(0:3)
  end type
  type box
    real(wp), allocatable :: items(:)
  end type
";

const CHECKER_INTERFACE: &str = "  interface
    subroutine check_program(description, entries) bind(C)
      import :: c_int, c_funptr
      integer(c_int), intent(in) :: description(*)
      type(c_funptr), intent(in) :: entries(*)
    end subroutine
    subroutine check_finish() bind(C)
    end subroutine
  end interface
";

pub fn source(batch: &Batch) -> String {
    let [mut modules, mut uses, mut checks] = [const { String::new() }; 3];
    for kind in [Precision::Single, Precision::Double].map(|precision| precision as i32) {
        modules += &format!("module types{kind}\n  integer, parameter :: wp = {kind}\n{TYPES}end module\n\n");
    }
    for program in &batch.programs {
        let mut printer = Printer::new(program, batch.language);
        let (id, kind) = (program.seed, program.precision as i32);
        modules += &format!("module program{id}\n  use enzyme\n  use types{kind}\n  implicit none\n");
        modules += &format!("contains\n\n{}", printer.procedures(Printer::fortran_procedure));
        let entries = printer.entries();
        modules.extend(entries.iter().map(entry));
        modules += "end module\n\n";

        uses += &format!("  use program{id}\n");
        let mut pointers: Vec<_> = entries.iter().map(|entry| format!("c_funloc({})", entry.name)).collect();
        pointers.resize(MAX_ENTRIES, "c_null_funptr".into());
        checks += &format!("  call check_program([{}], &\n    [{}])\n", printer.description(), pointers.join(", "));
    }
    format!(
        "{modules}program main\n  use iso_c_binding\n{uses}  implicit none\n{CHECKER_INTERFACE}{checks}  \
         call check_finish()\nend program\n"
    )
}

fn entry(Entry { name, buffers, hook, callee, arguments }: &Entry) -> String {
    let (buffers, arguments) = (buffers.join(", "), arguments.join(", "));
    let start = hook.map_or(format!("{callee}("), |hook| format!("enzyme_{hook}({callee}, "));
    format!(
        "subroutine {name}(ints, {buffers}) bind(C)\n  integer :: ints(0:*)\n  \
         real(wp), dimension(0:*) :: {buffers}\n  call {start}{arguments})\nend subroutine\n\n"
    )
}

fn deferred_shape(array: Variable) -> &'static str {
    if array.shape == Shape::Grid { "(:, :)" } else { "(:)" }
}

impl Printer<'_> {
    fn fortran_procedure(&mut self, procedure: &Procedure) {
        // Printing the body shows whether it calls itself.
        self.called.remove(&self.current);
        self.block(&procedure.body);
        let body = mem::take(&mut self.lines);

        let prefix = if self.called.contains(&self.current) { "recursive " } else { "" };
        let (kind, suffix) = match procedure.result {
            Some(result) => ("function", format!(" result({})", name(result))),
            None => ("subroutine", String::new()),
        };
        let parameters: String =
            procedure.parameters.iter().map(|&parameter| format!(", {}", name(parameter))).collect();
        self.line(format!("{prefix}{kind} {}(n, m, k, table{parameters}){suffix}", self.procedure_name(self.current)));
        self.line("  integer, intent(in) :: n, m, k, table(0:n - 1)");
        for &parameter in &procedure.parameters {
            let intent = if parameter.storage == Storage::Parameter { "inout" } else { "in" };
            let shape = match parameter.shape {
                Shape::Vector if procedure.assumed_shape => "(0:)".into(),
                Shape::Grid if procedure.assumed_shape => "(0:, 0:)".into(),
                _ => self.explicit_shape(parameter),
            };
            self.line(format!("  {}, intent({intent}) :: {}{shape}", type_of(parameter), name(parameter)));
        }
        self.lines.extend(self.counters().map(|counters| format!("  integer :: {counters}")));
        let locals = self.locals(procedure);
        self.lines.extend(locals.iter().map(|&local| format!("  {} :: {}", type_of(local), name(local))));
        self.lines.extend(locals.iter().map(|&local| match local.shape {
            Shape::Record => {
                let slot = format!("mod(k + {}, {MIN_SIZE})", local.id);
                format!("  {} = record(0.5, {slot}, [0.25, -0.5, 0.75, 0.375])", name(local))
            }
            _ => format!("  {} = 0.5", name(local)),
        }));
        self.lines.extend(body);
        self.line(format!("end {kind}"));
    }

    fn explicit_shape(&self, variable: Variable) -> String {
        match variable.shape {
            Shape::Vector => format!("(0:{} - 1)", self.size(Axis::N)),
            Shape::Grid => format!("(0:{} - 1, 0:{} - 1)", self.size(Axis::N), self.size(Axis::M)),
            Shape::Scalar | Shape::Record => String::new(),
        }
    }

    pub(super) fn fortran_statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Assign(target, value) => self.assign(target, value),
            Statement::Loop(repeat) => self.repeat(repeat),
            Statement::If(condition, yes, no) => {
                let condition = self.condition(condition);
                self.line(format!("if ({condition}) then"));
                self.block(yes);
                if !no.is_empty() {
                    self.line("else");
                    self.block(no);
                }
                self.line("end if");
            }
            Statement::Skip(condition, block) => self.skip(condition, block),
            Statement::Exit(counter) => self.jump(*counter, "exit", |open| open.exit_label),
            Statement::Cycle(counter) => self.jump(*counter, "cycle", |open| open.next_label),
            Statement::Return => self.line("return"),
            Statement::Call { callee, arguments, result } => self.call(*callee, arguments, *result),
            Statement::Scratch { arrays, body } => self.fortran_scratch(arrays, body),
            Statement::Swap(first, second) => {
                self.line("block");
                self.line(format!("  real(wp), allocatable :: spare{}", deferred_shape(*first)));
                let [first, second] = [first, second].map(|array| self.variable(*array));
                for [from, to] in [[&first, "spare"], [&second, &first], ["spare", &second]] {
                    self.line(format!("  call move_alloc({from}, {to})"));
                }
                self.line("end block");
            }
            Statement::CopyRecord { target, source } => self.copy_record(*target, *source),
            Statement::CopySlice { target, source } => self.assign_slice(target, &Real::Elements(source.clone()), None),
            Statement::ClearSlice(target) => self.assign_slice(target, &Real::Literal(0.0), None),
            Statement::AssignSlice { target, value, mask } => self.assign_slice(target, value, mask.as_ref()),
        }
    }

    fn assign_slice(&mut self, target: &Slice, value: &Real, mask: Option<&Slice>) {
        let mask = mask.map_or(String::new(), |mask| format!("where ({} > 0.0137_wp) ", self.slice(mask)));
        let text = format!("{mask}{} = {}", self.slice(target), self.real(value));
        self.line(text);
    }

    fn fortran_scratch(&mut self, arrays: &[(Variable, Real)], body: &[Statement]) {
        self.line("block");
        for &(array, _) in arrays {
            self.line(match array.storage {
                Storage::Stack => format!("  real(wp) :: {}{}", name(array), self.explicit_shape(array)),
                Storage::Boxed => format!("  type(box) :: {}", name(array)),
                _ => format!("  real(wp), allocatable :: {}{}", name(array), deferred_shape(array)),
            });
        }
        for (array, fill) in arrays {
            if array.storage != Storage::Stack {
                let text = format!("  allocate({}{})", self.variable(*array), self.explicit_shape(*array));
                self.line(text);
            }
            self.block(&[Statement::sweep(*array, fill.clone())]);
        }
        self.block(body);
        // The end of the block frees the others.
        if let Some(&(array, _)) = arrays.first().filter(|(array, _)| array.storage == Storage::Heap) {
            self.line(format!("  deallocate({})", name(array)));
        }
        self.line("end block");
    }
}

fn type_of(variable: Variable) -> &'static str {
    if variable.shape == Shape::Record { "type(record)" } else { "real(wp)" }
}

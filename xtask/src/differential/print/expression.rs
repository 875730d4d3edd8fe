//! Expressions in either language.

use super::Printer;
use crate::differential::model::*;

pub(super) fn name(variable: Variable) -> String {
    let prefix = match variable.shape {
        Shape::Scalar => "s",
        Shape::Vector => "v",
        Shape::Grid => "g",
        Shape::Record => "r",
    };
    format!("{prefix}{}", variable.id)
}

impl Printer<'_> {
    /// The scalar, array or record itself.
    pub(super) fn variable(&mut self, variable: Variable) -> String {
        self.used.variables.insert(variable);
        let name = name(variable);
        match (variable.shape, variable.storage) {
            (_, Storage::Boxed) => self.component(name, "items"),
            (Shape::Record, Storage::Parameter | Storage::ReadOnlyParameter) if !self.fortran => format!("(*{name})"),
            _ => name,
        }
    }

    fn component(&self, structure: String, component: &str) -> String {
        format!("{structure}{}{component}", if self.fortran { '%' } else { '.' })
    }

    pub(super) fn place(&mut self, place: &Place) -> String {
        let variable = self.variable(place.variable);
        match (place.variable.shape, &place.subscripts[..]) {
            (Shape::Record, []) => self.component(variable, "level"),
            (Shape::Record, subscripts) => self.subscripted(self.component(variable, "items"), subscripts),
            (_, []) => variable,
            (_, subscripts) => self.subscripted(variable, subscripts),
        }
    }

    fn subscripted(&mut self, array: String, subscripts: &[Int]) -> String {
        let subscripts: Vec<_> = subscripts.iter().map(|subscript| self.int(subscript)).collect();
        match self.fortran {
            true => format!("{array}({})", subscripts.join(", ")),
            false => format!("{array}[{}]", subscripts.join(&format!(" + {} * ", self.size(Axis::N)))),
        }
    }

    /// An array section in Fortran, and a pointer in C.
    pub(super) fn slice(&mut self, slice: &Slice) -> String {
        let first = Int::Literal(slice.start);
        if !self.fortran {
            let subscripts = [first].into_iter().chain(slice.column.clone()).collect();
            return format!("&{}", self.place(&Place { variable: slice.array, subscripts }));
        }
        let last = Int::Size(Axis::N).plus(slice.start - slice.trim - 1);
        let [first, last] = [first, last].map(|int| self.int(&int));
        let rows = if slice.reversed { format!("{last}:{first}:-1") } else { format!("{first}:{last}") };
        let array = self.variable(slice.array);
        match &slice.column {
            Some(column) => format!("{array}({rows}, {})", self.int(column)),
            None if slice.trim == 0 && !slice.reversed => array,
            None => format!("{array}({rows})"),
        }
    }

    pub(super) fn argument(&mut self, argument: &Argument) -> String {
        match argument {
            // The brackets make Fortran pass a copy, which the callee cannot change through another argument.
            Argument::Value(value) => format!("({})", self.real(value)),
            Argument::Whole(record) if record.shape == Shape::Record && !self.fortran => {
                format!("&{}", self.variable(*record))
            }
            Argument::Whole(variable) => self.variable(*variable),
            Argument::Slice(slice) => self.slice(slice),
        }
    }

    pub(super) fn real(&mut self, value: &Real) -> String {
        match value {
            Real::Literal(literal) => {
                let suffix = if self.fortran { "_wp" } else { self.c_suffix() };
                if *literal < 0.0 { format!("({literal:?}{suffix})") } else { format!("{literal:?}{suffix}") }
            }
            Real::Load(place) => self.place(place),
            Real::FromInt(int) if self.fortran => format!("real({}, wp)", self.int(int)),
            Real::FromInt(int) => format!("({}){}", self.c_real(), self.int(int)),
            Real::Apply(function, operand) => format!("{}({})", self.function(function), self.real(operand)),
            Real::Binary(operator, operands) => self.binary(*operator, operands),
            Real::Select(condition, values) => {
                let (condition, [yes, no]) =
                    (self.condition(condition), values.each_ref().map(|value| self.real(value)));
                if self.fortran {
                    format!("merge({yes}, {no}, {condition})")
                } else {
                    format!("({condition} ? {yes} : {no})")
                }
            }
            Real::Elements(slice) => self.slice(slice),
            Real::Reduce(intrinsic, slices) => {
                let slices: Vec<_> = slices.iter().map(|slice| self.slice(slice)).collect();
                format!("{intrinsic}({})", slices.join(", "))
            }
        }
    }

    fn binary(&mut self, operator: Operator, operands: &[Real; 2]) -> String {
        let [left, right] = operands.each_ref().map(|operand| self.real(operand));
        let infix = |symbol| format!("({left} {symbol} {right})");
        let call = |function| format!("{}({left}, {right})", self.function(function));
        match (operator, &operands[1]) {
            (Operator::Add, _) => infix("+"),
            (Operator::Subtract, _) => infix("-"),
            (Operator::Multiply, _) => infix("*"),
            (Operator::Divide, _) => infix("/"),
            // Fortran raises a negative base only to an integer.
            (Operator::Power, Real::Literal(power)) if self.fortran && *power >= 2.0 => format!("({left}**{power})"),
            (Operator::Power, _) if self.fortran => infix("**"),
            (Operator::Power, _) => call("pow"),
            (Operator::Min, _) => call("min"),
            (Operator::Max, _) => call("max"),
            (Operator::Atan2, _) => call("atan2"),
        }
    }

    fn function(&self, function: &str) -> String {
        match function {
            _ if self.fortran => function.to_owned(),
            "abs" | "min" | "max" => format!("f{function}{}", self.c_suffix()),
            _ => format!("{function}{}", self.c_suffix()),
        }
    }

    pub(super) fn condition(&mut self, condition: &Condition) -> String {
        let mut joined = |conditions: &[Condition; 2], in_fortran, in_c| {
            let [left, right] = conditions.each_ref().map(|condition| self.condition(condition));
            format!("({left} {} {right})", if self.fortran { in_fortran } else { in_c })
        };
        match condition {
            Condition::Both(conditions) => joined(conditions, ".and.", "&&"),
            Condition::Either(conditions) => joined(conditions, ".or.", "||"),
            Condition::Less(left, right) => format!("{} < {}", self.real(left), self.real(right)),
            Condition::IntLess(left, right) => format!("{} < {}", self.int(left), self.int(right)),
            Condition::Differ(left, right) => {
                format!("{} {} {}", self.int(left), if self.fortran { "/=" } else { "!=" }, self.int(right))
            }
            Condition::Even(int) => {
                format!("{} == 0", self.int(&int.clone().with(IntOperator::Remainder, Int::Literal(2))))
            }
        }
    }

    pub(super) fn int(&mut self, int: &Int) -> String {
        match int {
            Int::Literal(literal @ ..0) => format!("({literal})"),
            Int::Literal(literal) => literal.to_string(),
            Int::Size(axis) => self.size(*axis),
            Int::K => "k".into(),
            Int::Counter(counter) => {
                self.used.counters.insert(*counter);
                format!("i{}", counter.0)
            }
            Int::Table(position) => self.subscripted("table".into(), std::slice::from_ref(position)),
            Int::Slot(record) => {
                let record = self.variable(*record);
                self.component(record, "slot")
            }
            Int::Binary(operator, operands) => {
                let [left, right] = operands.each_ref().map(|operand| self.int(operand));
                match operator {
                    IntOperator::Add => format!("({left} + {right})"),
                    IntOperator::Subtract => format!("({left} - {right})"),
                    IntOperator::Multiply => format!("({left} * {right})"),
                    IntOperator::Divide => format!("({left} / {right})"),
                    IntOperator::Remainder if self.fortran => format!("mod({left}, {right})"),
                    IntOperator::Remainder => format!("({left} % {right})"),
                    IntOperator::Min => format!("min({left}, {right})"),
                    IntOperator::Max => format!("max({left}, {right})"),
                }
            }
        }
    }

    pub(super) fn size(&self, axis: Axis) -> String {
        let (name, value) = if axis == Axis::N { ("n", self.program.n) } else { ("m", self.program.m) };
        if self.program.fixed_sizes { value.to_string() } else { name.into() }
    }
}

//! Generated programs of any size, for measuring how compile time grows. Each checks its gradient and prints `PASS`.

use std::fmt::Write;

use fastrand::Rng;

use crate::Language;

#[derive(Clone, Copy, PartialEq, Debug, clap::ValueEnum)]
pub enum Shape {
    /// One procedure of short loops: stencils, updates in place, sums and branches
    Loops,
    /// One procedure of scalar assignments, as in generated chemistry
    Scalars,
    /// Procedures of 25 lines, each of which calls the next
    Calls,
    /// A short procedure that reads constant tables, with 20 bytes for each line asked for
    Tables,
}

/// The work arrays have this many elements, and there are this many of them.
const LENGTH: usize = 24;
const ARRAYS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
const SCALARS: usize = 40;
const LINES_PER_PROCEDURE: usize = 25;
/// Fortran limits the continuation lines of a statement.
const TABLE_LENGTH: usize = 1000;

/// About `lines` lines of Fortran or C. Every update is a contraction, so values stay near one at any size.
pub fn program(shape: Shape, lines: usize, language: Language) -> String {
    let mut writer = Writer { text: String::new(), is_fortran: language == Language::Fortran, rng: Rng::with_seed(1) };
    writer.line("module model\nimplicit none", "#include <math.h>\n#include <stdio.h>");
    let tables = if shape == Shape::Tables { (lines * 20 / 8).div_ceil(TABLE_LENGTH) } else { 0 };
    (0..tables).for_each(|number| writer.table(number));
    writer.line("contains", "");
    let procedures = if shape == Shape::Calls { lines.div_ceil(LINES_PER_PROCEDURE) } else { 1 };
    for number in (0..procedures).rev() {
        writer.procedure(number, |writer| match shape {
            Shape::Loops => writer.fill(lines, Writer::repetition),
            Shape::Scalars => writer.scalars(lines),
            Shape::Calls => {
                writer.fill(LINES_PER_PROCEDURE / 4, Writer::repetition);
                (number + 1..procedures).take(1).for_each(|next| writer.call(next));
                writer.fill(LINES_PER_PROCEDURE / 4, Writer::repetition);
            }
            Shape::Tables => (0..tables).for_each(|number| writer.lookup(number)),
        });
    }
    writer.line(include_str!("large/main.f90"), include_str!("large/main.c"));
    writer.text
}

struct Writer {
    text: String,
    is_fortran: bool,
    rng: Rng,
}

impl Writer {
    fn line(&mut self, fortran: &str, c: &str) {
        _ = writeln!(self.text, "{}", if self.is_fortran { fortran } else { c });
    }

    /// A statement in C, which is Fortran too but for its brackets and its constants.
    fn statement(&mut self, c: &str) {
        self.line(&c.replace('[', "(").replace(']', ")").replace("e0", "d0"), &format!("{c};"));
    }

    fn weight(&mut self) -> String {
        format!("0.{}e0", self.rng.u32(100..300))
    }

    fn procedure(&mut self, number: usize, body: impl FnOnce(&mut Self)) {
        let names = ARRAYS.join(", ");
        let pointers = ARRAYS.map(|name| format!("double *restrict {name}")).join(", ");
        self.line(
            &format!(
                "subroutine step{number}(n, {names})\ninteger, intent(in) :: n\n\
                 real(8), dimension(0:n - 1) :: {names}\ninteger :: i\nreal(8) :: s"
            ),
            &format!("void step{number}(int n, {pointers}) {{\ndouble s;"),
        );
        body(self);
        self.line("end subroutine", "}");
    }

    fn call(&mut self, number: usize) {
        let call = format!("step{number}(n, b, c, d, e, f, a)");
        self.line(&format!("call {call}"), &format!("{call};"));
    }

    /// Repeats `piece` until it has written `lines` lines.
    fn fill(&mut self, lines: usize, piece: fn(&mut Self)) {
        let mut written = 0;
        while written < lines {
            let start = self.text.len();
            piece(self);
            written += self.text[start..].lines().count();
        }
    }

    fn each(&mut self, body: impl FnOnce(&mut Self)) {
        self.line("do i = 1, n - 2", "for (int i = 1; i < n - 1; i++) {");
        body(self);
        self.line("end do", "}");
    }

    fn repetition(&mut self) {
        let mut arrays = ARRAYS;
        self.rng.shuffle(&mut arrays);
        let ([x, y, z, ..], v, w) = (arrays, self.weight(), self.weight());
        match self.rng.u32(..4) {
            0 => self.each(|it| {
                it.statement(&format!("s = {y}[i - 1] - 2 * {y}[i] + {y}[i + 1]"));
                it.statement(&format!("{x}[i] = {x}[i] + {v} * (s * {w} + {z}[i] - {x}[i])"));
            }),
            1 => self.each(|it| {
                it.statement(&format!("s = {y}[i] * {z}[i]"));
                it.statement(&format!("{x}[i] = {x}[i] + {v} * (2 * s / (1 + s * s) - {x}[i])"));
                it.statement(&format!("{y}[i] = {y}[i] + {w} * (sin({x}[i]) - {y}[i] + {v})"));
            }),
            2 => {
                self.statement("s = 0");
                self.each(|it| it.statement(&format!("s = s + {y}[i] * {z}[i]")));
                self.statement(&format!("{x}[0] = {x}[0] + {v} * (s / n - {x}[0])"));
            }
            _ => self.each(|it| {
                it.line(&format!("if ({y}(i) > {z}(0) - 2) then"), &format!("if ({y}[i] > {z}[0] - 2) {{"));
                it.statement(&format!("{x}[i] = {x}[i] + {v} * (sqrt({y}[i] * {y}[i] + {w}) - {x}[i])"));
                it.line("end if", "}");
            }),
        }
    }

    fn scalars(&mut self, lines: usize) {
        let home = |number: usize| format!("{}[{}]", ARRAYS[number % ARRAYS.len()], number / ARRAYS.len());
        (0..SCALARS).for_each(|number| self.line(&format!("real(8) :: t{number}"), &format!("double t{number};")));
        (0..SCALARS).for_each(|number| self.statement(&format!("t{number} = {}", home(number))));
        for _ in 0..lines.saturating_sub(3 * SCALARS) {
            let ([x, y, z], v) = ([(); 3].map(|()| format!("t{}", self.rng.usize(..SCALARS))), self.weight());
            let target = match self.rng.u32(..4) {
                0 => format!("exp(-{y} * {z})"),
                1 => format!("{y} / ({v} + {z})"),
                _ => format!("{y} * {z} * {v} + 0.5e0"),
            };
            self.statement(&format!("{x} = {x} + {v} * ({target} - {x})"));
        }
        (0..SCALARS).for_each(|number| self.statement(&format!("{} = t{number}", home(number))));
    }

    fn table(&mut self, number: usize) {
        let entries: Vec<String> = (0..TABLE_LENGTH).map(|_| format!("0.{}e0", self.rng.u32(..))).collect();
        let rows: Vec<String> = entries.chunks(5).map(|row| row.join(", ")).collect();
        let fortran = rows.join(", &\n").replace('e', "d");
        self.line(
            &format!("real(8), parameter :: rates{number}(0:*) = [ &\n{fortran}]"),
            &format!("static const double rates{number}[] = {{\n{}}};", rows.join(",\n")),
        );
    }

    fn lookup(&mut self, number: usize) {
        let (x, stride) = (ARRAYS[number % ARRAYS.len()], TABLE_LENGTH / LENGTH / 2);
        self.statement(&format!("{x}[1] = {x}[1] + 0.1e0 * (rates{number}[n * {stride}] * {x}[2] - {x}[1])"));
    }
}

//! The real mathematical functions and their partial derivatives. One row serves every precision and both modes.

use super::*;

/// A row of the table.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Math(u8);

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A few instructions.
    Cheap,
    /// A library call.
    Costly,
    /// Costly, with an infinite slope at a point where its value is finite.
    Steep,
    /// Has jumps, and a slope between them.
    Jumping,
    /// Has jumps, and no slope.
    Flat,
}

type Partials = for<'a> fn(&[Expr<'a>], Expr<'a>) -> Vec<Expr<'a>>;

struct Row {
    name: &'static str,
    kind: Kind,
    arity: usize,
    partials: Partials,
}

/// Each row gives the name, the operands, a name for the result, and one partial for each operand.
macro_rules! rows {
    ($($kind:ident $name:ident($($arg:pat_param),*) -> $result:pat_param => [$($partial:expr),*];)*) => {
        &[$(Row {
            name: stringify!($name),
            kind: Kind::$kind,
            arity: [$(stringify!($arg)),*].len(),
            partials: |args, result| {
                let (&[$($arg),*], $result) = (args, result) else { unreachable!("the arity is checked on lifting") };
                vec![$(result.like($partial)),*]
            },
        }),*]
    };
}

const ROWS: &[Row] = rows! {
    Cheap sqrt(_) -> r => [unless_zero(r, 0.5 / r)];
    Steep cbrt(_) -> r => [1.0 / (3.0 * r * r)];
    Costly hypot(x, y) -> r => [unless_zero(r, x / r), unless_zero(r, y / r)];
    Steep pow(x, y) -> r => [scale(x.math("pow", &[y - 1.0]), y), scale(x.call("log"), r)];
    Cheap powi(x, n) -> _ => [scale(x.math("powi", &[n - 1]), n.cast(Cast::FromSigned, x.ty())), 0.0];
    Costly exp(_) -> r => [r];
    Costly exp2(_) -> r => [r * r.like(2.0).call("log")];
    Costly exp10(_) -> r => [r * r.like(10.0).call("log")];
    Costly expm1(x) -> _ => [x.call("exp")];
    Costly log(x) -> _ => [1.0 / x];
    Costly log2(x) -> _ => [1.0 / (x * x.like(2.0).call("log"))];
    Costly log10(x) -> _ => [1.0 / (x * x.like(10.0).call("log"))];
    Costly log1p(x) -> _ => [1.0 / (1.0 + x)];
    Costly sin(x) -> _ => [x.call("cos")];
    Costly cos(x) -> _ => [-x.call("sin")];
    Costly tan(_) -> r => [1.0 + r * r];
    Steep asin(x) -> _ => [1.0 / ((1.0 - x) * (1.0 + x)).call("sqrt")];
    Steep acos(x) -> _ => [-1.0 / ((1.0 - x) * (1.0 + x)).call("sqrt")];
    Costly atan(x) -> _ => [1.0 / (1.0 + x * x)];
    Costly atan2(y, x) -> _ => [over_squared_norm(x, y), -over_squared_norm(y, x)];
    Costly sinh(x) -> _ => [x.call("cosh")];
    Costly cosh(x) -> _ => [x.call("sinh")];
    Costly tanh(_) -> r => [(1.0 - r) * (1.0 + r)];
    Costly asinh(x) -> _ => [1.0 / x.math("hypot", &[x.like(1.0)])];
    Steep acosh(x) -> _ => [1.0 / ((x - 1.0).call("sqrt") * (x + 1.0).call("sqrt"))];
    Costly atanh(x) -> _ => [1.0 / ((1.0 - x) * (1.0 + x))];
    Costly sinpi(x) -> _ => [pi(x) * (pi(x) * x).call("cos")];
    Costly cospi(x) -> _ => [-pi(x) * (pi(x) * x).call("sin")];
    Costly tanpi(x) -> _ => [pi(x) / ((pi(x) * x).call("cos") * (pi(x) * x).call("cos"))];
    Costly sinc(x) -> _ => [unless_zero(x, (x.call("cos") - x.call("sin") / x) / x)];
    Costly sincn(x) -> _ => [unless_zero(x, ((pi(x) * x).call("cos") - (pi(x) * x).call("sin") / (pi(x) * x)) / x)];
    Costly erf(x) -> _ => [2.0 / pi(x).call("sqrt") * (-(x * x)).call("exp")];
    Costly erfc(x) -> _ => [-2.0 / pi(x).call("sqrt") * (-(x * x)).call("exp")];
    Costly erfi(x) -> _ => [2.0 / pi(x).call("sqrt") * (x * x).call("exp")];
    Costly erfc_scaled(x) -> r => [2.0 * x * r - 2.0 / pi(x).call("sqrt")];
    Costly tgamma(x) -> r => [r * digamma(x)];
    Costly lgamma(x) -> _ => [digamma(x)];
    Costly j0(x) -> _ => [-x.call("j1")];
    Costly j1(x) -> _ => [bessel_slope("jn", order(x, 1), x)];
    Costly jn(n, x) -> _ => [0.0, bessel_slope("jn", n, x)];
    Costly y0(x) -> _ => [-x.call("y1")];
    Costly y1(x) -> _ => [bessel_slope("yn", order(x, 1), x)];
    Costly yn(n, x) -> _ => [0.0, bessel_slope("yn", n, x)];
    Cheap fma(x, y, _) -> _ => [y, x, 1.0];
    Cheap ldexp(x, n) -> _ => [x.like(1.0).math("ldexp", &[n]), 0.0];
    Cheap fabs(x) -> _ => [sign(x)];
    Cheap copysign(x, y) -> _ => [sign(x) * x.like(1.0).math("copysign", &[y]), 0.0];
    Cheap fdim(x, y) -> _ => [step(x, x.greater(y)), x.like(-1.0).only_if(x.greater(y), 0.0)];
    Cheap fmax(x, y) -> _ => [step(x, !loses(x, x.less(y))), step(x, loses(x, x.less(y)))];
    Cheap fmin(x, y) -> _ => [step(x, !loses(x, x.greater(y))), step(x, loses(x, x.greater(y)))];
    Cheap maximum(x, y) -> _ => [step(x, !x.less(y)), step(x, x.less(y))];
    Cheap minimum(x, y) -> _ => [step(x, !x.greater(y)), step(x, x.greater(y))];
    Costly nextafter(_, _) -> _ => [1.0, 0.0];
    Jumping fmod(x, y) -> r => [1.0, ((r - x) / y).call("rint")];
    Jumping remainder(x, y) -> r => [1.0, ((r - x) / y).call("rint")];
    Flat floor(_) -> _ => [0.0];
    Flat ceil(_) -> _ => [0.0];
    Flat trunc(_) -> _ => [0.0];
    Flat round(_) -> _ => [0.0];
    Flat roundeven(_) -> _ => [0.0];
    Flat rint(_) -> _ => [0.0];
    Flat nearbyint(_) -> _ => [0.0];
    Flat logb(_) -> _ => [0.0];
};

/// Other names for rows.
const SYNONYMS: [(&str, &str); 8] = [
    ("maxnum", "fmax"),
    ("minnum", "fmin"),
    ("maximumnum", "fmax"),
    ("minimumnum", "fmin"),
    ("scalbn", "ldexp"),
    ("gamma", "lgamma"),
    ("drem", "remainder"),
    ("pow10", "exp10"),
];

#[cfg(test)]
pub fn names() -> impl Iterator<Item = &'static str> {
    ROWS.iter().map(|row| row.name).chain(SYNONYMS.map(|(synonym, _)| synonym))
}

impl Math {
    /// The row for a name without a precision suffix.
    pub fn named(name: &str) -> Option<Math> {
        let name = SYNONYMS.iter().find(|(synonym, _)| *synonym == name).map_or(name, |(_, name)| name);
        ROWS.iter().position(|row| row.name == name).map(|index| Math(index as u8))
    }

    fn row(self) -> &'static Row {
        &ROWS[usize::from(self.0)]
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// The name of the LLVM intrinsic that computes it, if there is one.
    pub fn intrinsic(self) -> String {
        let synonym = SYNONYMS[..2].iter().find(|(_, name)| *name == self.name());
        format!("llvm.{}", synonym.map_or(self.name(), |(synonym, _)| synonym))
    }

    /// The library function that computes it in `precision`.
    pub fn symbol(self, precision: Precision) -> String {
        let (suffix, kind) = match precision {
            Precision::Half | Precision::Brain | Precision::Single => ("f", 4),
            Precision::Double => ("", 8),
            Precision::Extended => ("l", 10),
            Precision::Quad => ("f128", 16),
        };
        match self.name() {
            "erfc_scaled" => format!("_FortranAErfcScaled{kind}"),
            name => format!("{name}{suffix}"),
        }
    }

    /// Whether it is a function of these types.
    pub fn accepts(self, args: &[Type], result: Type) -> bool {
        let integer = match self.name() {
            "jn" | "yn" => Some(0),
            "powi" | "ldexp" => Some(1),
            _ => None,
        };
        let fits = |(index, &ty): (usize, &Type)| if integer == Some(index) { ty == Type::I32 } else { ty == result };
        result.is_float() && args.len() == self.row().arity && args.iter().enumerate().all(fits)
    }

    pub fn partials<'a>(self, args: &[Expr<'a>], result: Expr<'a>) -> Vec<Expr<'a>> {
        (self.row().partials)(args, result)
    }

    pub fn is_flat(self) -> bool {
        self.row().kind == Kind::Flat
    }

    pub fn is_steep(self) -> bool {
        self.row().kind == Kind::Steep
    }

    pub fn jumps(self) -> bool {
        matches!(self.row().kind, Kind::Flat | Kind::Jumping)
    }

    pub fn is_cheap(self) -> bool {
        matches!(self.row().kind, Kind::Cheap | Kind::Flat)
    }
}

impl std::fmt::Debug for Math {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(self.name())
    }
}

impl<'a> Expr<'a> {
    /// The function of the table called `name`, of this and the other operands.
    pub fn math(self, name: &str, rest: &[Expr]) -> Expr<'a> {
        let op = Op::Math(Math::named(name).expect("the function is in the table"));
        let args: Vec<Value> = [self.value].into_iter().chain(rest.iter().map(|it| it.value)).collect();
        let ty = if self.ty().is_float() { self.ty() } else { rest[0].ty() };
        self.like(self.builder.pure(op, ty, &args))
    }

    pub fn call(self, name: &str) -> Expr<'a> {
        self.math(name, &[])
    }
}

fn pi(like: Expr) -> Expr {
    like.like(-1.0).call("acos")
}

fn order(like: Expr, number: i128) -> Expr {
    like.like(like.builder.int(Type::I32, number))
}

/// `factor * weight`, and zero where the weight is.
fn scale<'a>(factor: Expr<'a>, weight: Expr) -> Expr<'a> {
    factor.apply(Op::Scale, &[weight.value])
}

fn unless_zero<'a>(guard: Expr, slope: Expr<'a>) -> Expr<'a> {
    slope.only_if(guard.differs(0.0), 0.0)
}

fn step<'a>(like: Expr<'a>, condition: Expr) -> Expr<'a> {
    like.like(1.0).only_if(condition, 0.0)
}

fn sign(x: Expr) -> Expr {
    x.like(-1.0).only_if(x.less(0.0), 1.0)
}

/// `fmax` and `fmin` also pass over a NaN.
fn loses<'a>(x: Expr<'a>, is_beaten: Expr<'a>) -> Expr<'a> {
    is_beaten | x.differs(x)
}

/// `x / (x² + y²)`, without overflow.
fn over_squared_norm<'a>(x: Expr<'a>, y: Expr<'a>) -> Expr<'a> {
    let size = x.call("fabs") + y.call("fabs");
    let (u, v) = (x / size, y / size);
    unless_zero(size, u / ((u * u + v * v) * size))
}

fn bessel_slope<'a>(name: &str, order: Expr<'a>, x: Expr<'a>) -> Expr<'a> {
    0.5 * ((order - 1).math(name, &[x]) - (order + 1).math(name, &[x]))
}

/// By reflection, recurrence and the asymptotic series: plain arithmetic, so it has derivatives of its own.
fn digamma(x: Expr) -> Expr {
    const SHIFT: u8 = 16;
    const SERIES: [(f64, f64); 7] =
        [(1.0, 12.0), (-1.0, 120.0), (1.0, 252.0), (-1.0, 240.0), (1.0, 132.0), (-691.0, 32760.0), (1.0, 12.0)];
    let is_reflected = x.less(0.0);
    let positive = (1.0 - x).only_if(is_reflected, x);
    let far = positive + f64::from(SHIFT);
    let tail = SERIES.iter().rev().fold(x.like(0.0), |sum, &(top, bottom)| (sum + x.like(top) / bottom) / (far * far));
    let near =
        (0..SHIFT).rev().fold(far.call("log") - 0.5 / far - tail, |sum, k| sum - 1.0 / (positive + f64::from(k)));
    (near - pi(x) / (pi(x) * (x - x.call("rint"))).call("tan")).only_if(is_reflected, near)
}

//! Complex arithmetic and functions, as formulas in real ones. Each is smooth wherever the function is, and is
//! continuous with one side of each branch cut, chosen by the sign of zero as in C.

use std::ops::{Add, Div, Mul};

use crate::ir::*;

#[derive(Clone, Copy)]
pub struct Complex<'a>(Expr<'a>, Expr<'a>);

type Unary = for<'a> fn(Complex<'a>) -> Complex<'a>;

/// A function with a real result gives it as the first part.
pub const UNARY: &[(&str, Unary)] = &[
    ("cabs", |z| Complex(z.abs(), z.1)),
    ("carg", |z| Complex(z.arg(), z.1)),
    ("creal", |z| z),
    ("cimag", |z| Complex(z.1, z.1)),
    ("conj", |z| z.conjugate()),
    ("csqrt", |z| z.sqrt()),
    ("cexp", |z| z.exp()),
    ("clog", |z| z.log()),
    ("csinh", |z| z.sinh()),
    ("ccosh", |z| z.cosh()),
    ("ctanh", |z| z.tanh()),
    ("csin", |z| z.turned(Complex::sinh)),
    ("ccos", |z| Complex(-z.1, z.0).cosh()),
    ("ctan", |z| z.turned(Complex::tanh)),
    ("casin", |z| z.asin()),
    ("cacos", |z| z.acos()),
    ("catan", |z| z.turned(Complex::atanh)),
    ("casinh", |z| z.turned(Complex::asin)),
    ("cacosh", |z| z.acosh()),
    ("catanh", |z| z.atanh()),
];

/// The results of the function `name`, which has no precision suffix.
pub fn expand<'a>(name: &str, args: &[Expr<'a>], results: &[Type]) -> Option<Vec<Value>> {
    let [x, y, ref rest @ ..] = *args else { return None };
    let z = Some(Complex(x, y)).filter(|_| x.ty().is_float() && y.ty() == x.ty())?;
    let Complex(real, imaginary) = match (name, rest) {
        ("__mulsc3" | "__muldc3" | "__mulxc3", &[u, v]) => z * Complex(u, v),
        ("__divsc3" | "__divdc3" | "__divxc3", &[u, v]) => z / Complex(u, v),
        ("cpow", &[u, v]) => z.pow(Complex(u, v)),
        ("_FortranAcpowi" | "_FortranAzpowi" | "_FortranAcpowk" | "_FortranAzpowk", &[n]) => z.powi(n),
        (_, []) => UNARY.iter().find(|(known, _)| *known == name)?.1(z),
        _ => return None,
    };
    let is_typed = results.len() <= 2 && results.iter().all(|&ty| ty == x.ty());
    is_typed.then(|| [real.value, imaginary.value][..results.len()].to_vec())
}

impl<'a> Add<f64> for Complex<'a> {
    type Output = Self;

    fn add(self, real: f64) -> Self {
        Complex(self.0 + real, self.1)
    }
}

impl Mul for Complex<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Complex(self.0 * other.0 - self.1 * other.1, self.0 * other.1 + self.1 * other.0)
    }
}

impl Div for Complex<'_> {
    type Output = Self;

    /// Scaling keeps the squares in range. The quotient is the same at any scale, so the scale needs no derivative.
    fn div(self, other: Self) -> Self {
        let scale = other.0.call("fabs").math("fmax", &[other.1.call("fabs")]).apply(Op::Detach, &[]);
        let unit = Complex(other.0 / scale, other.1 / scale);
        let (Complex(x, y), size) = (self * unit.conjugate(), other.0 * unit.0 + other.1 * unit.1);
        Complex(x / size, y / size)
    }
}

impl<'a> Complex<'a> {
    fn real(self, number: f64) -> Self {
        Complex(self.0.like(number), self.0.like(0.0))
    }

    fn only_if(self, condition: Expr, otherwise: Self) -> Self {
        Complex(self.0.only_if(condition, otherwise.0), self.1.only_if(condition, otherwise.1))
    }

    fn equals(self, real: f64) -> Expr<'a> {
        self.0.equals(real) & self.1.equals(0.0)
    }

    fn conjugate(self) -> Self {
        Complex(self.0, -self.1)
    }

    fn negated(self) -> Self {
        Complex(-self.0, -self.1)
    }

    /// `-i f(iz)`, which turns a hyperbolic function into a circular one, and back.
    fn turned(self, function: fn(Self) -> Self) -> Self {
        let Complex(x, y) = function(Complex(-self.1, self.0));
        Complex(y, -x)
    }

    fn abs(self) -> Expr<'a> {
        self.0.math("hypot", &[self.1])
    }

    fn arg(self) -> Expr<'a> {
        self.1.math("atan2", &[self.0])
    }

    fn sqrt(self) -> Self {
        let (Complex(x, y), is_left) = (self, self.0.less(0.0));
        let larger = (0.5 * self.abs() + 0.5 * (-x).only_if(is_left, x)).call("sqrt");
        let smaller = y / (2.0 * larger).only_if(larger.differs(0.0), f64::INFINITY);
        let sign = y.like(1.0).math("copysign", &[y]);
        Complex(smaller * sign, larger * sign).only_if(is_left, Complex(larger, smaller))
    }

    fn exp(self) -> Self {
        let size = self.0.call("exp");
        Complex(size * self.1.call("cos"), size * self.1.call("sin"))
    }

    fn log(self) -> Self {
        Complex(self.abs().call("log"), self.arg())
    }

    fn pow(self, power: Self) -> Self {
        let is_zero = self.equals(0.0);
        let at_zero = self.only_if(power.equals(1.0), self.real(1.0).only_if(power.equals(0.0), self.real(0.0)));
        at_zero.only_if(is_zero, (power * self.real(1.0).only_if(is_zero, self).log()).exp())
    }

    /// By repeated squaring, which is unrolled if the power is constant.
    fn powi(self, power: Expr<'a>) -> Self {
        let b = power.builder;
        let unpack = |it: &[Value]| (Complex(b.expr(it[0]), b.expr(it[1])), Complex(b.expr(it[2]), b.expr(it[3])));
        let step = |state: &[Value]| {
            let ((total, square), left) = (unpack(state), b.expr(state[4]));
            let (total, next) = ((total * square).only_if((left % 2).differs(0), total), square * square);
            let square = next.only_if((left / 2).differs(0), square);
            [total.0, total.1, square.0, square.1, left / 2].map(|it| it.value).to_vec()
        };
        let mut state = [self.0.like(1.0), self.0.like(0.0), self.0, self.1, power].map(|it| it.value).to_vec();
        while b.as_int(state[4]).is_some_and(|left| left != 0) {
            state = step(&state);
        }
        let total = unpack(&b.repeat_while(&state, |state| b.expr(state[4]).differs(0).value, step)).0;
        let divisor = total.only_if(power.less(0), self.real(1.0));
        (self.real(1.0) / divisor).only_if(power.less(0), total)
    }

    fn sinh(self) -> Self {
        Complex(self.0.call("sinh") * self.1.call("cos"), self.0.call("cosh") * self.1.call("sin"))
    }

    fn cosh(self) -> Self {
        Complex(self.0.call("cosh") * self.1.call("cos"), self.0.call("sinh") * self.1.call("sin"))
    }

    fn tanh(self) -> Self {
        let (s, t) = (self.0.call("tanh"), self.1.call("tan"));
        Complex(s, t) / Complex(s.like(1.0), s * t)
    }

    // The inverse functions are in Kahan's forms, from "Branch Cuts for Complex Elementary Functions".

    fn asin(self) -> Self {
        let (below, above) = ((self.negated() + 1.0).sqrt(), (self + 1.0).sqrt());
        Complex(self.0.math("atan2", &[(below * above).0]), (below.conjugate() * above).1.call("asinh"))
    }

    fn acos(self) -> Self {
        let (below, above) = ((self.negated() + 1.0).sqrt(), (self + 1.0).sqrt());
        Complex(2.0 * below.0.math("atan2", &[above.0]), (above.conjugate() * below).1.call("asinh"))
    }

    fn acosh(self) -> Self {
        let (below, above) = ((self + -1.0).sqrt(), (self + 1.0).sqrt());
        Complex((below.conjugate() * above).0.call("asinh"), 2.0 * below.1.math("atan2", &[above.0]))
    }

    fn atanh(self) -> Self {
        let Complex(x, y) = self;
        let real = 0.25 * (4.0 * x / ((1.0 - x) * (1.0 - x) + y * y)).call("log1p");
        Complex(real, 0.5 * (2.0 * y).math("atan2", &[(1.0 - x) * (1.0 + x) - y * y]))
    }
}

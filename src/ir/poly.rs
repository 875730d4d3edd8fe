//! Addresses and subscripts as polynomials, so that they can be compared.

use std::collections::BTreeMap;
use std::rc::Rc;

use num_integer::Integer;

use super::*;

/// A sum of products of values, with wrapping 64-bit coefficients. The empty product is the constant term.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Poly(Rc<BTreeMap<Vec<Value>, i64>>);

impl Poly {
    /// Larger polynomials are not expanded: their values stay unknowns.
    const MOST_TERMS: usize = 48;
    const HIGHEST_DEGREE: usize = 8;

    fn from_terms(terms: impl IntoIterator<Item = (Vec<Value>, i64)>) -> Poly {
        let mut sum = BTreeMap::new();
        for (product, factor) in terms {
            let total: &mut i64 = sum.entry(product).or_default();
            *total = total.wrapping_add(factor);
        }
        sum.retain(|_, factor| *factor != 0);
        Poly(Rc::new(sum))
    }

    fn terms(&self) -> impl Iterator<Item = (Vec<Value>, i64)> {
        self.0.iter().map(|(product, &factor)| (product.clone(), factor))
    }

    pub fn constant(number: i64) -> Poly {
        Poly::from_terms([(Vec::new(), number)])
    }

    /// `self + factor * other`
    pub fn plus(&self, factor: i64, other: &Poly) -> Poly {
        Poly::from_terms(self.terms().chain(other.terms().map(|(product, it)| (product, it.wrapping_mul(factor)))))
    }

    pub fn times(&self, other: &Poly) -> Poly {
        Poly::from_terms(self.terms().flat_map(|(left, x)| {
            other.terms().map(move |(mut product, y)| {
                product.extend(&left);
                product.sort();
                (product, x.wrapping_mul(y))
            })
        }))
    }

    pub fn constant_term(&self) -> i64 {
        self.0.get(&Vec::new()).copied().unwrap_or(0)
    }

    pub fn variable_part(&self) -> Poly {
        self.plus(-1, &Poly::constant(self.constant_term()))
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.0.keys().all(Vec::is_empty).then(|| self.constant_term())
    }

    /// `self - other`, if that is constant.
    pub fn distance(&self, other: &Poly) -> Option<i64> {
        let variable = |poly| Poly::variable_terms(poly);
        variable(self).eq(variable(other)).then(|| self.constant_term().wrapping_sub(other.constant_term()))
    }

    pub fn variable_terms(&self) -> impl Iterator<Item = (&Vec<Value>, &i64)> {
        self.0.iter().filter(|(product, _)| !product.is_empty())
    }

    /// The largest number that divides every variable term; zero if there is none.
    pub fn granule(&self) -> i64 {
        self.variable_terms().fold(0, |granule, (_, &factor)| granule.gcd(&(factor % (1 << 62))))
    }

    pub fn unknowns(&self) -> impl Iterator<Item = Value> {
        self.0.keys().flatten().copied()
    }

    /// Splits into `(start, step)` with `self = start + counter * step`, where neither uses a value in `varying`.
    pub fn linear_in(&self, counter: Value, varying: &Set<Value>) -> Option<(Poly, Poly)> {
        let (mut start, mut step) = (Vec::new(), Vec::new());
        for (mut product, factor) in self.terms() {
            let found = product.iter().position(|&value| value == counter).map(|index| product.remove(index));
            if product.iter().any(|value| varying.contains(value)) {
                return None;
            }
            if found.is_some() { &mut step } else { &mut start }.push((product, factor));
        }
        Some((Poly::from_terms(start), Poly::from_terms(step)))
    }

    /// Computes the polynomial as an integer.
    pub fn emit<'a>(&self, b: &'a Builder<'a>) -> Expr<'a> {
        let number = |value| b.cast(Cast::Bits, Type::INDEX, value);
        self.terms().fold(b.expr(b.index(0)), |sum, (product, factor)| {
            sum + product.iter().fold(sum.like(factor), |term, &value| term * number(value))
        })
    }

    /// The pointer that this is an offset from, if exactly one of its terms is a pointer.
    pub fn base(&self, values: &Values) -> Option<Value> {
        let mut pointers = self.unknowns().filter(|&value| values.ty(value) == Type::Ptr);
        pointers.next().filter(|&base| self.0.get(&vec![base]) == Some(&1) && pointers.next().is_none())
    }

    /// Computes the polynomial as an address, if it has a base.
    pub fn emit_address<'a>(&self, b: &'a Builder<'a>) -> Option<Expr<'a>> {
        let base = self.base(b)?;
        Some(b.expr(base).at(self.plus(-1, &Poly::from_terms([(vec![base], 1)])).emit(b)))
    }
}

/// Finds and remembers the polynomials of 64-bit integers and pointers.
pub struct Polys<'a> {
    values: &'a Values,
    known: Map<Value, Poly>,
    /// Whether an extent or trip count is taken to be above its floor of zero or one.
    is_positive: bool,
}

impl<'a> Polys<'a> {
    pub fn new(values: &'a Values) -> Self {
        Polys { values, known: Map::default(), is_positive: false }
    }

    /// For where no array is empty, every loop runs, and no bound overflows.
    pub fn of_positive(values: &'a Values) -> Self {
        Polys { is_positive: true, ..Polys::new(values) }
    }

    /// A number that is positive just if `condition` holds.
    pub fn margin(&mut self, condition: Value) -> Option<Poly> {
        let (Op::IntTest(test), args) = self.values.definition(condition)? else { return None };
        let (high, low) = if test.greater { (args[0], args[1]) } else { (args[1], args[0]) };
        let gap = self.of(high).plus(-1, &self.of(low)).plus(1, &Poly::constant(test.equal.into()));
        (test.less != test.greater && !test.unsigned).then_some(gap)
    }

    pub fn of(&mut self, value: Value) -> Poly {
        if let Some(poly) = self.known.get(&value) {
            return poly.clone();
        }
        let is_small = |poly: &Poly| {
            poly.0.len() <= Poly::MOST_TERMS && poly.0.keys().all(|product| product.len() <= Poly::HIGHEST_DEGREE)
        };
        let poly = self.expand(value).filter(is_small).unwrap_or_else(|| Poly::from_terms([(vec![value], 1)]));
        self.known.insert(value, poly.clone());
        poly
    }

    fn expand(&mut self, value: Value) -> Option<Poly> {
        let ty = self.values.ty(value);
        match self.values.as_constant(value) {
            Some(Constant::Int(number)) => return Some(Poly::constant(number as i64)),
            Some(Constant::Address(symbol, offset)) => {
                let base = self.values.constant(ty, Constant::Address(symbol, 0));
                return Some(Poly::from_terms([(vec![base], 1), (Vec::new(), offset)]));
            }
            _ => {}
        }
        let (op, args) =
            self.values.definition(value).filter(|_| ty.bits() == 64 || self.is_positive && ty == Type::I32)?;
        match (op, op.integer()) {
            (Op::Cast(Cast::SignExtend | Cast::ZeroExtend), _)
                if self.is_positive && self.values.ty(args[0]) == Type::I32 =>
            {
                Some(self.of(args[0]))
            }
            (Op::Alias, _) => Some(self.of(args[0])),
            (Op::Offset, _) | (_, Some(IntOp::Add)) => Some(self.of(args[0]).plus(1, &self.of(args[1]))),
            (_, Some(IntOp::Sub)) => Some(self.of(args[0]).plus(-1, &self.of(args[1]))),
            (_, Some(IntOp::Mul)) => Some(self.of(args[0]).times(&self.of(args[1]))),
            (Op::Select, _) if self.is_positive => {
                let floor = self.values.as_index(args[2]).filter(|floor| (0..=1).contains(floor))?;
                let (chosen, margin) = (self.of(args[1]), self.margin(args[0])?);
                (0..=floor).contains(&chosen.distance(&margin)?).then_some(chosen)
            }
            _ => None,
        }
    }
}

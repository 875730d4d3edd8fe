//! The names and parameters of the routines, in each precision and interface.

use super::Call;
use super::{lapack, routines};
use crate::ir::*;

pub(super) struct Routine {
    /// The name without its precision, the parameters, and `->` if it returns a number. See `Kind::of` for their marks.
    pub signature: &'static str,
    pub rule: fn(&Call),
}

impl Routine {
    fn name(&self) -> &'static str {
        self.signature.split(' ').next().unwrap_or_default()
    }

    fn all() -> impl Iterator<Item = &'static Routine> {
        routines::ROUTINES.iter().chain(lapack::ROUTINES)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A choice between two ways: the letter and the CBLAS constant for no, and those for yes.
    Option([(u8, i64); 2]),
    Integer,
    Scalar,
    Array(Role),
    Pivots(Role),
    Info,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Input,
    Output,
    Updated,
    /// Overwritten with a function of itself alone.
    Factored,
    /// One of the bands that are factored together. The rule reads it as it was before the call.
    Band,
    Workspace,
}

impl Role {
    pub fn is_written(self) -> bool {
        self != Role::Input
    }
}

impl Kind {
    fn of(word: &str) -> Kind {
        let role = match word.as_bytes()[0] {
            b'=' => Role::Output,
            b'+' => Role::Updated,
            b'~' => Role::Factored,
            b'!' => Role::Band,
            b'?' => Role::Workspace,
            _ => Role::Input,
        };
        match unmarked(word) {
            "layout" => Kind::Option([(0, 102), (0, 101)]),
            "trans" | "transb" => Kind::Option([(b'N', 111), (b'T', 112)]),
            "uplo" => Kind::Option([(b'L', 122), (b'U', 121)]),
            "diag" => Kind::Option([(b'N', 131), (b'U', 132)]),
            "side" => Kind::Option([(b'L', 141), (b'R', 142)]),
            "jobz" => Kind::Option([(b'N', 0), (b'V', 0)]),
            "alpha" | "beta" => Kind::Scalar,
            "a" | "b" | "c" | "x" | "y" | "w" | "work" => Kind::Array(role),
            "ipiv" | "iwork" => Kind::Pivots(role),
            "info" => Kind::Info,
            _ => Kind::Integer,
        }
    }
}

fn unmarked(word: &str) -> &str {
    word.trim_start_matches(|it: char| !it.is_alphabetic())
}

/// A routine under one of its symbols.
#[derive(Clone, Copy)]
pub struct Variant {
    pub(super) routine: &'static Routine,
    pub ty: Type,
    /// Whether it is the CBLAS form, which takes scalars by value.
    pub is_c: bool,
    pub(super) suffix: &'static str,
    /// The type of the integers that CBLAS takes.
    pub integer: Type,
}

impl std::fmt::Debug for Variant {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.symbol())
    }
}

impl Variant {
    /// The routine that `symbol` names, if a call with these types fits it.
    pub fn of_call(symbol: &str, args: &[Type], results: &[Type]) -> Option<Variant> {
        let mut variant = Variant::named(symbol)?;
        let kinds: Vec<Kind> = variant.params().map(|(_, kind)| kind).collect();
        let (given, lengths) = args.split_at_checked(kinds.len())?;
        let fits = |(&kind, &ty): (&Kind, &Type)| match kind {
            Kind::Option(_) | Kind::Integer if variant.is_c => ty.is_int(),
            Kind::Scalar if variant.is_c => ty == variant.ty,
            _ => ty == Type::Ptr,
        };
        // C callers declare the subroutines with any result, and pass the lengths of the options or do not.
        let is_fit = kinds.iter().zip(given).all(fits)
            && lengths.iter().all(|ty| ty.is_int())
            && if variant.is_function() { results == [variant.ty] } else { results.iter().all(|ty| ty.is_int()) };
        variant.integer = given[kinds.iter().position(|&kind| kind == Kind::Integer)?];
        is_fit.then_some(variant)
    }

    pub(super) fn named(symbol: &str) -> Option<Variant> {
        let (is_c, name) = symbol.strip_prefix("cblas_").map_or((false, symbol), |name| (true, name));
        let (ty, name) = match name.split_at_checked(1)? {
            ("s", name) => (Type::Float(Precision::Single), name),
            ("d", name) => (Type::DOUBLE, name),
            _ => return None,
        };
        // The longer endings are those of libraries with 64-bit integers.
        ["", "_", "_64", "_64_", "64_"].into_iter().find_map(|suffix| {
            let routine = Routine::all().find(|routine| name.strip_suffix(suffix) == Some(routine.name()))?;
            let is_lapack = routine.signature.ends_with("info");
            (!(is_c && is_lapack)).then_some(Variant { routine, ty, is_c, suffix, integer: Type::I32 })
        })
    }

    /// Another routine of the same library.
    pub(super) fn sibling(self, name: &str) -> Variant {
        let routine = Routine::all().find(|routine| routine.name() == name);
        Variant { routine: routine.expect("rules call only routines that have rules"), ..self }
    }

    pub(super) fn symbol(self) -> String {
        let letter = if self.ty == Type::DOUBLE { 'd' } else { 's' };
        format!("{}{letter}{}{}", if self.is_c { "cblas_" } else { "" }, self.routine.name(), self.suffix)
    }

    pub fn is(self, name: &str) -> bool {
        self.routine.name() == name
    }

    pub fn is_function(self) -> bool {
        self.routine.signature.ends_with("->")
    }

    pub(super) fn has_matrix(self) -> bool {
        self.routine.signature.contains(" ld")
    }

    pub fn params(self) -> impl Iterator<Item = (&'static str, Kind)> {
        let layout = (self.is_c && self.has_matrix()).then_some("layout");
        let words = self.routine.signature.split(' ').skip(1).filter(|&word| word != "->");
        layout.into_iter().chain(words).map(|word| (unmarked(word), Kind::of(word)))
    }

    pub fn position(self, name: &str) -> Option<usize> {
        self.params().position(|(it, _)| it == name)
    }

    /// The type of the scalar that a parameter points at, if the routine reads one there.
    pub fn referent(self, kind: Kind) -> Option<Type> {
        match kind {
            _ if self.is_c => None,
            Kind::Option(_) => Some(Type::BYTE),
            // If the library has longer integers, this is their low half.
            Kind::Integer => Some(Type::I32),
            Kind::Scalar => Some(self.ty),
            _ => None,
        }
    }

    /// The operands of a lifted call, with the values of its scalars in place of their addresses, and then its result.
    /// That and `info` are zero, as they are not known yet.
    pub fn givens(self, values: &Values, args: &[Value]) -> Vec<Value> {
        let count = self.params().filter_map(|(_, kind)| self.referent(kind)).count();
        let mut loaded = args[args.len() - count..].iter().copied();
        let given = |((_, kind), &arg)| match kind {
            Kind::Info => values.index(0),
            _ => self.referent(kind).and_then(|_| loaded.next()).unwrap_or(arg),
        };
        self.params().zip(args).map(given).chain([values.zero(self.ty)]).collect()
    }

    /// The result counts as a last parameter.
    pub fn kind(self, param: usize) -> Kind {
        self.params().nth(param).map_or(Kind::Scalar, |(_, kind)| kind)
    }

    /// The type of the elements of an operand, if it is an array.
    pub fn element(self, operand: usize) -> Option<Type> {
        match self.kind(operand) {
            Kind::Array(_) => Some(self.ty),
            Kind::Pivots(_) => Some(Type::I32),
            _ => None,
        }
    }

    /// The arrays that receive derivatives from other operands.
    pub fn outputs(self, args: &[Value]) -> impl Iterator<Item = Value> {
        self.arrays(args, &[Role::Output, Role::Updated])
    }

    /// The arrays that receive derivatives from each other.
    pub fn bands(self, args: &[Value]) -> impl Iterator<Item = Value> {
        self.arrays(args, &[Role::Band])
    }

    fn arrays(self, args: &[Value], roles: &[Role]) -> impl Iterator<Item = Value> {
        let is_wanted = |kind| matches!(kind, Kind::Array(role) if roles.contains(&role));
        self.params().zip(args).filter_map(move |((_, kind), &arg)| is_wanted(kind).then_some(arg))
    }

    /// Its scalars do not count as read, because their values are further operands.
    pub fn effects(self, callee: Callee) -> Effects {
        let reach = |test: fn(Kind) -> bool| {
            let of_param = |(_, kind)| if test(kind) { Reach::Pointee } else { Reach::Nothing };
            self.params().map(of_param).chain([Reach::Nothing]).collect()
        };
        Effects {
            reads: reach(|kind| matches!(kind, Kind::Array(Role::Input | Role::Updated | Role::Factored | Role::Band))),
            writes: reach(|kind| match kind {
                Kind::Array(role) | Kind::Pivots(role) => role.is_written(),
                kind => kind == Kind::Info,
            }),
            is_passive: false,
            rule: Some(std::rc::Rc::new(self)),
            ..Effects::passive(callee)
        }
    }
}

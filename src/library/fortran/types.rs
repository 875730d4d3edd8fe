//! Fortran's types, as flang's descriptors and type tables describe them.

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::ir::{Precision, Symbol, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Derived(u32);
entity_impl!(Derived);

/// The categories in the order in which flang numbers them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Category {
    Integer,
    Unsigned,
    Real,
    Complex,
    Character,
    Logical,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Intrinsic {
    pub category: Category,
    pub kind: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Element {
    Intrinsic(Intrinsic),
    Derived(Derived),
}

/// A descriptor's type code for every derived type.
pub const DERIVED_CODE: i64 = 42;

/// The type code of each kind of each category.
const CODES: [(Category, &[(i64, i64)]); 6] = [
    (Category::Integer, &[(1, 7), (2, 8), (4, 9), (8, 10), (16, 11)]),
    (Category::Unsigned, &[(1, 45), (2, 46), (4, 47), (8, 48), (16, 49)]),
    (Category::Real, &[(2, 25), (3, 26), (4, 27), (8, 28), (10, 29), (16, 31)]),
    (Category::Complex, &[(2, 32), (3, 33), (4, 34), (8, 35), (10, 36), (16, 38)]),
    (Category::Character, &[(1, 40), (2, 43), (4, 44)]),
    (Category::Logical, &[(1, 39), (2, 13), (4, 14), (8, 15)]),
];

impl Intrinsic {
    fn all() -> impl Iterator<Item = (Intrinsic, i64)> {
        let kinds = |(category, kinds): (Category, &'static [(i64, i64)])| {
            kinds.iter().map(move |&(kind, code)| (Intrinsic { category, kind }, code))
        };
        CODES.into_iter().flat_map(kinds)
    }

    pub fn numbered(category: i64, kind: i64) -> Option<Intrinsic> {
        Self::all().map(|(it, _)| it).find(|it| it.category as i64 == category && it.kind == kind)
    }

    pub fn with_code(code: i64) -> Option<Intrinsic> {
        Self::all().find(|&(_, it)| it == code).map(|(it, _)| it)
    }

    pub fn code(self) -> i64 {
        Self::all().find(|&(it, _)| it == self).expect("every type is in the table").1
    }

    /// The type of a value, of each half of a complex value, or of each character.
    pub fn scalar(self) -> Type {
        match (self.category, self.kind) {
            (Category::Real | Category::Complex, kind) => Type::Float(match kind {
                2 => Precision::Half,
                3 => Precision::Brain,
                4 => Precision::Single,
                8 => Precision::Double,
                10 => Precision::Extended,
                _ => Precision::Quad,
            }),
            (_, kind) => Type::Int(kind as u32 * 8),
        }
    }

    pub fn parts(self) -> i64 {
        if self.category == Category::Complex { 2 } else { 1 }
    }
}

impl Element {
    pub fn code(self) -> i64 {
        self.intrinsic().map_or(DERIVED_CODE, Intrinsic::code)
    }

    pub fn intrinsic(self) -> Option<Intrinsic> {
        if let Element::Intrinsic(intrinsic) = self { Some(intrinsic) } else { None }
    }

    pub fn derived(self) -> Option<Derived> {
        if let Element::Derived(derived) = self { Some(derived) } else { None }
    }

    pub fn is_character(self) -> bool {
        self.intrinsic().is_some_and(|it| it.category == Category::Character)
    }
}

/// What a descriptor is expected to describe. Models check it when they run, so it need only be likely.
#[derive(Clone, Default)]
pub struct Form {
    pub rank: Option<usize>,
    /// The types that its elements can have. Empty if nothing is known.
    pub elements: Vec<Element>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Genre {
    Data,
    Pointer,
    Allocatable,
}

pub struct Component {
    pub offset: i64,
    pub genre: Genre,
    /// `None` for `class(*)`.
    pub element: Option<Element>,
    pub rank: usize,
    /// The extents and character length of a data component.
    pub extents: Vec<i64>,
    pub length: i64,
    pub initial: Option<Symbol>,
}

/// When the runtime calls a type-bound procedure by itself.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Assignment,
    Read,
    ElementalFinal,
    AssumedRankFinal,
    Final { rank: usize },
}

pub struct Binding {
    pub occasion: Occasion,
    pub procedure: &'static str,
    /// One bit for each argument that is passed by descriptor.
    pub described: i64,
}

pub struct Record {
    /// The type's table, whose address stands for the type in descriptors.
    pub table: Symbol,
    pub bytes: i64,
    /// If there is one, it is also the first component.
    pub parent: Option<Derived>,
    pub components: Vec<Component>,
    /// The offset and first target of each procedure pointer.
    pub procedures: Vec<(i64, Option<Symbol>)>,
    pub bindings: Vec<Binding>,
    pub needs_initialization: bool,
    pub needs_destruction: bool,
    pub needs_finalization: bool,
}

impl Record {
    pub fn binding(&self, occasion: Occasion) -> Option<&Binding> {
        self.bindings.iter().find(|binding| binding.occasion == occasion)
    }
}

/// The derived types of a module.
#[derive(Default)]
pub struct Records(pub PrimaryMap<Derived, Record>);

impl Records {
    /// `derived`, its parent, and so on.
    pub fn lineage(&self, derived: Derived) -> impl Iterator<Item = Derived> {
        std::iter::successors(Some(derived), |&it| self.0[it].parent)
    }

    /// The dynamic types that go with a declared type. The tables do not say what is polymorphic.
    pub fn extensions(&self, declared: Option<Element>) -> Vec<Element> {
        let all = self.0.keys();
        match declared {
            Some(Element::Derived(base)) => {
                all.filter(|&it| self.lineage(it).any(|it| it == base)).map(Element::Derived).collect()
            }
            Some(intrinsic) => vec![intrinsic],
            None => {
                let is_usual = |it: &Intrinsic| match it.category {
                    Category::Unsigned => false,
                    Category::Character => it.kind == 1,
                    _ => matches!(it.kind, 4 | 8),
                };
                let usual = Intrinsic::all().map(|(it, _)| it).filter(is_usual);
                usual.map(Element::Intrinsic).chain(all.map(Element::Derived)).collect()
            }
        }
    }

    /// Whether a value of the type can own, at any depth, another that is related to it.
    pub fn is_recursive(&self, derived: Derived) -> bool {
        let mut owned = indexmap::IndexSet::from([derived]);
        let mut next = 0;
        while let Some(&owner) = owned.get_index(next) {
            for component in self.0[owner].components.iter().filter(|it| it.genre != Genre::Pointer) {
                let types = match component.genre {
                    Genre::Allocatable => self.extensions(component.element),
                    _ => Vec::from_iter(component.element),
                };
                if types.contains(&Element::Derived(derived)) {
                    return true;
                }
                owned.extend(types.into_iter().filter_map(Element::derived));
            }
            next += 1;
        }
        false
    }
}

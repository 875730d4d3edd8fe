//! Reads and writes flang's descriptors.

use super::Model;
use super::array::{Array, Dimension};
use super::types::*;
use crate::ir::*;

// The fields after the data's address. The dimensions are followed by the addendum, which names a derived type.
pub const ELEMENT_BYTES: i64 = 8;
pub const VERSION: i64 = 16;
pub const RANK: i64 = 20;
pub const CODE: i64 = 21;
const ATTRIBUTE: i64 = 22;
const FLAGS: i64 = 23;
pub const DIMENSION_BYTES: i64 = 24;
const ADDENDUM_BYTES: i64 = 16;

pub const CURRENT_VERSION: i64 = 20240719;
const HAS_ADDENDUM: i64 = 1;

/// Where a dimension starts. That after the last is the addendum.
pub fn dimension_offset(dimension: usize) -> i64 {
    (dimension as i64 + 1) * DIMENSION_BYTES
}

/// The size of a descriptor that has an addendum.
pub fn descriptor_bytes(rank: usize) -> i64 {
    dimension_offset(rank) + ADDENDUM_BYTES
}

#[derive(Clone, Copy)]
pub enum Attribute {
    Other,
    Pointer,
    Allocatable,
}

#[derive(Clone)]
pub struct Descriptor<'a> {
    pub model: &'a Model<'a>,
    pub address: Expr<'a>,
    pub rank: usize,
    /// The types that its elements can have.
    pub elements: Vec<Element>,
    /// Whether its strides follow from its extents, as those of an allocatable do.
    pub is_contiguous: bool,
}

impl<'a> Descriptor<'a> {
    pub fn new(model: &'a Model<'a>, address: Expr<'a>, rank: usize, elements: Vec<Element>) -> Self {
        Descriptor { model, address, rank, elements, is_contiguous: false }
    }

    pub fn contiguous(self) -> Self {
        Descriptor { is_contiguous: true, ..self }
    }

    fn byte(&self, field: i64) -> Expr<'a> {
        self.address.at(field).load(Type::BYTE)
    }

    fn set(&self, field: i64, ty: Type, number: i64) {
        self.address.at(field).store(self.model.int(ty, number));
    }

    fn addendum(&self) -> Expr<'a> {
        self.address.at(dimension_offset(self.rank))
    }

    fn may_have_addendum(&self) -> bool {
        self.elements.iter().any(|it| it.derived().is_some())
    }

    pub fn base(&self) -> Expr<'a> {
        self.address.load(Type::Ptr)
    }

    pub fn is_allocated(&self) -> Expr<'a> {
        self.base().differs(0)
    }

    pub fn nullify(&self) {
        self.set(0, Type::Ptr, 0);
    }

    pub fn element_bytes(&self) -> Expr<'a> {
        self.address.at(ELEMENT_BYTES).load(Type::INDEX)
    }

    pub fn is_allocatable(&self) -> Expr<'a> {
        self.byte(ATTRIBUTE).equals(Attribute::Allocatable as i64)
    }

    pub fn set_attribute(&self, attribute: Expr<'a>) {
        self.address.at(ATTRIBUTE).store(attribute.resize(Type::BYTE));
    }

    pub fn dimensions(&self) -> Vec<Dimension<'a>> {
        let dimension = |index| {
            let [lower, extent, stride] = [0, 8, 16].map(|it| self.address.at(dimension_offset(index) + it));
            Dimension {
                lower: lower.load(Type::INDEX),
                extent: extent.load(Type::INDEX),
                stride: stride.load(Type::INDEX),
            }
        };
        (0..self.rank).map(dimension).collect()
    }

    pub fn set_dimensions(&self, dimensions: &[Dimension<'a>]) {
        for (index, it) in dimensions.iter().enumerate() {
            let fields = [(0, it.lower), (8, it.extent), (16, it.stride)];
            fields.into_iter().for_each(|(at, value)| self.address.at(dimension_offset(index) + at).store(value));
        }
    }

    /// The data, taken to be of type `element`.
    pub fn view(&self, element: Element) -> Array<'a> {
        let mut array = self.model.scalar(self.base(), element).with_dimensions(self.dimensions());
        if element.is_character() {
            array.element_bytes = self.element_bytes();
        }
        if self.is_contiguous { array.bounded_like(&array) } else { array }
    }

    pub fn holds(&self, element: Element) -> Expr<'a> {
        let (model, has_code) = (self.model, self.byte(CODE).equals(element.code()));
        let Some(derived) = element.derived() else { return has_code };
        let is_named = || vec![self.addendum().load(Type::Ptr).equals(model.address(model.record(derived).table))];
        model.either(has_code, is_named, || vec![has_code])[0]
    }

    pub fn check_rank(&self) {
        self.model.require(self.byte(RANK).equals(self.rank as i64), UNFORESEEN);
    }

    /// Emits `body` for each of `elements`, to run if the data has that type, and `otherwise` for any other type.
    pub fn select(&self, elements: &[Element], body: &dyn Fn(Array<'a>), otherwise: &dyn Fn()) {
        let Some((&first, rest)) = elements.split_first() else { return otherwise() };
        self.model.choose(self.holds(first), || body(self.view(first)), || self.select(rest, body, otherwise));
    }

    /// Emits `body` for each type that the data can have.
    pub fn typed(&self, body: impl Fn(Array<'a>)) {
        self.check_rank();
        self.select(&self.elements, &body, &|| self.model.stop(UNFORESEEN));
    }

    /// Emits `body` for the derived types that pass `test`, and nothing for other data.
    pub fn where_derived(&self, test: impl Fn(&Record) -> bool, body: impl Fn(Array<'a>)) {
        let passes = |it: &Element| it.derived().is_some_and(|it| test(self.model.record(it)));
        let (chosen, others): (Vec<Element>, Vec<Element>) = self.elements.iter().copied().partition(passes);
        if self.may_have_addendum() {
            // A type from another file may need what its parent does not.
            let is_known = || {
                others
                    .iter()
                    .filter(|it| it.derived().is_some())
                    .fold(self.model.truth(false), |or, &it| or | self.holds(it))
            };
            self.byte(CODE).equals(DERIVED_CODE).then(|| {
                self.check_rank();
                self.select(&chosen, &body, &|| self.model.require(is_known(), UNFORESEEN));
            });
        }
    }

    /// The data, if it can have only one type, and that is intrinsic.
    pub fn array(&self) -> Option<Array<'a>> {
        let [element @ Element::Intrinsic(_)] = self.elements[..] else { return None };
        self.check_rank();
        self.model.require(self.holds(element), UNFORESEEN);
        Some(self.view(element))
    }

    /// Makes it describe `array`, and leaves its attribute and flags.
    pub fn describe(&self, array: &Array<'a>) {
        self.address.store(array.base);
        self.set_type(array);
        self.set_dimensions(&array.dimensions);
    }

    pub fn set_type(&self, array: &Array<'a>) {
        self.address.at(ELEMENT_BYTES).store(array.element_bytes);
        self.set(CODE, Type::BYTE, array.element.code());
        match array.element.derived() {
            Some(derived) => self.addendum().store(self.model.address(self.model.record(derived).table)),
            None if self.may_have_addendum() => self.addendum().store(self.model.null()),
            None => {}
        }
    }

    /// Writes every field of a descriptor that held nothing.
    pub fn establish(&self, array: &Array<'a>, attribute: Attribute) {
        self.set(VERSION, Type::I32, CURRENT_VERSION);
        self.set(RANK, Type::BYTE, self.rank as i64);
        self.set(ATTRIBUTE, Type::BYTE, attribute as i64);
        self.set(FLAGS, Type::BYTE, if self.may_have_addendum() { HAS_ADDENDUM } else { 0 });
        self.describe(array);
    }

    /// Marks it as having no type, as `class(*)` has until it is allocated.
    pub fn forget_type(&self) {
        self.set(ELEMENT_BYTES, Type::INDEX, 0);
        self.set(CODE, Type::BYTE, -1);
        self.addendum().store(self.model.null());
    }

    fn copy_fields(&self, from: &Descriptor<'a>, fields: &[(i64, Type)]) {
        fields.iter().for_each(|&(at, ty)| self.address.at(at).store(from.address.at(at).load(ty)));
    }

    /// Takes the dynamic type and length of `from`.
    pub fn copy_type(&self, from: &Descriptor<'a>) {
        self.copy_fields(from, &[(ELEMENT_BYTES, Type::INDEX), (CODE, Type::BYTE)]);
        if self.may_have_addendum() || from.may_have_addendum() {
            self.has_addendum().then(|| {
                let table = || vec![from.addendum().load(Type::Ptr)];
                self.addendum().store(self.model.either(from.has_addendum(), table, || vec![self.model.null()])[0]);
            });
        }
    }

    fn has_addendum(&self) -> Expr<'a> {
        (self.byte(FLAGS) & HAS_ADDENDUM).differs(0)
    }

    /// Makes it describe what `from` does, and leaves its attribute and flags.
    pub fn associate(&self, from: &Descriptor<'a>) {
        self.address.store(from.base());
        self.copy_type(from);
        self.set_dimensions(&from.dimensions());
    }

    /// A copy on the stack.
    pub fn duplicate(&self) -> Descriptor<'a> {
        let copy = Descriptor { address: stack_descriptor(self.model, self.rank), ..self.clone() };
        copy.copy(self);
        copy
    }

    /// Emits `body` for this rank and each higher one up to seven, the most that older standards allow.
    pub fn of_any_rank(&self, body: &dyn Fn(&Descriptor<'a>)) {
        const HIGHEST_RANK: usize = 7;
        let is_last = self.model.truth(self.rank == HIGHEST_RANK) | self.byte(RANK).equals(self.rank as i64);
        self.model.choose(
            is_last,
            || body(self),
            || Descriptor { rank: self.rank + 1, ..self.clone() }.of_any_rank(body),
        );
    }

    pub fn copy(&self, from: &Descriptor<'a>) {
        self.copy_fields(
            from,
            &[(VERSION, Type::I32), (RANK, Type::BYTE), (ATTRIBUTE, Type::BYTE), (FLAGS, Type::BYTE)],
        );
        self.associate(from);
    }
}

impl<'a> Array<'a> {
    /// Writes a descriptor of the array to `address`.
    pub fn describe_at(&self, address: Expr<'a>, attribute: Attribute) {
        let descriptor = Descriptor::new(self.model, address, self.rank(), vec![self.element]);
        descriptor.establish(self, attribute);
    }

    /// The address of a new descriptor of the array.
    pub fn described(&self) -> Expr<'a> {
        let address = stack_descriptor(self.model, self.rank());
        self.describe_at(address, Attribute::Other);
        address
    }
}

fn stack_descriptor<'a>(model: &Model<'a>, rank: usize) -> Expr<'a> {
    let (b, bytes) = (model.b, descriptor_bytes(rank));
    b.expr(b.at_level(0, || b.allocate(Storage::Stack, b.index(bytes))))
}

const UNFORESEEN: &str = "ferrozyme: a value has a type or rank that was not known when its derivative was compiled. \
                          If its type is defined in another file, build both with -flto";

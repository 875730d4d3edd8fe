//! A part is the record of one buffer's share in one message, in one lane: all that a second sweep needs of it.

use super::abi::*;
use super::calls::Role;
use super::datatypes::{extent, floats, is_basic, size};
use super::steps::*;
use crate::ir::*;

/// What happens between a shadow and the derivatives in a message. Each bit is one pass.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Access {
    Read = 1,
    /// Reads and clears.
    Take = 3,
    Add = 4,
    /// Clears and adds.
    Write = 6,
}

impl Access {
    pub(super) const CLEAR: i64 = 2;
}

/// Some elements of a buffer. If the shadow is the pointer itself, derivatives are in the table, or else there are none.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub pointer: Expr<'a>,
    pub shadow: Expr<'a>,
    pub table: Expr<'a>,
    pub count: Expr<'a>,
    pub datatype: Expr<'a>,
}

impl<'a> View<'a> {
    fn fields(self) -> [Expr<'a>; 5] {
        [self.pointer, self.shadow, self.table, self.count, self.datatype]
    }

    pub fn either(test: Expr<'a>, yes: impl FnOnce() -> View<'a>, no: impl FnOnce() -> View<'a>) -> View<'a> {
        let all = |view: View| view.fields().map(|it| it.value).to_vec();
        let chosen = test.builder.either(test.value, || all(yes()), || all(no()));
        let [pointer, shadow, table, count, datatype] = std::array::from_fn(|index| test.like(chosen[index]));
        View { pointer, shadow, table, count, datatype }
    }

    pub fn is_in_place(self) -> Expr<'a> {
        self.pointer.equals(IN_PLACE)
    }

    pub fn or_in_place(self, other: impl FnOnce() -> View<'a>) -> View<'a> {
        View::either(self.is_in_place(), other, || self)
    }

    pub fn has_shadow(self) -> Expr<'a> {
        self.shadow.differs(self.pointer) | self.table.differs(0)
    }

    pub fn bytes(self) -> Expr<'a> {
        wide(self.count) * size(self.datatype)
    }

    pub fn refuse_bottom(self) {
        let message = "ferrozyme: MPI_BOTTOM cannot be used in differentiated code. Name the buffer in the call\n";
        self.pointer.equals(0).then(|| stop_if(self.bytes().greater(0), message));
    }

    /// A part for it, with `spare` bytes at the end.
    pub fn part(self, comm: Expr<'a>, peer: Expr<'a>, spare: Expr<'a>) -> Part<'a> {
        Part(Step::NewPart.get(&[&self.fields()[..], &[comm, peer, spare]].concat(), Type::Ptr))
    }

    /// The elements, packed at `offset` in new memory.
    pub fn pack(self, offset: i64) -> Expr<'a> {
        let (b, bytes) = (self.pointer.builder, self.bytes());
        stop_if(bytes.greater(i64::from(i32::MAX)), TOO_LONG);
        let (memory, room) = (allocate(bytes + offset), bytes.resize(Type::I32));
        let args = [self.pointer, self.count, self.datatype, memory.at(offset), room, position(b), int(b, COMM_WORLD)];
        call("MPI_Pack", &args);
        memory
    }

    pub fn unpack(self, packed: Expr<'a>) {
        let (b, room) = (packed.builder, self.bytes().resize(Type::I32));
        call("MPI_Unpack", &[packed, room, position(b), self.pointer, self.count, self.datatype, int(b, COMM_WORLD)]);
    }

    /// The offset of the lowest byte of the elements, and how far they reach from there.
    pub fn span(self) -> (Expr<'a>, Expr<'a>) {
        let [low, reach] = ask("MPI_Type_get_true_extent", &[self.datatype], Type::INDEX);
        let last = wide(self.count - 1) * extent(self.datatype);
        (low + last.min(0), reach + last.max(-last))
    }
}

fn position<'a>(b: &'a Builder<'a>) -> Expr<'a> {
    let position = slot(b, 4);
    position.store(int(b, 0));
    position
}

pub const TOO_LONG: &str =
    "ferrozyme: an MPI message is too long for its derivatives. Send it in pieces of under 2 GiB\n";

#[derive(Clone, Copy)]
pub struct Field(i64, Type);

pub const NEXT: Field = Field(0, Type::Ptr);
const POINTER: Field = Field(8, Type::Ptr);
const SHADOW: Field = Field(16, Type::Ptr);
const TABLE: Field = Field(24, Type::Ptr);
const BYTES: Field = Field(32, Type::INDEX);
pub const FLOAT_COUNT: Field = Field(40, Type::I32);
const DATATYPE: Field = Field(44, Type::I32);
pub const COMM: Field = Field(48, Type::I32);
pub const PEER: Field = Field(52, Type::I32);
// Of a message between two ranks.
pub const TAG: Field = Field(56, Type::I32);
pub const REQUEST: Field = Field(60, Type::I32);
pub const IS_DUE: Field = Field(64, Type::I32);
// Of a collective.
pub const IS_SOURCE: Field = Field(56, Type::I32);
pub const FLOW: Field = Field(60, Type::I32);
pub const MASK_LENGTH: Field = Field(64, Type::I32);
/// What it received, packed, if its time step may run again.
pub const CONTENTS: Field = Field(72, Type::Ptr);
pub const SPARE: i64 = 80;

#[derive(Clone, Copy)]
pub struct Part<'a>(pub Expr<'a>);

impl<'a> Part<'a> {
    pub fn get(self, field: Field) -> Expr<'a> {
        self.0.at(field.0).load(field.1)
    }

    pub fn set(self, field: Field, value: Expr) {
        self.0.at(field.0).store(value);
    }

    pub fn set_int(self, field: Field, number: i64) {
        self.set(field, int(self.0.builder, number));
    }

    pub fn view(self) -> View<'a> {
        let [pointer, shadow, table, datatype] = [POINTER, SHADOW, TABLE, DATATYPE].map(|it| self.get(it));
        let size = size(datatype).max(1);
        View { pointer, shadow, table, datatype, count: ((self.get(BYTES) + size - 1) / size).resize(Type::I32) }
    }

    /// Says how long the message is, which need not be a whole number of elements.
    pub fn measure(self, bytes: Expr<'a>) {
        self.set(BYTES, bytes);
        let count = floats(self.get(DATATYPE), bytes, self.view().has_shadow());
        stop_if(count.greater(i64::from(i32::MAX)), TOO_LONG);
        self.set(FLOAT_COUNT, count.resize(Type::I32));
    }

    pub fn wire_bytes(self) -> Expr<'a> {
        wide(self.get(FLOAT_COUNT)) * 8
    }

    /// Moves derivatives between the shadow and the doubles at `wire`.
    pub fn transfer(self, wire: Expr<'a>, access: Access) {
        let may_repeat = !is_basic(self.get(DATATYPE)) & wire.builder.bool(access == Access::Add);
        may_repeat.then(|| _ = Step::AddRepeated.run(&[self.0, wire]));
        (!may_repeat).then(|| _ = Step::Transfer.run(&[self.0, wire, int(wire.builder, access as i64)]));
    }
}

/// Calls `visit`, which may free or relink it, on each part of a list.
pub fn each_part<'a>(list: Expr<'a>, visit: impl FnOnce(Part<'a>)) {
    each_node(list, |node| visit(Part(node)));
}

pub fn create([pointer, shadow, table, count, datatype, comm, peer, spare]: [Expr; 8]) -> Part {
    let (part, view) = (Part(zeros(spare + SPARE)), View { pointer, shadow, table, count, datatype });
    view.refuse_bottom();
    let fields =
        [(POINTER, pointer), (SHADOW, shadow), (TABLE, table), (DATATYPE, datatype), (COMM, comm), (PEER, peer)];
    fields.into_iter().for_each(|(field, value)| part.set(field, value));
    part.measure(view.bytes());
    part
}

pub fn dispose(list: Expr, is_forward: bool) {
    each_node(list, if is_forward { free } else { free_later });
}

/// Parts may still name the datatype or communicator, so it lives until the hook call ends.
pub fn free_handle_later(operands: Operands) -> Expr {
    let (handle, b) = (operands.get(Role::Handle), operands.args[0].builder);
    let kept = allocate(wide(int(b, 4)));
    free_later(kept);
    kept.store(handle.load(Type::I32));
    b.emit(
        Op::Runtime(Routine::CallLater),
        &[kept.value, b.constant(Type::Ptr, Constant::Function(operands.call.name))],
        &[],
    );
    handle.store(int(b, if operands.call.name == "MPI_Type_free" { DATATYPE_NULL } else { COMM_NULL }));
    int(b, 0)
}

/// A buffer without a shadow gives zeros, and takes nothing.
pub fn transfer([part, wire, mode]: [Expr; 3]) {
    let (b, part) = (wire.builder, Part(part));
    let (view, changes) = (part.view(), mode.differs(Access::Read as i64));
    let is_void = !view.has_shadow() | part.get(FLOAT_COUNT).equals(0);
    (is_void & (mode & Access::Read as i64).differs(0)).then(|| b.clear(wire.value, part.wire_bytes().value));
    (!is_void).then(|| {
        with_shadow(view, changes, |shadow| {
            let is_packed = is_basic(view.datatype);
            let packed = either(is_packed, || shadow, || View { pointer: shadow, ..view }.pack(0));
            Step::Convert.get(&[view.datatype, part.get(BYTES), packed, wire, mode], Type::INDEX);
            (!is_packed).then(|| {
                changes.then(|| View { pointer: shadow, ..view }.unpack(packed));
                free(packed);
            });
        });
    });
}

/// A datatype that is sent may list an element several times, and unpacking would keep only one of its terms. So each
/// float is given a label, and those that read back the same label share one sum.
pub fn add_repeated([part, wire]: [Expr; 2]) {
    /// Labels are the normal floats in order, which single precision keeps apart too.
    const FIRST_LABEL: i64 = 1 << 23;
    let (part, single) = (Part(part), Type::Float(Precision::Single));
    part.view().has_shadow().then(|| {
        let ([sums, labels], count) = ([(); 2].map(|()| allocate(part.wire_bytes())), part.get(FLOAT_COUNT));
        let [sum, label, term] = [sums, labels, wire].map(|array| move |index| array.at(wide(index) * 8));
        part.transfer(sums, Access::Read);
        each_below(count, |index| {
            label(index).store((index + FIRST_LABEL).cast(Cast::Bits, single).cast(Cast::Round, Type::DOUBLE));
        });
        part.transfer(labels, Access::Write);
        part.transfer(labels, Access::Read);
        let shared_sum = |index| {
            sum(label(index).load(Type::DOUBLE).cast(Cast::Round, single).cast(Cast::Bits, Type::I32) - FIRST_LABEL)
        };
        each_below(count, |index| {
            let total = shared_sum(index);
            total.store(total.load(Type::DOUBLE) + term(index).load(Type::DOUBLE));
        });
        each_below(count, |index| sum(index).store(shared_sum(index).load(Type::DOUBLE)));
        part.transfer(sums, Access::Write);
        [sums, labels].into_iter().for_each(free);
    });
}

/// Runs `body` on the shadow. One that is scattered over the pages of a table is copied together, and back if it `changes`.
fn with_shadow<'a>(view: View<'a>, changes: Expr<'a>, body: impl FnOnce(Expr<'a>)) {
    let (b, is_sparse) = (changes.builder, view.shadow.equals(view.pointer));
    let (low, bytes) = view.span();
    let each_page = |visit: &dyn Fn(Expr<'a>, Expr<'a>, Expr<'a>)| {
        let next = |done: &[Value]| {
            let (done, address) = (b.expr(done[0]), view.pointer.at(low + done[0]));
            let page = b.emit(Op::Runtime(Routine::Shadow), &[view.table.value, address.value], &[Type::Ptr])[0];
            let length = (bytes - done).min(-(address.cast(Cast::Bits, Type::INDEX) & (PAGE_BYTES - 1)) + PAGE_BYTES);
            visit(b.expr(page), done, length);
            vec![(done + length).value]
        };
        b.repeat_while(&[b.index(0)], |done| bytes.greater(done[0]).value, next);
    };
    let gather = || {
        let memory = allocate(bytes);
        each_page(&|page, offset, length| copy(memory.at(offset), page, length));
        memory.at(-low)
    };
    let shadow = either(is_sparse, gather, || view.shadow);
    body(shadow);
    is_sparse.then(|| {
        changes.then(|| each_page(&|page, offset, length| copy(page, shadow.at(low + offset), length)));
        free(shadow.at(low));
    });
}

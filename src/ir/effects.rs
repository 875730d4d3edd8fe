//! The effects of instructions that we run as they are.

use std::any::Any;
use std::rc::Rc;

use bitflags::bitflags;

bitflags! {
    /// Where the objects of a class come from, and who else can reach them.
    #[derive(Clone, Copy, Default, PartialEq, Debug)]
    pub struct Sources: u16 {
        /// Allocated by the program.
        const LOCAL = 1;
        /// The user supplies, or receives, its shadow.
        const GIVEN = 1 << 1;
        /// It existed before the call, and has no shadow.
        const FOREIGN = 1 << 2;
        /// Foreign, and of unknown extent.
        const UNSIZED = 1 << 3;
        /// Other code can put pointers in it and take them out.
        const OPEN = 1 << 4;
        /// May overlap any addressable memory.
        const WILD = 1 << 5;
        /// A wild pointer may lead to it.
        const ADDRESSABLE = 1 << 6;
        /// A procedure that we cannot see may reach it.
        const EXPOSED = 1 << 7;
        /// Reached through an integer that we could not follow.
        const FORGED = 1 << 8;
        /// A parameter points straight at it.
        const ARGUMENT = 1 << 9;
        /// The allocator is asked about it, so it must stay on the heap.
        const MEASURED = 1 << 10;
        /// Foreign data of a Fortran allocatable, whose descriptor gives its extent.
        const OWNED = 1 << 11;
        /// Some word holds a float at one time and a pointer at another.
        const UNION = 1 << 12;
    }
}

/// How much memory an instruction can touch through one pointer.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Reach {
    Nothing,
    Pointee,
    /// The data of the Fortran descriptor that it points at.
    Data,
    Everything,
}

#[derive(Clone, Debug)]
pub enum Callee {
    Named {
        symbol: String,
        shown: String,
    },
    Indirect,
    Assembly,
    /// Not a call: an instruction that we have no operation for.
    Instruction(String),
}

#[derive(Clone, Debug)]
pub struct Effects {
    pub callee: Callee,
    /// By operand. The last entry stands for the remaining operands too.
    pub reads: Vec<Reach>,
    pub writes: Vec<Reach>,
    pub reads_globals: bool,
    pub writes_globals: bool,
    /// What it returns and writes has no derivative.
    pub is_passive: bool,
    /// It can be dropped if its result is unused.
    pub is_pure: bool,
    pub may_write_floats: bool,
    /// What being passed to it says about memory.
    pub marks: Sources,
    /// Its result points into the same object as this operand.
    pub returns_operand: Option<usize>,
    /// The operands that start with a pointer which it may aim at memory of its own.
    pub repoints: Vec<usize>,
    /// What the library's rules know of the call, if it is one that has a rule.
    pub rule: Option<Rc<dyn Any>>,
}

impl Effects {
    /// The worst case.
    pub fn unknown(callee: Callee) -> Effects {
        Effects {
            callee,
            reads: vec![Reach::Everything],
            writes: vec![Reach::Everything],
            reads_globals: true,
            writes_globals: true,
            is_passive: false,
            is_pure: false,
            may_write_floats: true,
            marks: Sources::EXPOSED | Sources::ADDRESSABLE | Sources::OPEN,
            returns_operand: None,
            repoints: Vec::new(),
            rule: None,
        }
    }

    /// Writes nothing that the program reads, and gives no derivative.
    pub fn passive(callee: Callee) -> Effects {
        Effects {
            writes: vec![Reach::Nothing],
            reads_globals: false,
            writes_globals: false,
            is_passive: true,
            may_write_floats: false,
            marks: Sources::empty(),
            ..Effects::unknown(callee)
        }
    }

    /// These effects, for a call that the user has said is inactive.
    pub fn without_derivatives(self) -> Effects {
        Effects { is_passive: true, may_write_floats: false, ..self }
    }

    pub fn read(&self, operand: usize) -> Reach {
        self.reads[operand.min(self.reads.len() - 1)]
    }

    pub fn write(&self, operand: usize) -> Reach {
        self.writes[operand.min(self.writes.len() - 1)]
    }

    /// Whether `marks` apply to an operand. A routine without derivatives keeps no pointer that it only reads.
    pub fn marks_operand(&self, operand: usize) -> bool {
        Reach::Nothing != if self.is_passive { self.write(operand) } else { self.read(operand) }
    }
}

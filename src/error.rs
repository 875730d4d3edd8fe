//! What can be wrong with the code being differentiated, in words that say how to mend it.

use std::fmt;

use thiserror::Error;

use crate::ir::Origin;

#[derive(Error, Clone, PartialEq, Debug)]
pub enum Problem {
    #[error(
        "derivatives pass through `{0}`, which has no body in {1}. {remedy}; otherwise register a derivative rule for \
         it, or register it as inactive",
        remedy = .1.remedy()
    )]
    UnknownProcedure(String, Scope),
    #[error(
        "derivatives pass through the runtime routine `{0}`, which has no rule yet. Compute the result in another way, \
         or in a procedure that has a derivative rule"
    )]
    UnknownRuntime(String),
    #[error("`{0}` reads into a variable that has a derivative. Read into another variable, and assign from that")]
    Input(String),
    #[error("derivatives pass through a call of a procedure that is not in {0}, or is internal to one outside the hook. {remedy}; an internal one must become a module procedure", remedy = .0.remedy())]
    IndirectCall(Scope),
    #[error("derivatives pass through inline assembly. Write it in the source language, or register a rule for it")]
    Assembly,
    #[error("derivatives pass through {0}, which is not supported. Move it out of the differentiated code")]
    Construct(String),
    #[error(
        "the bits of an active floating-point value are changed as an integer, which has no derivative. Use \
         arithmetic and library functions, or register a rule for this procedure"
    )]
    BitTrick,
    #[error(
        "cannot tell which bytes of a block copy or fill hold floating-point values. Assign the elements or fields \
         one by one"
    )]
    UntypedBlock,
    #[error("floating-point data is reached through a pointer made from an integer. Keep the pointer as a pointer")]
    ForgedPointer,
    #[error(
        "argument {0} is assumed-shape, allocatable, polymorphic or a pointer, but the hook's implicit interface passes it as bare \
         data. Write an interface block for the hook, under a name that contains `__enzyme_autodiff` or `__enzyme_fwddiff`"
    )]
    BareData(usize),
    #[error(
        "the shadow of argument {number} has {has} bytes, but at least {needs} are used. Give it the size and kind of \
         that argument"
    )]
    ShortShadow { number: usize, has: i64, needs: i64 },
    #[error(
        "argument {0} of a procedure with a custom rule can be constant, and the size of the shadow that the rule needs \
         for it is not known. Give that argument a shadow in the hook call"
    )]
    RuleNeedsShadow(usize),
    #[error(
        "a custom rule has one shadow for each argument, so enzyme_width cannot be used. Call the hook for each lane"
    )]
    RuleInLanes,
    #[error("derivatives pass through `{0}`, which has no rule. Use the calls that the manual lists for MPI")]
    MpiCall(String),
    #[error("`{0}` cannot be used in differentiated code. Use the calls that the manual lists for MPI")]
    MpiProtocol(String),
    #[error(
        "derivatives pass through `{0}` of an MPI without the ABI of MPICH. Build with MPICH or one of its descendants, \
         and in Fortran use `mpi` or `mpif.h` in this file"
    )]
    MpiAbi(String),
    #[error(
        "derivatives pass through `{0}` as raw bytes, or as floats wider than a double. Use MPI_DOUBLE, MPI_FLOAT or a \
         datatype made from them"
    )]
    MpiDatatype(&'static str),
    #[error(
        "derivatives pass through an MPI reduction that is not a sum, maximum or minimum. Gather the values, and \
         combine them in a loop"
    )]
    MpiOperation,
    #[error("MPI messages have first derivatives only, so this hook cannot be nested. Take differences of its results")]
    MpiNested,
    #[error(
        "OpenMP's {0} is not supported in differentiated code. Use parallel regions and shared loops, with critical, \
         atomic, single, master or barrier"
    )]
    OpenMp(&'static str),
    #[error(
        "derivatives pass through the threadprivate variable `{0}`. Make it a private variable, and pass it as an argument"
    )]
    ThreadPrivate(String),
    #[error(
        "a reverse or split hook on OpenMP code cannot be differentiated again. Make the inner hook enzyme_fwddiff"
    )]
    NestedTeam,
    #[error(
        "this uses a global variable that is also argument {0} of the hook, so its derivatives would be in two places. \
         Pass a copy, and assign that to the variable in the differentiated procedure"
    )]
    GlobalArgument(usize),
    #[error(
        "this reads back values with derivatives from a file, which does not keep those. Keep the values in an array"
    )]
    ScratchFile,
    #[error("{0}")]
    BadRule(String),
    #[error("derivatives pass through global or constant memory, so enzyme_nofree cannot be used. Record a new tape")]
    HiddenReplay,
}

/// How much of the program the plugin sees.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
pub enum Scope {
    #[default]
    File,
    Link,
}

impl Scope {
    /// How to bring a procedure's body into view.
    pub fn remedy(self) -> &'static str {
        match self {
            Scope::File => "If it is in another file, build both with -flto",
            Scope::Link => {
                "If its file was left out, or is in a shared library or an object from the plain compiler, build that \
                 file like the others and link it in"
            }
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(if *self == Scope::File { "this file" } else { "the code that was linked with -flto" })
    }
}

impl Problem {
    pub fn at(self, origin: Origin) -> Fault {
        Fault { problem: self, origin }
    }
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub problem: Problem,
    pub origin: Origin,
}

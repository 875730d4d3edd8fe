//! The constants of MPICH's ABI, which Intel MPI, MVAPICH and Cray's share. Handles are the same in C and Fortran.

use crate::ir::{Precision, Type};

pub const COMM_NULL: i64 = 0x0400_0000;
pub const COMM_WORLD: i64 = 0x4400_0000;
pub const TAG_UB: i64 = 0x6440_0001;

pub const PROC_NULL: i64 = -1;
pub const ANY_SOURCE: i64 = -2;
pub const ANY_TAG: i64 = -1;

pub const IN_PLACE: i64 = -1;
pub const STATUS_IGNORE: i64 = 1;

/// Fortran's special buffers are the addresses of variables: a common block, an offset in it, and C's pointer.
pub type Sentinel = (&'static str, i64, i64);
pub const FORTRAN_BOTTOM: Sentinel = ("mpipriv1_", 0, 0);
pub const FORTRAN_IN_PLACE: Sentinel = ("mpipriv1_", 4, IN_PLACE);
pub const FORTRAN_STATUS_IGNORE: Sentinel = ("mpipriv1_", 8, STATUS_IGNORE);
pub const FORTRAN_STATUSES_IGNORE: Sentinel = ("mpipriv2_", 0, STATUS_IGNORE);

pub const STATUS_SOURCE: i64 = 8;
pub const STATUS_TAG: i64 = 12;
pub const STATUS_BYTES: i64 = 20;

pub const MAX: i64 = 0x5800_0001;
pub const MIN: i64 = 0x5800_0002;
pub const SUM: i64 = 0x5800_0003;
pub const MINLOC: i64 = 0x5800_000b;
pub const MAXLOC: i64 = 0x5800_000c;
/// The reductions whose result is one rank's element.
pub const SELECTIONS: [i64; 4] = [MAX, MIN, MINLOC, MAXLOC];

pub const COMBINER_HVECTOR: i64 = 6;
pub const COMBINER_STRUCT: i64 = 12;
pub const COMBINER_RESIZED: i64 = 18;
pub const COMBINER_F90_REAL: i64 = 15;
pub const COMBINER_F90_COMPLEX: i64 = 16;

/// The top byte of the handles of the basic datatypes.
pub const BASIC: i64 = 0x4c;
pub const DATATYPE_NULL: i64 = 0x0c00_0000;
pub const BYTE: i64 = 0x4c00_010d;
pub const PACKED: i64 = 0x4c00_010f;
pub const INT: i64 = 0x4c00_0405;
pub const DOUBLE: i64 = 0x4c00_080b;

/// A predefined datatype of floats.
pub struct Floats {
    pub handle: i64,
    /// The size of one float.
    pub bytes: i64,
    /// The distance between floats in a packed message.
    pub step: i64,
    pub per_element: i64,
}

impl Floats {
    pub fn ty(&self) -> Type {
        Type::Float(if self.bytes == 4 { Precision::Single } else { Precision::Double })
    }

    /// The distance between floats in memory, where a pair is padded.
    pub fn stride(&self) -> i64 {
        (self.step + self.bytes - 1) / self.bytes * self.bytes
    }
}

const fn dense(handle: i64, bytes: i64, per_element: i64) -> Floats {
    Floats { handle, bytes, step: bytes, per_element }
}

pub const FLOATS: [Floats; 18] = [
    dense(0x4c00_040a, 4, 1),                                            // FLOAT
    dense(0x4c00_041c, 4, 1),                                            // REAL
    dense(0x4c00_0427, 4, 1),                                            // REAL4
    dense(0x4c00_081e, 4, 2),                                            // COMPLEX
    dense(0x4c00_0828, 4, 2),                                            // COMPLEX8
    dense(0x4c00_0840, 4, 2),                                            // C_FLOAT_COMPLEX
    dense(0x4c00_0834, 4, 2),                                            // CXX_FLOAT_COMPLEX
    dense(0x4c00_0821, 4, 2),                                            // 2REAL
    dense(DOUBLE, 8, 1),                                                 // DOUBLE
    dense(0x4c00_081f, 8, 1),                                            // DOUBLE_PRECISION
    dense(0x4c00_0829, 8, 1),                                            // REAL8
    dense(0x4c00_1022, 8, 2),                                            // DOUBLE_COMPLEX
    dense(0x4c00_102a, 8, 2),                                            // COMPLEX16
    dense(0x4c00_1041, 8, 2),                                            // C_DOUBLE_COMPLEX
    dense(0x4c00_1035, 8, 2),                                            // CXX_DOUBLE_COMPLEX
    dense(0x4c00_1023, 8, 2),                                            // 2DOUBLE_PRECISION
    Floats { handle: -0x7400_0000, bytes: 4, step: 8, per_element: 1 },  // FLOAT_INT
    Floats { handle: -0x73ff_ffff, bytes: 8, step: 12, per_element: 1 }, // DOUBLE_INT
];

/// Datatypes that may hold floats whose derivatives we cannot move: raw bytes, and floats wider than a double.
pub const UNSERVED: [i64; 11] = [
    BYTE,
    PACKED,
    0x4c00_0101,  // CHAR
    0x4c00_0102,  // UNSIGNED_CHAR
    0x4c00_013b,  // UINT8_T
    0x4c00_100c,  // LONG_DOUBLE
    0x4c00_102b,  // REAL16
    0x4c00_202c,  // COMPLEX32
    0x4c00_2042,  // C_LONG_DOUBLE_COMPLEX
    0x4c00_2036,  // CXX_LONG_DOUBLE_COMPLEX
    -0x73ff_fffc, // LONG_DOUBLE_INT
];

pub fn floats_of(datatype: i64) -> Option<&'static Floats> {
    FLOATS.iter().find(|it| it.handle == datatype)
}

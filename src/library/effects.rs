//! The effects of the library routines that we run as they are.

use super::is_listed;
use super::{blas, mpi};
use crate::error::{Problem, Scope};
use crate::ir::{Callee, Effects, Reach, Sources};

pub trait KnownEffects: Sized {
    /// The effects of a library routine in the table.
    fn of_library(callee: &Callee) -> Option<Self>;
    /// The routine, if it is one of BLAS or LAPACK that has a rule.
    fn blas(&self) -> Option<blas::Variant>;
    /// For a call of MPI that may move floats. Its derivatives follow from this alone.
    fn mpi(&self) -> Option<&mpi::Usage>;
    /// The call, if it is one of MPI that has a rule.
    fn served(&self) -> Option<&'static mpi::Call>;
    /// What to tell the user if derivatives pass through it.
    fn problem(&self, scope: Scope) -> Problem;
}

impl KnownEffects for Effects {
    fn blas(&self) -> Option<blas::Variant> {
        self.rule.as_ref()?.downcast_ref().copied()
    }

    fn mpi(&self) -> Option<&mpi::Usage> {
        self.rule.as_ref()?.downcast_ref()
    }

    fn of_library(callee: &Callee) -> Option<Effects> {
        let Callee::Named { symbol, .. } = callee else { return None };
        let (_, writes, extra) = PASSIVE
            .iter()
            .chain(super::frontends::PASSIVE)
            .chain(super::cxx::PASSIVE)
            .find(|(names, ..)| is_listed(names, symbol))?;
        if *extra == Extra::OwnsText {
            return Some(Effects { is_passive: true, may_write_floats: false, ..Effects::unknown(callee.clone()) });
        }
        Some(Effects {
            writes: writes.to_vec(),
            may_write_floats: matches!(extra, Extra::WritesFloats | Extra::Sorts),
            writes_globals: *extra == Extra::Sorts,
            returns_operand: (*extra == Extra::ReturnsFirst).then_some(0),
            marks: if *extra == Extra::Allocates { Sources::OPEN | Sources::FOREIGN } else { Sources::empty() },
            ..Effects::passive(callee.clone())
        })
    }

    fn served(&self) -> Option<&'static mpi::Call> {
        if let Some(&mpi::Usage::Served(call)) = self.mpi() { Some(call) } else { None }
    }

    fn problem(&self, scope: Scope) -> Problem {
        match &self.callee {
            Callee::Named { symbol, .. } if symbol.starts_with("_FortranAio") => Problem::Input(symbol.clone()),
            Callee::Named { symbol, .. } if symbol.starts_with("_FortranA") => Problem::UnknownRuntime(symbol.clone()),
            Callee::Named { symbol, .. } if symbol.starts_with("llvm.") => Problem::Construct(format!("`{symbol}`")),
            Callee::Named { shown, .. } => Problem::UnknownProcedure(shown.clone(), scope),
            Callee::Indirect => Problem::IndirectCall(scope),
            Callee::Assembly => Problem::Assembly,
            Callee::Instruction(what) => Problem::Construct(what.clone()),
        }
    }
}

#[derive(PartialEq)]
pub(super) enum Extra {
    Plain,
    WritesFloats,
    /// Moves floats, and calls a function of the program.
    Sorts,
    ReturnsFirst,
    /// Puts new memory in the descriptor that is its first operand.
    Allocates,
    /// Keeps text in memory that it allocates, frees and hands out pointers to.
    OwnsText,
}

use Extra::*;
use Reach::*;

/// Routines without derivatives: their names, and what they write through each operand. The first match counts.
const PASSIVE: &[(&str, &[Reach], Extra)] = &[
    (
        "printf fprintf dprintf vprintf vfprintf __printf_chk __fprintf_chk puts fputs putchar putc fputc fwrite write \
         fflush perror fopen fclose fseek ftell rewind ferror getchar getc fgetc feof getenv getpid sleep usleep __errno_location strlen strnlen \
         strcmp strncmp strcasecmp strncasecmp strspn strcspn memcmp bcmp atoi atol atoll atof abs labs llabs toupper tolower clock rand srand random \
         srandom srand48 drand48 lrand48 mrand48 nan nanf nanl lround lroundf llround llroundf lrint lrintf llrint \
         llrintf ilogb ilogbf isnan isinf finite __fpclassify* __isnan* __isinf* __finite* __signbit* fegetround fetestexcept feclearexcept \
         feraiseexcept omp_get_* __cxa_atexit __cxa_thread_atexit _ZNSt6chrono* llvm.lround* llvm.llround* llvm.lrint* llvm.llrint* llvm.fptosi* llvm.fptoui* \
         llvm.x86.sse2.cvtpd2dq llvm.x86.sse2.cvttpd2dq llvm.x86.sse2.cvtps2dq llvm.x86.sse2.cvttps2dq llvm.x86.avx.cvtt.p* \
         llvm.x86.avx.cvt.pd2dq* llvm.x86.avx.cvt.ps2dq* llvm.x86.avx512.mask.cvtpd2dq* llvm.x86.avx512.mask.cvtps2dq* \
         llvm.x86.avx512.mask.cvttpd2dq* llvm.x86.avx512.mask.cvttps2dq* llvm.is.fpclass* llvm.stacksave* llvm.stackrestore*",
        &[Nothing],
        Plain,
    ),
    // The sanitizers' checks. Those of their routines that move or allocate memory are not here.
    (
        "__ubsan_handle_* __asan_report_* __asan_load* __asan_store* __asan_handle_no_return __asan_poison_* \
         __asan_unpoison_* __sanitizer_annotate_*",
        &[Nothing],
        Plain,
    ),
    (
        "time gettimeofday sprintf snprintf vsnprintf __sprintf_chk __snprintf_chk rand_r erand48 __cxa_guard_*",
        &[Pointee, Nothing],
        Plain,
    ),
    (
        "clock_gettime getrusage strtod strtof strtold strtol strtoul strtoll strtoull",
        &[Nothing, Pointee, Nothing],
        Plain,
    ),
    ("strcpy strncpy strcat strncat fgets", &[Pointee, Nothing], ReturnsFirst),
    ("strchr strrchr strstr strpbrk memchr", &[Nothing], ReturnsFirst),
    ("scanf __isoc99_scanf fscanf __isoc99_fscanf sscanf __isoc99_sscanf", &[Nothing, Pointee], WritesFloats),
    ("__kmpc_for_static_init_*", &[Nothing, Nothing, Nothing, Pointee], Plain),
    ("__kmpc_copyprivate", &[Nothing, Nothing, Nothing, Pointee, Nothing], Plain),
    ("__kmpc_dispatch_next_*", &[Nothing, Nothing, Pointee], Plain),
    (
        "__kmpc_global_thread_num __kmpc_push_num_threads __kmpc_push_proc_bind __kmpc_for_static_fini \
         __kmpc_dispatch_init_* __kmpc_dispatch_deinit __kmpc_single __kmpc_end_single __kmpc_master __kmpc_end_master \
         __kmpc_masked __kmpc_end_masked __kmpc_critical* __kmpc_end_critical \
         __kmpc_flush omp_set_num_threads* omp_set_dynamic* omp_set_schedule* \
         omp_set_nested* omp_set_max_active_levels* omp_in_parallel*",
        &[Nothing],
        Plain,
    ),
    ("qsort", &[Pointee, Nothing], Sorts),
    ("flush_ fnum_ iargc_ ierrno_ mclock_ secnds_ dsecnds_ srand_ access_ backtrace_", &[Nothing], Plain),
    ("fdate_ getlog_ hostnm_", &[Pointee, Nothing], Plain),
    ("getarg_", &[Nothing, Pointee, Nothing], Plain),
    ("fread", &[Pointee, Nothing], WritesFloats),
    (
        "isamax_ idamax_ isamax_64_ idamax_64_ cblas_isamax* cblas_idamax* slamch_ dlamch_ ilaenv_ lsame_ \
         openblas_set_num_threads* openblas_get_num_threads*",
        &[Nothing],
        Plain,
    ),
    // An internal unit is written some time between the start and the end of its statement.
    ("_FortranAioBeginInternalArray*", &[Data, Nothing], Plain),
    ("_FortranAioBeginInternal*", &[Pointee, Nothing], Plain),
    ("_FortranAioInputDescriptor", &[Nothing, Data], WritesFloats),
    ("_FortranAioInputNamelist _FortranAioInputDerivedType", &[Nothing, Everything], WritesFloats),
    ("_FortranAioInputReal* _FortranAioInputComplex*", &[Nothing, Pointee], WritesFloats),
    ("_FortranAioInput* _FortranAioInquire* _FortranAioGet*", &[Nothing, Pointee], Plain),
    ("_FortranAio*", &[Nothing], Plain),
    ("_FortranARandomNumber", &[Data, Nothing], WritesFloats),
    ("_FortranAEtime", &[Data, Data, Nothing], WritesFloats),
    (
        "_FortranAMaxloc* _FortranAMinloc* _FortranAFindloc* _FortranAAllDim _FortranAAnyDim _FortranACountDim \
         _FortranAParityDim _FortranAIAllDim _FortranAIAnyDim _FortranAIParityDim _FortranAMatmulLogical* \
         _FortranAMatmulTransposeLogical* _FortranAMaxvalCharacter _FortranAMinvalCharacter _FortranATrim \
         _FortranAAdjustl _FortranAAdjustr _FortranARepeat _FortranALenTrim _FortranAIndex _FortranAScan \
         _FortranAVerify _FortranACharacterCompare _FortranACharacterConcatenate* _FortranACharacterMax \
         _FortranACharacterMin",
        &[Everything, Nothing],
        Allocates,
    ),
    (
        "_FortranALbound _FortranAUbound _FortranAShape _FortranACharacterAppend1 _FortranACharacterPad1",
        &[Pointee, Nothing],
        Plain,
    ),
    (
        "_FortranADateAndTime _FortranARandomSeedSize _FortranARandomSeedGet _FortranARandomSeed _FortranAGetCommand* \
         _FortranAGetEnvVariable _FortranAGetCwd _FortranAExecuteCommandLine _FortranAHostnm _FortranARename",
        &[Everything],
        Plain,
    ),
    (
        "_FortranAIndex* _FortranAScan* _FortranAVerify* _FortranALenTrim* _FortranAParity _FortranAIAll* \
         _FortranAIAny* _FortranAIParity* _FortranADotProductLogical _FortranAIsNaN* _FortranAIsAssumedSize \
         _FortranACeiling* _FortranAFloor* _FortranANint* _FortranASumUnsigned* _FortranAProductUnsigned* \
         _FortranAMaxvalUnsigned* _FortranAMinvalUnsigned* _FortranADotProductUnsigned* _FortranAGetPID _FortranAfe* _FortranAStop* _FortranAReportFatalUserError \
         _FortranAExit _FortranAAbort _FortranAProgram* _FortranAFailImageStatement _FortranAByteswapOption \
         _FortranAChdir _FortranAUnlink _FortranAPutEnv _FortranAPerror _FortranAFseek _FortranAFtell _FortranARand \
         _FortranAIrand _FortranASecnds _FortranADsecnds _FortranAGetModesTypeSize _FortranAGetStatusTypeSize \
         _FortranASetUnderflowMode _FortranAShowDescriptor \
         _FortranAGetUID _FortranAGetGID _FortranATime _FortranASleep _FortranASupportHalting _FortranAGetUnderflowMode \
         _FortranACpuTime _FortranASystemClock* _FortranACharacterCompareScalar* \
         _FortranAExponent* _FortranASpacing* _FortranASelected* _FortranASize* \
         _FortranALboundDim _FortranAIsContiguous* _FortranAAll _FortranAAny _FortranACount _FortranAArgumentCount \
         _FortranAClassIs _FortranASameTypeAs _FortranAExtendsTypeOf _FortranAPointerIsAssociated* _FortranAFlush \
         _FortranAModInteger* _FortranAModuloInteger* _FortranASumInteger* _FortranAProductInteger* \
         _FortranAMaxvalInteger* _FortranAMinvalInteger* _FortranADotProductInteger* _FortranARandomInit \
         _FortranARandomSeedPut _FortranARandomSeedDefaultPut _FortranAPause* _FortranAMapException",
        &[Nothing],
        Plain,
    ),
];

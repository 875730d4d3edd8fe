// A kernel for each routine, in the precision and interface that blas.h has chosen.

#define KERNEL(Result, name) \
  DECLARE(Result, name) static inline void NAME(name)(const Case *o, ARRAY a, ARRAY b, ARRAY c, ARRAY s)

#define M INT(o->m)
#define N INT(o->n)
#define K INT(o->k)
#define ALPHA SCALAR(0)
#define BETA SCALAR(1)
#define A a, INT(o->ld)
#define B b, INT(o->ld)
#define C c, INT(o->ld)
#define X b, INT(o->incx)
#define Y c, INT(o->incy)
#define OP OPTION(TRANS, Trans, NoTrans, "TcNn")
#define OPB OPTION(TRANSB, ConjTrans, NoTrans, "CtNn")
#define UPLO OPTION(UPPER, Upper, Lower, "UuLl")
#define SIDE OPTION(RIGHT, Right, Left, "RrLl")
#define DIAG OPTION(UNIT, Unit, NonUnit, "UuNn")

KERNEL(Real, dot) { s[2] = CALL(dot)(N, X, Y); }
KERNEL(Real, nrm2) { s[2] = CALL(nrm2)(N, X); }
KERNEL(Real, asum) { s[2] = CALL(asum)(N, X); }
KERNEL(void, axpy) { CALL(axpy)(N, ALPHA, X, Y); }
KERNEL(void, scal) { CALL(scal)(N, ALPHA, X); }
KERNEL(void, copy) { CALL(copy)(N, X, Y); }
KERNEL(void, swap) { CALL(swap)(N, X, Y); }
KERNEL(void, gemv) { CALL(gemv)(LAYOUT OP, M, N, ALPHA, A, X, BETA, Y); }
KERNEL(void, symv) { CALL(symv)(LAYOUT UPLO, N, ALPHA, A, X, BETA, Y); }
KERNEL(void, ger) { CALL(ger)(LAYOUT M, N, ALPHA, X, Y, A); }
KERNEL(void, syr) { CALL(syr)(LAYOUT UPLO, N, ALPHA, X, A); }
KERNEL(void, syr2) { CALL(syr2)(LAYOUT UPLO, N, ALPHA, X, Y, A); }
KERNEL(void, trmv) { CALL(trmv)(LAYOUT UPLO, OP, DIAG, N, A, X); }
KERNEL(void, trsv) { CALL(trsv)(LAYOUT UPLO, OP, DIAG, N, A, X); }
KERNEL(void, gemm) { CALL(gemm)(LAYOUT OP, OPB, M, N, K, ALPHA, A, B, BETA, C); }
KERNEL(void, symm) { CALL(symm)(LAYOUT SIDE, UPLO, M, N, ALPHA, A, B, BETA, C); }
KERNEL(void, syrk) { CALL(syrk)(LAYOUT UPLO, OP, N, K, ALPHA, A, BETA, C); }
KERNEL(void, syr2k) { CALL(syr2k)(LAYOUT UPLO, OP, N, K, ALPHA, A, B, BETA, C); }
KERNEL(void, trmm) { CALL(trmm)(LAYOUT SIDE, UPLO, OP, DIAG, M, N, ALPHA, A, B); }
KERNEL(void, trsm) { CALL(trsm)(LAYOUT SIDE, UPLO, OP, DIAG, M, N, ALPHA, A, B); }

#ifndef CBLAS
#define INFO &(int){0}
#define WORK (Real[3 * HALF]){0}, INT(3 * HALF)
#define ROTATION \
  int pivots[LARGEST]; \
  for (int i = 0; i < o->n; i++) pivots[i] = i % 3 == 1 ? i + 1 : o->n

KERNEL(void, getrf) { CALL(getrf)(M, N, A, (int[LARGEST]){0}, INFO); }
KERNEL(void, getrs) { ROTATION; CALL(getrs)(OP, N, K, A, pivots, B, INFO); }
KERNEL(void, getri) { ROTATION; CALL(getri)(N, A, pivots, WORK, INFO); }
KERNEL(void, gesv) { CALL(gesv)(N, INT(o->k + 1), A, (int[LARGEST]){0}, c, INT(o->ld), INFO); }
KERNEL(void, potrf) { CALL(potrf)(UPLO, N, A, INFO); }
KERNEL(void, potrs) { CALL(potrs)(UPLO, N, K, A, B, INFO); }
KERNEL(void, posv) { CALL(posv)(UPLO, N, K, A, B, INFO); }
// OpenBLAS takes only capitals here.
KERNEL(void, trtrs) { CALL(trtrs)(ON(UPPER, "U", "L"), ON(TRANS, "T", "N"), ON(UNIT, "U", "N"), N, K, A, B, INFO); }

KERNEL(void, gtsv) {
  // Large elements that alternate between two bands make some rows change places, and keep the matrix regular.
  Real *lower = c, *main = c + o->n, *upper = c + 2 * o->n;
  for (int i = 0; i < o->n; i++) (i % 3 == 0 && i < o->n - 1 ? lower + i : i % 3 == 1 ? upper + i - 1 : main + i)[0] += 4;
  CALL(gtsv)(N, INT(o->k + 1), lower, main, upper, B, INFO);
}

// The signs of the vectors are arbitrary, and without them so is all that is left in the matrix.
static inline void NAME(normalise)(const Case *o, ARRAY a) {
  for (int j = 0; j < o->n; j++) {
    Real *column = a + j * o->ld, factor = ON(VECTORS, column[j], 0);
    for (int i = 0; i < o->n; i++) column[i] *= factor;
  }
}

KERNEL(void, syev) {
  CALL(syev)(ON(VECTORS, "V", "N"), UPLO, N, A, b, WORK, INFO);
  NAME(normalise)(o, a);
}

KERNEL(void, syevd) {
  CALL(syevd)(ON(VECTORS, "V", "N"), UPLO, N, A, b, WORK, (int[6 * LARGEST]){0}, INT(6 * LARGEST), INFO);
  NAME(normalise)(o, a);
}
#endif

#undef Real
#undef ARRAY
#undef CALL
#undef NAME

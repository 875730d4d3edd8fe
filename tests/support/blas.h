// Checks a kernel that calls BLAS or LAPACK, with each combination of its options, in several shapes.
//
// As in check.h, a kernel maps the contents of its arrays on entry to those on exit, and every shadow starts non-zero.
// The tangent is compared with differences of the double-precision kernel, and the gradient with the tangent.
#pragma once

#include "check.h"

enum { ROWS = 1, TRANS = 2, TRANSB = 4, UPPER = 8, RIGHT = 16, UNIT = 32, VECTORS = 64 };
// Not an option: the matrix `a` gets its large elements off the diagonal.
enum { PIVOTS = 128 };

// The second half of each array is there for kernels that are derivatives themselves.
enum { LARGEST = 52, HALF = LARGEST * LARGEST, ARRAYS = 4 };

typedef struct {
  int options, m, n, k, ld, incx, incy;
} Case;

// The fourth shape takes more than one panel of a triangle.
static const Case SHAPES[] = {{0, 3, 5, 2, 7, 2, -3}, {0, 4, 3, 5, 5, -1, 1}, {0, 1, 1, 1, 4, 1, 1},
                              {0, 50, 51, 3, LARGEST, 1, -1}, {0, 0, 2, 0, 4, 1, 1}, {0, 2, 0, 2, 4, 1, 1}};

// The arrays a, b and c, and then alpha, beta and the result.
typedef double State[ARRAYS][2 * HALF];
typedef float SingleState[ARRAYS][2 * HALF];
typedef void Reference(const Case *, double *, double *, double *, double *);

#define ARRAYS_OF(z) z[0], z[1], z[2], z[3]
#define WITH_SHADOWS(z, dz) enzyme_const, o, enzyme_dup, z[0], dz[0], enzyme_dup, z[1], dz[1], enzyme_dup, z[2], dz[2], enzyme_dup, z[3], dz[3]

#define EACH_ELEMENT \
  for (int array = 0; array < ARRAYS; array++) \
    for (int half = 0; half <= HALF; half += HALF) \
      for (int i = half; i < half + (array == 3 ? 4 : o->ld * (o->ld + 4) < HALF ? o->ld * (o->ld + 4) : HALF); i++)

#define EACH_CASE(varied) \
  for (int shape = 0; shape < 6; shape++) \
    for (int options = 0; options < PIVOTS; options++) \
      for (Case it = SHAPES[shape], *o = &it; o && !(options & ~(varied)) && (it.options = options, 1); o = NULL)

static State start, direction, weights, tangent, gradient, after, evaluations[4];

static inline float noise(int array, int i, int salt) { return ((i * 7919 + array * 104729 + salt) % 2003 * (i % 89 + 57) % 1999 - 999.5f) / 1024; }

static inline void prepare(const Case *o, int varied) {
  EACH_ELEMENT {
    start[array][i] = noise(array, i, 1) / (array == 0 && o->ld > 8 ? 16 : 1);
    direction[array][i] = noise(array, i, 500);
    weights[array][i] = noise(array, i, 1100);
  }
  for (int j = 0; j < o->ld; j++) start[0][j * o->ld + (varied & PIVOTS && j < o->n ? (j + 1) % o->n : j)] += 4 + j;
}

#define COPY(to, from) EACH_ELEMENT to[array][i] = from[array][i]

static inline void judge(const char *name, const Case *o, Reference *f, double tolerance) {
  const double h = 0x1p-14, steps[] = {h, -h, 2 * h, -2 * h};
  char title[100];
  snprintf(title, sizeof title, "%s with options %d, m = %d, n = %d", name, o->options, o->m, o->n);
  for (int k = 0; k < 4; k++) {
    EACH_ELEMENT evaluations[k][array][i] = start[array][i] + steps[k] * direction[array][i];
    f(o, ARRAYS_OF(evaluations[k]));
  }
  double forward = 0, reverse = 0, size = 0;
  EACH_ELEMENT {
#define AT(k) evaluations[k][array][i]
    double value = (4 * (AT(0) + AT(1)) - (AT(2) + AT(3))) / 6, slope = (8 * (AT(0) - AT(1)) - (AT(2) - AT(3))) / (12 * h);
    compare(title, "the primal", array * 10000 + i, after[array][i], value, tolerance * (1 + fabs(value)));
    compare(title, "the tangent", array * 10000 + i, tangent[array][i], slope, tolerance * (1 + fabs(slope)));
    forward += tangent[array][i] * weights[array][i];
    reverse += gradient[array][i] * direction[array][i];
    size += tangent[array][i] * tangent[array][i];
  }
  compare(title, "the gradient", 0, reverse, forward, tolerance * sqrt(size));
}

// `forward` and `reverse` are statements that differentiate at the state `z`, with the shadow `dz`.
#define CHECK_WITH(name, Type, reference, varied, tolerance, forward, reverse) \
  EACH_CASE(varied) { \
    static Type z, dz; \
    prepare(o, varied); \
    COPY(z, start); COPY(dz, direction); \
    forward; \
    COPY(tangent, dz); \
    COPY(z, start); COPY(dz, weights); \
    reverse; \
    COPY(gradient, dz); COPY(after, z); \
    judge(name, o, reference, tolerance); \
  }

#define CHECK_BOTH(f, Type, reference, varied, tolerance) \
  CHECK_WITH(#f, Type, reference, varied, tolerance, __enzyme_fwddiff((void *)f, WITH_SHADOWS(z, dz)), \
             __enzyme_autodiff((void *)f, WITH_SHADOWS(z, dz)))

#define CHECK_DOUBLE(name, varied) CHECK_BOTH(d_##name, State, d_##name, varied, 1e-8)
#define CHECK_FLOAT(name, varied) CHECK_BOTH(s_##name, SingleState, d_##name, varied, 2e-4)

#define EACH_BLAS(check) \
  check(dot, 0) check(nrm2, 0) check(asum, 0) check(axpy, 0) check(scal, 0) check(copy, 0) check(swap, 0) \
  check(gemv, LAYOUTS | TRANS) check(symv, LAYOUTS | UPPER) check(ger, LAYOUTS) check(syr, LAYOUTS | UPPER) \
  check(syr2, LAYOUTS | UPPER) check(trmv, LAYOUTS | UPPER | TRANS | UNIT) check(trsv, LAYOUTS | UPPER | TRANS | UNIT) \
  check(gemm, LAYOUTS | TRANS | TRANSB) check(symm, LAYOUTS | RIGHT | UPPER) check(syrk, LAYOUTS | UPPER | TRANS) \
  check(syr2k, LAYOUTS | UPPER | TRANS) check(trmm, LAYOUTS | RIGHT | UPPER | TRANS | UNIT) \
  check(trsm, LAYOUTS | RIGHT | UPPER | TRANS | UNIT)

#define EACH_LAPACK(check) \
  check(getrf, PIVOTS) check(getrs, TRANS) check(getri, 0) check(gesv, PIVOTS) check(potrf, UPPER) check(potrs, UPPER) \
  check(posv, UPPER) check(trtrs, UPPER | TRANS | UNIT) check(gtsv, 0) check(syev, UPPER | VECTORS) \
  check(syevd, UPPER | VECTORS)

#define ON(option, yes, no) (o->options & (option) ? yes : no)

#ifdef CBLAS
#include <cblas.h>
#define LAYOUTS ROWS
#define LAYOUT ON(ROWS, CblasRowMajor, CblasColMajor),
#define OPTION(option, yes, no, letters) ON(option, Cblas##yes, Cblas##no)
#define INT(value) value
#define SCALAR(index) s[index]
#define SYMBOL(precision, name) cblas_##precision##name
#define DECLARE(Result, name)
#else
#define LAYOUTS 0
#define LAYOUT
#define OPTION(option, yes, no, letters) &letters[ON(option, 0, 2) + o->n % 2]
#define INT(value) &(int){value}
#define SCALAR(index) &s[index]
#define SYMBOL(precision, name) precision##name##_
#define DECLARE(Result, name) Result CALL(name)();
#pragma clang diagnostic ignored "-Wdeprecated-non-prototype"
#endif

// In double precision a rule can read the arrays again. In single precision they may overlap, so it must copy them.
#define Real double
#define ARRAY double *restrict
#define CALL(name) SYMBOL(d, name)
#define NAME(name) d_##name
#include "blas_kernels.h"

#define Real float
#define ARRAY float *
#define CALL(name) SYMBOL(s, name)
#define NAME(name) s_##name
#include "blas_kernels.h"

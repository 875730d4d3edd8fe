// Every real function of libm and of the table of rules, each in a kernel of its own for float, double and long double.
#pragma once

#include "check.h"

#define powif __builtin_powif
#define powi __builtin_powi
#define powil __builtin_powil

// These exist only as LLVM's intrinsics, for which it has no code in long double.
#define INTRINSIC(name, f, type) \
  __attribute__((always_inline)) static inline type name##f(type x, type y) { return __builtin_elementwise_##name(x, y); }
#define INTRINSICS(f, type) \
  INTRINSIC(maximum, f, type) INTRINSIC(maxnum, f, type) INTRINSIC(maximumnum, f, type) \
  INTRINSIC(minimum, f, type) INTRINSIC(minnum, f, type) INTRINSIC(minimumnum, f, type)

// The C library lacks these, so a body gives the value, and the rule of that name the slope.
#define LIKE(name, f, type, value) \
  __attribute__((noinline, annotate("enzyme_function_like=" #name))) static type like_##name##f(type x) { return value; }
#define LIKES(f, type) \
  LIKE(sinpi, f, type, sinl(M_PIl * x)) LIKE(cospi, f, type, cosl(M_PIl * x)) LIKE(tanpi, f, type, tanl(M_PIl * x)) \
  LIKE(sinc, f, type, sinl(x) / x) LIKE(sincn, f, type, sinl(M_PIl * x) / (M_PIl * x)) \
  LIKE(erfi, f, type, erfi_series(x)) LIKE(erfc_scaled, f, type, expl(x * x) * erfcl(x)) LIKE(pow10, f, type, exp10l(x))

static long double erfi_series(long double x) {
  long double sum = 0, term = x;
  for (int k = 0; k < 20; term *= x * x / ++k) sum += term / (2 * k + 1);
  return sum * M_2_SQRTPIl;
}

INTRINSICS(f, float) INTRINSICS(, double) INTRINSICS(l, double)
LIKES(f, float) LIKES(, double) LIKES(l, long double)

// This rule needs the function's value, which it takes from flang's runtime.
float _FortranAErfcScaled4(float x) { return like_erfc_scaledf(x); }
double _FortranAErfcScaled8(double x) { return like_erfc_scaled(x); }
long double _FortranAErfcScaled10(long double x) { return like_erfc_scaledl(x); }

// In each row, `a`, `b` and `c` are in (0.1, 0.9), and `F` gives a name the suffix of their type.
#define LIBM(ROW) \
  ROW(sin, F(sin)(5 * a)) \
  ROW(cos, F(cos)(5 * a)) \
  ROW(tan, F(tan)(a)) \
  ROW(asin, F(asin)(a - b)) \
  ROW(acos, F(acos)(a - b)) \
  ROW(atan, F(atan)(3 * a - 1)) \
  ROW(atan2, F(atan2)(a, b) + F(atan2)(-a, -c)) \
  ROW(sinh, F(sinh)(a - b)) \
  ROW(cosh, F(cosh)(a - b)) \
  ROW(tanh, F(tanh)(3 * a - 1)) \
  ROW(asinh, F(asinh)(a - b)) \
  ROW(acosh, F(acosh)(1 + a)) \
  ROW(atanh, F(atanh)(a - b)) \
  ROW(exp, F(exp)(a)) \
  ROW(exp2, F(exp2)(a)) \
  ROW(exp10, F(exp10)(a)) \
  ROW(expm1, F(expm1)(a - b)) \
  ROW(log, F(log)(a)) \
  ROW(log2, F(log2)(a)) \
  ROW(log10, F(log10)(a)) \
  ROW(log1p, F(log1p)(a)) \
  ROW(logb, b * F(logb)(a) + c * F(ilogb)(a)) \
  ROW(sqrt, F(sqrt)(a)) \
  ROW(cbrt, F(cbrt)(a) + F(cbrt)(-b)) \
  ROW(hypot, F(hypot)(a, -b)) \
  ROW(pow, F(pow)(a, b) + F(pow)(-c, 3) + F(pow)(3, a)) \
  ROW(powi, F(powi)(-1 - a, i % 7 - 3)) \
  ROW(erf, F(erf)(a - b)) \
  ROW(erfc, F(erfc)(a - b)) \
  ROW(tgamma, F(tgamma)(1 + 3 * a) + F(tgamma)(-(1 + b) / 4)) \
  ROW(lgamma, F(lgamma)(9 * a) + F(lgamma)(-b)) \
  ROW(j0, F(j0)(5 * a)) \
  ROW(j1, F(j1)(5 * a)) \
  ROW(jn, F(jn)(i % 4, 5 * a)) \
  ROW(y0, F(y0)(1 + a)) \
  ROW(y1, F(y1)(1 + a)) \
  ROW(yn, F(yn)(i % 4, 2 + a)) \
  ROW(fabs, F(fabs)(a - b)) \
  ROW(fmin, F(fmin)(a, b)) \
  ROW(fmax, F(fmax)(a, b)) \
  ROW(fdim, F(fdim)(a, b)) \
  ROW(copysign, F(copysign)(a - b, b - c)) \
  ROW(fmod, F(fmod)(3 * a - 1, b)) \
  ROW(remainder, F(remainder)(3 * a - 1, b)) \
  ROW(remquo, F(remquo)(3 * a - 1, b, &k)) \
  ROW(fma, F(fma)(a, b, c)) \
  ROW(ldexp, F(ldexp)(a, i % 5 - 2)) \
  ROW(scalbn, F(scalbn)(a, i % 5 - 2) + F(scalbln)(b, i % 3)) \
  ROW(frexp, (s = F(frexp)(9 * a, &k), s * (k + b))) \
  ROW(modf, (s = F(modf)(9 * a, &t), s * b + t * c)) \
  ROW(sincos, (F(sincos)(3 * a, &s, &t), s * b + t * c)) \
  ROW(sinpi, F(like_sinpi)(a) + F(like_cospi)(b) + F(like_tanpi)(c / 3)) \
  ROW(sinc, F(like_sinc)(5 * a) + F(like_sincn)(-b)) \
  ROW(erfi, F(like_erfi)(a - b) + F(like_erfc_scaled)(c - b)) \
  ROW(old_names, F(gamma)(3 * a) + F(drem)(3 * a - 1, b) + F(like_pow10)(c)) \
  ROW(maximum, F(maximum)(a, b) + 2 * F(maxnum)(b, c) + 4 * F(maximumnum)(c, a)) \
  ROW(minimum, F(minimum)(a, b) + 2 * F(minnum)(b, c) + 4 * F(minimumnum)(c, a)) \
  ROW(nextafter, F(nextafter)(a, 2)) \
  ROW(floor, b * F(floor)(5 * a) + c * F(ceil)(5 * a) + a * F(trunc)(5 * b)) \
  ROW(round, b * F(round)(5 * a) + c * F(rint)(5 * a) + a * F(nearbyint)(5 * b) + b * F(roundeven)(5 * c)) \
  ROW(lround, b * F(lround)(5 * a) + c * F(lrint)(5 * a) + a * F(llround)(5 * b))

#define ELEMENTWISE(name, type, expression) \
  void name(int n, double *x, int m, double *y) { \
    for (int i = 0, k; i < m; i++) { \
      type a = x[i], b = x[i + 1], c = x[i + 2], s, t; \
      y[i] = expression; \
    } \
  }

#define DEFINE_FLOAT(name, expression) ELEMENTWISE(name##_float, float, expression)
#define DEFINE_DOUBLE(name, expression) ELEMENTWISE(name##_double, double, expression)
#define DEFINE_LONG(name, expression) ELEMENTWISE(name##_long, long double, expression)

#define F(name) name##f
LIBM(DEFINE_FLOAT)
#undef F
#define F(name) name
LIBM(DEFINE_DOUBLE)
#undef F
#define F(name) name##l
LIBM(DEFINE_LONG)
#undef F

#define CHECK_FLOAT(name, expression) CHECK_SINGLE(name##_float, name##_double)
#define CHECK_DOUBLE(name, expression) CHECK(name##_double)
#define CHECK_LONG(name, expression) CHECK(name##_long)

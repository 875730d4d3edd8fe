// Every name that function_like takes, in both precisions. The body gives the value, and the name the slope.
// routes: plugin-O0 plugin-O2 lto-O2
#define _GNU_SOURCE
#include "../../support/check.h"

double slope__enzyme_autodiff(void *, ...), slope__enzyme_fwddiff(void *, ...);

static double sin_pi(double x) { return sin(M_PI * x); }
static double cos_pi(double x) { return cos(M_PI * x); }
static double sinc(double x) { return sin(x) / x; }
static double sincn(double x) { return sinc(M_PI * x); }
static double erfi(double x) {
  double sum = 0, term = x;
  for (int k = 0; k < 20; term *= x * x / ++k) sum += term / (2 * k + 1);
  return sum * M_2_SQRTPI;
}

#define ONE(X, f) X(f, f, (T x), (x), 0.4)
#define TWO(X, f) X(f, f, (T x, T y), (x, x * x), 0.7)
#define ALL(X) \
  ONE(X, sin) ONE(X, cos) ONE(X, tan) ONE(X, asin) ONE(X, acos) ONE(X, atan) ONE(X, sinh) ONE(X, cosh) ONE(X, tanh) \
  ONE(X, asinh) ONE(X, atanh) ONE(X, exp) ONE(X, exp2) ONE(X, exp10) ONE(X, expm1) ONE(X, log) ONE(X, log2) \
  ONE(X, log10) ONE(X, log1p) ONE(X, sqrt) ONE(X, cbrt) ONE(X, erf) ONE(X, erfc) ONE(X, erfi) ONE(X, fabs) \
  ONE(X, sinc) ONE(X, sincn) ONE(X, j0) ONE(X, j1) ONE(X, y0) ONE(X, y1) ONE(X, logb) ONE(X, round) ONE(X, ceil) \
  ONE(X, floor) ONE(X, trunc) ONE(X, rint) ONE(X, nearbyint) TWO(X, atan2) TWO(X, hypot) TWO(X, pow) TWO(X, fmin) \
  TWO(X, fmax) TWO(X, fdim) TWO(X, copysign) TWO(X, fmod) TWO(X, remainder) X(acosh, acosh, (T x), (x), 1.5) \
  X(sinpi, sin_pi, (T x), (x), 0.4) X(cospi, cos_pi, (T x), (x), 0.4) X(fma, fma, (T x, T y, T z), (x, x, x), 0.4) \
  X(powi, pow, (T x, int n), (x, 3), 0.4) X(ldexp, ldexp, (T x, int n), (x, 3), 0.4) \
  X(scalbn, scalbn, (T x, int n), (x, 3), 0.4) X(jn, jn, (int n, T x), (2, x), 0.9) X(yn, yn, (int n, T x), (2, x), 0.9)

#define DEFINE(name, params, args) \
  static T like_##name params { return 3; } \
  void *__enzyme_function_like_##name[] = {like_##name, #name}; \
  static double use_##name(double wide) { T x = wide; return like_##name args * like_##name args; }
#define DOUBLE(name, model, params, args, at) DEFINE(name, params, args)
#define SINGLE(name, model, params, args, at) DEFINE(name##f, params, args)
#define T double
ALL(DOUBLE)
#undef T
#define T float
ALL(SINGLE)

#define TRY(name, model, params, args, at) { \
    double x = at + 1e-6, up = model args; \
    x = at - 1e-6; \
    double want = 6 * (up - model args) / 2e-6; \
    compare(#name, "the gradient", 0, slope__enzyme_autodiff(use_##name, at), want, 1e-7); \
    compare(#name "f", "the tangent", 0, slope__enzyme_fwddiff(use_##name##f, at, 1.0), want, 1e-5 * (1 + fabs(want))); \
  }

__attribute__((annotate("enzyme_function_like=log1p"))) static double annotated(double x) { return 3; }
static double of_annotated(double x) { return annotated(x); }
static double inner(double x) { return slope__enzyme_autodiff(of_annotated, x); }

int main(void) {
  ALL(TRY)
  EXPECT(slope__enzyme_autodiff(annotated, 1.0), 0.5);
  EXPECT(slope__enzyme_fwddiff(inner, 1.0, 1.0), -0.25);
  puts("PASS");
}

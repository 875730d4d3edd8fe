// Without markers, pointers take shadows, integers are constant, and floats depend on the mode.
#include "../../support/check.h"

double __enzyme_autodiff_scalar(void *, ...);
double __enzyme_fwddiff_scalar(void *, ...);

static double blend(int k, double a, const double *p) { return k * a * a * *p; }

static void square(const double *x, double *y) { *y = *x * *x; }

static void constant(const double *x, double *y) { *y = 4; }

static void unmarked(void) {
  double p = 5, dp = 1;
  EXPECT(__enzyme_autodiff_scalar((void *)blend, 2, 3.0, &p, &dp), 60);
  EXPECT(dp, 19);
  EXPECT(__enzyme_fwddiff_scalar((void *)blend, 2, 3.0, 0.5, &p, &dp), 30 + 18 * 19);
  EXPECT(dp, 19);
}

static void marked(void) {
  static const double p = 5;
  double q = 5, dq = 0;
  EXPECT(__enzyme_autodiff_scalar((void *)blend, 2, enzyme_out, 3.0, enzyme_const, &p), 60);
  EXPECT(__enzyme_fwddiff_scalar((void *)blend, 2, enzyme_dup, 3.0, 1.0, enzyme_const, &p), 60);
  __enzyme_autodiff((void *)blend, enzyme_dup, 2, 0, enzyme_const, 3.0, enzyme_dupnoneed, &q, &dq);
  EXPECT(dq, 18);
}

static void shadows(void) {
  double x = 3, dx = 10, y = 0, dy = 2;
  __enzyme_autodiff((void *)square, &x, &dx, &y, &dy);
  EXPECT(y, 9);
  EXPECT(dx, 22);
  EXPECT(dy, 0);
  dy = 5;
  __enzyme_fwddiff((void *)constant, &x, &dx, &y, &dy);
  EXPECT(dy, 0);
  dy = 5;
  __enzyme_fwddiff((void *)square, enzyme_const, &x, &y, &dy);
  EXPECT(dy, 0);
}

int main(void) {
  unmarked();
  marked();
  shadows();
  puts("PASS");
}

// Values that cannot be read again in the reverse sweep, because something overwrote them.
#include "../../support/check.h"

void input_overwritten_later(int n, double *x, int m, double *y) {
  for (int i = 0; i < m; i++) y[i] = x[i] * x[i + 1];
  x[n / 2] = 7;
}

void condition_overwritten(int n, double *x, int m, double *y) {
  for (int t = 0; t < 3; t++)
    for (int i = 0; i < m; i++) x[i] = x[i] > 0.5 ? x[i] * x[i] / 2 : x[i] + y[i] * x[i];
}

void constants_overwritten(int n, double *x, int m, double *y) {
  double weight[Y_START];
  for (int t = 1; t < 4; t++) {
    for (int i = 0; i < m; i++) weight[i] = cos(t * i);
    for (int i = 0; i < m; i++) y[i] = y[i] * weight[m - 1 - i] + x[i];
  }
}

void overwritten_by_a_later_iteration(int n, double *x, int m, double *y) {
  for (int i = 0; i < n - 2; i++) x[i] *= x[i + 2];
  for (int i = m - 1; i > 0; i--) y[i] *= y[i / 2];
}

void invariant_overwritten_midway(int n, double *x, int m, double *y) {
  for (int i = 0; i < n; i++) x[i] *= 0.5 + x[3];
}

void growing_region(int n, double *x, int m, double *y) {
  for (int t = 1; t < m; t += 2)
    for (int i = t / 2; i <= t; i++) y[i] = cos(y[i] * x[t - i]);
}

static void refill(double *scratch, double *a) {
  for (int i = 1; i <= 3; i++) {
    *a *= *scratch;
    *scratch += i;
  }
}

static void constant_argument_overwritten(void) {
  double scratch = 2, a = 1, da = 1;
  __enzyme_autodiff((void *)refill, enzyme_const, &scratch, enzyme_dup, &a, &da);
  EXPECT(da, 30);
  EXPECT(scratch, 8);
}

int main(void) {
  CHECK(input_overwritten_later);
  CHECK(condition_overwritten);
  CHECK(constants_overwritten);
  CHECK(overwritten_by_a_later_iteration);
  CHECK(invariant_overwritten_midway);
  CHECK(growing_region);
  constant_argument_overwritten();
  puts("PASS");
}

// Pointer arguments that overlap, wholly or in part.
#include "../../support/check.h"

static NOINLINE void multiply(int n, double *out, const double *a, const double *b) {
  for (int i = 0; i < n; i++) out[i] = a[i] * cos(b[i]) + 0.3;
}

void in_callee(int n, double *x, int m, double *y) {
  multiply(m, y, x, x);
  multiply(m, y, y, y);
  multiply(n - 1, x + 1, x, x + 1);
  multiply(n - 2, x, x + 2, x + 1);
}

void decided_at_run_time(int n, double *x, int m, double *y) {
  for (int i = 0; i < m; i++) {
    double *target = x[i] > 0.5 ? x : y, *source = i % 3 ? x : y;
    target[i] *= source[i];
    y[i] += source[i] * target[i];
  }
}

static void at_the_hook(void) {
  double u[3] = {2, 3, 5}, du[3] = {0, 0, 1};
  __enzyme_autodiff((void *)multiply, 2, u + 1, du + 1, u, du, u + 1, du + 1);
  double middle = 2 * cos(3) + 0.3;
  EXPECT(u[2], middle * cos(5) + 0.3);
  EXPECT(du[0], cos(3) * cos(5));
  EXPECT(du[1], -2 * sin(3) * cos(5));
  EXPECT(du[2], -middle * sin(5));
}

int main(void) {
  CHECK(in_callee);
  CHECK(decided_at_run_time);
  at_the_hook();
  puts("PASS");
}

// Operators, comparisons, conversions and the intrinsics that have no libm call behind them.
#include "../../support/check.h"

void operators(int n, double *x, int m, double *y) {
  for (int i = 0; i < m; i++) {
    double a = x[i], b = x[i + 1];
    y[i] = -a * a + (a - b) / (a + b) - 2 / b + (a < b ? a * b : -b) + (a > 0.5) * b;
  }
}

void through_integers(int n, double *x, int m, double *y) {
  for (int i = 0; i < m; i++) {
    int cell = (int)(5 * x[i]);
    y[i] = (5 * x[i] - cell) * x[cell] + (unsigned long)(3 * x[i]) * x[i + 1];
  }
}

void classification(int n, double *x, int m, double *y) {
  for (int i = 0; i < m; i++) {
    double a = x[i] - 0.5;
    y[i] = isnan(a) || isinf(a) || !isnormal(a) ? 0 : signbit(a) ? a * a : sin(a);
  }
}

void builtins(int n, double *x, int m, double *y) {
  for (int i = 0; i < m; i++) {
    double a = x[i], b = x[i + 1];
    y[i] = __builtin_elementwise_maximum(a, b) * __builtin_elementwise_minimum(a, 0.5) +
           __builtin_elementwise_maximumnum(a, 0.4) * __builtin_elementwise_minimumnum(a, b) +
           __builtin_elementwise_roundeven(5 * a) * __builtin_canonicalize(b);
  }
}

void extended_sum(int n, double *x, int m, double *y) {
  long double sum = 0;
  for (int i = 0; i < n; i++) sum = sum / 2 + (long double)x[i] * x[n - 1 - i];
  y[0] = sum;
}

int main(void) {
  CHECK(operators);
  CHECK(through_integers);
  CHECK(classification);
  CHECK(builtins);
  CHECK(extended_sum);
  puts("PASS");
}

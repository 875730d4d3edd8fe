// An infinite or NaN partial on a path that is not taken contributes nothing.
#include "../../support/check.h"

void guarded_root(int n, double *x, int m, double *y) {
  for (int i = 0; i < m; i++) {
    double a = x[i] - 0.5;
    y[i] = a > 0 ? sqrt(a) + log(a) : a;
  }
}

void guarded_division(int n, double *x, int m, double *y) {
  for (int i = 0; i < m; i++) {
    double depth = (i % 3) * x[i];
    y[i] = depth != 0 ? x[i + 1] / depth : x[i + 1];
  }
}

void clamped_root(int n, double *x, int m, double *y) {
  for (int i = 0; i < m; i++) y[i] = x[i + 1] * sqrt(fmax(x[i] - 0.5, 0)) + pow(fdim(x[i], 0.5), 2 + x[i + 1]);
}

int main(void) {
  CHECK(guarded_root);
  CHECK(guarded_division);
  CHECK(clamped_root);
  puts("PASS");
}

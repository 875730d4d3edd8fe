// Inlined and recursive calls with debug records for their variables.
// flags: -g
#include "../../support/check.h"

static inline double square(double a) { return a * a; }

static double chain(int k, const double *x) {
  double here = square(x[k]);
  return k ? here * cos(chain(k - 1, x)) + here : here;
}

void traced(int n, double *x, int m, double *y) {
  double work[n];
  for (int i = 0; i < n; i++) work[i] = square(x[i]);
  for (int i = 0; i < m; i++) y[i] *= chain(i % 5, work + i / 2);
}

int main(void) {
  CHECK(traced);
  puts("PASS");
}

// One function serves constant data, active data and a mix of the two.
// more routes: plugin-O1+valgrind
#include "../../support/check.h"

static const double weights[Y_START] = {0.3, 0.8, -0.4, 0.6, 1.2, 0.7, [38] = 0.9};

static NOINLINE void scale(int n, double *out, const double *a, double factor) {
  for (int i = 0; i < n; i++) out[i] = factor * a[i] * a[i];
}

static NOINLINE const double *middle(int n, const double *a) { return a + n / 2; }

void every_pattern(int n, double *x, int m, double *y) {
  double constant[Y_START], active[Y_START];
  scale(n, constant, weights, 0.5);
  scale(n, active, constant, x[0]);
  scale(m, y, x, *middle(n, weights));
  scale(m, x, y, *middle(n, active));
  for (int i = 0; i < m; i++) y[i] *= constant[i] + active[i];
  scale(2, y, weights, 2);
}

void chosen_at_run_time(int n, double *x, int m, double *y) {
  for (int i = 0; i < m; i++) scale(1, y + i, i % 2 ? x + i : weights + i, x[i + 1]);
}

int main(void) {
  CHECK(every_pattern);
  CHECK(chosen_at_run_time);
  puts("PASS");
}

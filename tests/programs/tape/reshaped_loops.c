// Loops that are fused, versioned, cut into strips or taped in shared tables, and their near misses.
// more routes: plugin-O3
#include "../../support/check.h"

static void sum_of_terms(int n, double *restrict x, int m, double *restrict y) {
  double work[n], scale = x[0] * x[1], total = y[0];
  for (int term = 0; term < m; term++) {
    for (int i = 0; i < n; i++) work[i] = sin(x[i] * scale + term);
    for (int i = 1; i < n; i++) total += work[i] * work[i - 1];
  }
  y[0] = 3 - total / m;
}

// One element of the work array comes from the term before.
static void leaky_terms(int n, double *restrict x, int m, double *restrict y) {
  double work[n], total = 0;
  work[n - 1] = x[2];
  for (int term = 0; term < m; term++) {
    for (int i = 0; i < n - 1; i++) work[i] = sin(x[i] + term);
    work[n - 1] = cos(work[n - 1] * work[0]);
    for (int i = 1; i < n; i++) total += work[i] * work[i - 1];
  }
  y[0] = total;
}

// Each column fills its work array from the top down. With a `gap`, an element comes from the column before.
#define COLUMNS(name, gap) \
  static void name(int n, double *restrict x, int m, double *restrict y) { \
    double below[n + 1]; \
    for (int level = 0; level <= n; level++) below[level] = x[0]; \
    y[0] = 0; \
    for (int column = 1; column < m; column++) { \
      below[n] = 0.1 * column; \
      for (int level = n - 1; level >= gap; level--) below[level] = sin(x[level] + below[level + 1]); \
      if (column % 3 == 0) continue; \
      for (int level = 0; level < n; level++) y[0] += 0.01 * below[level] * below[level + 1]; \
      below[0] *= below[2]; \
    } \
  }
COLUMNS(columns, 0)
COLUMNS(leaky_columns, 1)

static void recurrences(int n, double *restrict x, int m, double *restrict y) {
  for (int i = 1; i < n; i++) x[i] = 0.5 * x[i] * x[i - 1] + 0.3;
  for (int i = m - 2; i > 0; i--) y[i] = y[i + 1] * x[i] + 0.2 * y[i - 1], y[i - 1] *= y[i];
  for (int colour = 0; colour < 2; colour++)
    for (int i = 1 + colour; i < n - 1; i += 2) x[i] += 0.3 * (x[i - 1] * x[i + 1] - x[i]);
}

static void later_uses(int n, double *restrict x, int m, double *restrict y) {
  double linear = 0, squared = 0, overwritten = 0;
  for (int i = 0; i < 5 * n; i++) linear += exp(x[i % n] * x[i / 5]);
  for (int i = 0; i < m; i++) overwritten += exp(y[i]);
  for (int i = 0; i < n; i++) squared += exp(x[i]);
  y[1] = 0.01 * linear;
  y[2] = 0.1 * overwritten;
  y[3] = 1e-3 * squared * squared;
}

NOINLINE static void stencil(int n, const double *from, double *to) {
  for (int i = 1; i < n - 1; i++) to[i] = 0.5 * (from[i - 1] * from[i + 1] + to[i]);
}

static void overlaps(int n, double *x, int m, double *y) {
  for (int shift = -2; shift <= 3; shift++) stencil(m / 2, x + 2, x + 2 + shift);
  stencil(m / 2, x, x + m / 2 - 1);
  stencil(m, x, y);
}

// The factor from `row` is the same for every `i`, and is overwritten later.
static void products(int n, double *restrict x, int m, double *restrict y) {
  double row[n];
  for (int j = 0; j < n; j++) row[j] = x[j];
  for (int pass = 0; pass < 2; pass++) {
    for (int i = 0; i < m; i++)
      for (int j = 0; j < n; j++) y[i] += 0.02 * row[j] * x[(i + j) % n];
    for (int i = 0; i < 3; i++)
      for (int j = 0; j < n; j++) row[j] += 0.1 * y[i] * row[j];
  }
}

// For the small shape the inner loop does not run, and its trip count is then huge.
static void skipped(int n, double *restrict x, int m, double *restrict y) {
  for (int pass = 0; pass < m; pass++) {
    y[0] = sin(y[0]);
    if (n >= 16)
      for (size_t i = 0; i < ((size_t)n - 16) / 8 + 1; i++) y[i] *= exp(0.01 * x[i]);
  }
}

// Only the winner of each minimum has an adjoint.
static void nearest(int n, double *restrict x, int m, double *restrict y) {
  double least = 1e9;
  for (int start = 0; start < 3; start++) {
    double distance = 0;
    for (int i = 0; i < m; i++) distance += (x[start + i] - y[i]) * (x[start + i] - y[i]);
    least = distance < least ? distance : least;
  }
  y[0] = least;
}

// The sum is not associative here: each small term is lost if it is added in order.
static void in_order(int n, const double *x, double *sum) {
  double total = 1;
  for (int i = 0; i < n; i++) total += 1e-16 * x[i] / (1 + x[i] * x[i]);
  *sum = total;
}

int main(void) {
  CHECK(sum_of_terms);
  CHECK(leaky_terms);
  CHECK(columns);
  CHECK(leaky_columns);
  CHECK(recurrences);
  CHECK(later_uses);
  CHECK(overlaps);
  CHECK(products);
  CHECK(skipped);
  CHECK(nearest);

  double x[300], dx[300], sum, dsum;
  volatile int n = 300;
  for (int i = 0; i < n; i++) x[i] = 0.5, dx[i] = 1;
  __enzyme_fwddiff((void *)in_order, n, x, dx, &sum, &dsum);
  compare("in_order", "sum", 0, sum, 1, 0);
  EXPECT(dsum, 300 * 1e-16 * 0.48);
  puts("PASS");
}

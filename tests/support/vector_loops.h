// Loops that the vectoriser turns into reductions and masked, gathered, reversed and interleaved accesses.
#include "check.h"

void reductions(int n, double *x, int m, double *y) {
  double sum = 0, product = 1, largest = 0, smallest = 9;
  for (int i = 0; i < n; i++) sum += x[i] * x[n - 1 - i];
  for (int i = 0; i < n; i++) product *= 0.95 + 0.1 * x[i];
  for (int i = 0; i < n; i++) largest = fmax(largest, x[i]);
  for (int i = 0; i < n; i++) smallest = x[i] < smallest ? x[i] : smallest;
  y[0] = sum / n;
  y[1] = product;
  y[2] = largest * smallest;
}

void masked(int n, double *x, int m, double *y) {
  for (int i = 0; i < m; i++)
    if (x[i] > 0.5) y[i] *= x[i + 1] / (x[i] - 0.4);
}

void gathered(int n, double *x, int m, double *y) {
  int map[Y_START];
  double picked[Y_START];
  for (int i = 0; i < m; i++) map[i] = i * i % n;
#pragma clang loop vectorize_width(4)
  for (int i = 0; i < m; i++) picked[i] = x[map[i]] * x[i];
#pragma clang loop vectorize(assume_safety) vectorize_width(4)
  for (int i = 0; i < m; i++) y[map[i] % m] = picked[i];
}

void interleaved(int n, double *x, int m, double *y) {
  for (int i = 0; i < m / 2; i++) {
    y[2 * i] *= x[2 * i + 1];
    y[2 * i + 1] -= x[2 * i] * x[2 * i];
  }
}

void carried(int n, double *x, int m, double *y) {
  double previous = x[n - 1];
  for (int i = 0; i < m; i++) {
    double here = x[i];
    y[m - 1 - i] *= fabs(here - previous);
    previous = here;
  }
}

void folded_tail(int n, double *x, int m, double *y) {
#pragma clang loop vectorize_predicate(enable) vectorize_width(4)
  for (int i = 0; i < m; i++) y[i] /= x[i];
}

// Its reverse scatters to addresses that repeat within a vector, after enough work to be done in lanes.
void springs(int n, double *restrict x, int m, double *restrict y) {
  double energy = 0;
  for (int i = 0; i < 3 * m; i++) {
    const double *ends = x + (i * i) % (n - 1);
    double a = ends[0], b = ends[1], length = sqrt(a * a + b * b), strain = (length - 0.3) / (1 + length * a);
    if (i % 5 == 0) strain *= b / (1 + a * a);
    energy += strain * strain * (1 + strain * (a - b)) / (2 + strain * b);
  }
  y[0] = 0.1 * energy;
}

int main(void) {
  CHECK(springs);
  CHECK(reductions);
  CHECK(masked);
  CHECK(gathered);
  CHECK(interleaved);
  CHECK(carried);
  CHECK(folded_tail);
  puts("PASS");
}

// Heap blocks that are allocated, overwritten and freed before the reverse sweep needs them.
#include "../../support/check.h"

void in_loop(int n, double *x, int m, double *y) {
  for (int k = 1; k <= m; k++) {
    double *work = malloc(k * sizeof *work);
    for (int i = 0; i < k; i++) work[i] = x[i] * y[k - 1];
    for (int i = 1; i < k; i++) work[i] *= cos(work[i - 1]);
    y[k - 1] = work[k - 1];
    free(work);
  }
}

void zeroed(int n, double *x, int m, double *y) {
  double *bins = calloc(m, sizeof *bins);
  if (!bins) abort();
  for (int i = 0; i < n; i++) bins[i * i % m] += x[i] * x[i];
  for (int i = 0; i < m; i++) y[i] *= sin(bins[i]);
  free(bins);
}

static NOINLINE double *successor(int n, double *old) {
  double *next = malloc(n * sizeof *next);
  for (int i = 0; i < n; i++) next[i] = cos(old[i] * old[(i + 1) % n]);
  free(old);
  return next;
}

void across_calls(int n, double *x, int m, double *y) {
  double *state = aligned_alloc(64, Y_START * sizeof *state);
  for (int i = 0; i < n; i++) state[i] = x[i];
  for (int step = 0; step < 3; step++) state = successor(n, state);
  for (int i = 0; i < m; i++) y[i] = state[i];
  free(state);
}

void rows(int n, double *x, int m, double *y) {
  double **row = malloc(m * sizeof *row);
  for (int i = 0; i < m; i++) {
    row[i] = malloc((i + 1) * sizeof **row);
    for (int j = 0; j <= i; j++) row[i][j] = j ? sin(row[i][j - 1] * row[i - 1][j - 1]) / 4 + x[j] : x[i];
  }
  for (int i = 0; i < m; i++) {
    y[i] = row[i][i];
    free(row[i]);
  }
  free(row);
}

int main(void) {
  CHECK(in_loop);
  CHECK(zeroed);
  CHECK(across_calls);
  CHECK(rows);
  puts("PASS");
}

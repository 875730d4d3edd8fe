// Fixed and variable-length stack arrays that are overwritten, in loops and in callees.
#include <alloca.h>

#include "../../support/check.h"

void fixed(int n, double *x, int m, double *y) {
  double window[4] = {1, 0.5};
  for (int i = 0; i < m; i++) {
    window[i % 4] = sin(window[(i + 3) % 4] * x[i]) + window[i % 4] * x[i + 1];
    y[i] = window[0] * window[1];
  }
}

void variable_in_loop(int n, double *x, int m, double *y) {
  for (int k = 1; k <= m; k++) {
    double work[k];
    for (int i = 0; i < k; i++) work[i] = x[i] * y[k - 1];
    for (int i = 1; i < k; i++) work[i] *= cos(work[i - 1]);
    y[k - 1] = work[k - 1] + work[k / 2];
  }
}

static NOINLINE void smooth(int n, double *u) {
  double old[n];
  for (int i = 0; i < n; i++) old[i] = u[i];
  for (int i = 1; i < n; i++) u[i] = cos(old[i] * old[i - 1]);
}

void variable_in_callee(int n, double *x, int m, double *y) {
  for (int k = 0; k < 4; k++) smooth(n - k, x);
}

void alloca_in_loop(int n, double *x, int m, double *y) {
  double *previous = x;
  for (int i = 0; i < m; i++) {
    double *pair = alloca(2 * sizeof *pair);
    pair[0] = cos(previous[1]) * x[i];
    y[i] = pair[1] = previous[0] * previous[1] + x[i];
    previous = pair;
  }
}

int main(void) {
  CHECK(fixed);
  CHECK(variable_in_loop);
  CHECK(variable_in_callee);
  CHECK(alloca_in_loop);
  puts("PASS");
}

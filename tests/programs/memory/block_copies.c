// memcpy, memmove and memset with run-time lengths and overlap in both directions.
// more routes: plugin-O1+valgrind
#include "../../support/check.h"

void copied(int n, double *x, int m, double *y) {
  double saved[Y_START];
  for (int step = 0; step < 3; step++) {
    memcpy(saved, y, (m - step) * sizeof *y);
    for (int i = 0; i < m - step; i++) y[i] = saved[m - step - 1 - i] * x[i];
    memcpy(x + step, saved, step * sizeof *x);
  }
}

void moved(int n, double *x, int m, double *y) {
  for (int shift = 0; shift < 4; shift++) {
    memmove(x + shift, x, (n - shift) * sizeof *x);
    for (int i = 0; i < m; i++) y[i] *= 1 + x[i];
    memmove(y, y + shift, (m - shift) * sizeof *y);
  }
}

void cleared(int n, double *x, int m, double *y) {
  for (int i = 0; i < m; i++) y[i] = x[i] * x[i + 1];
  memset(x + 1, 0, n / 2 * sizeof *x);
  for (int i = 0; i < m; i++) y[i] *= 1 + x[i];
  memset(y + m - 2, 0x3f, sizeof *y);
}

void from_constants(int n, double *x, int m, double *y) {
  static const double table[4] = {1, 2, 3, 4};
  y[0] = x[1] * x[2];
  memcpy(x, table, sizeof table);
  memcpy(y + 1, x + 4, sizeof *y);
  y[2] *= x[2] * y[1];
}

int main(void) {
  CHECK(copied);
  CHECK(moved);
  CHECK(cleared);
  CHECK(from_constants);
  puts("PASS");
}

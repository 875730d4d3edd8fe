// Buffers that trade places by pointer from one step to the next.
#include "../../support/check.h"

void two_buffers(int n, double *x, int m, double *y) {
  double *old = x, *next = y;
  for (int t = 0; t < n % 4 + 4; t++) {
    for (int i = 0; i < m; i++) next[i] = cos(old[i] * old[(i + 1) % m]);
    double *spare = old;
    old = next;
    next = spare;
  }
}

typedef struct {
  double *past, *present, *future;
} Levels;

static NOINLINE void leap(int n, const double *speed, Levels *u) {
  for (int i = 0; i < n; i++) u->future[i] = u->past[i] - 0.1 * speed[i] * u->present[i] * u->present[(i + 1) % n];
  *u = (Levels){u->present, u->future, u->past};
}

void three_buffers(int n, double *x, int m, double *y) {
  double first[Y_START], second[Y_START];
  for (int i = 0; i < m; i++) first[i] = y[i] * x[i];
  Levels u = {y, first, second};
  for (int t = 0; t < 7; t++) leap(m, x, &u);
}

int main(void) {
  CHECK(two_buffers);
  CHECK(three_buffers);
  puts("PASS");
}

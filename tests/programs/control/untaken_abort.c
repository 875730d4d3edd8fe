// Assertions, exits and traps that do not fire.
#include <assert.h>

#include "../../support/check.h"

static NOINLINE _Noreturn void die(double culprit) {
  fprintf(stderr, "bad value %g\n", culprit);
  exit(2);
}

void guarded(int n, double *x, int m, double *y) {
  assert(m < n);
  for (int i = 0; i < m; i++) {
    assert(x[i] > 0);
    y[i] *= log(x[i]);
    if (y[i] > 100) die(y[i]);
    if (y[i] < -100) abort();
    if (x[i] > 5) __builtin_trap();
    if (x[i] > 4) __builtin_unreachable();
    x[i] *= y[i];
  }
}

int main(void) {
  CHECK(guarded);
  puts("PASS");
}

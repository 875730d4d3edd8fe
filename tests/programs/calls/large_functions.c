// Callees too large to inline, in a call tree that doubles at each level.
#include "../../support/check.h"

#define TIMES4(statement) statement statement statement statement
#define TIMES64(statement) TIMES4(TIMES4(TIMES4(statement)))

static void stir(double *u, double rate) {
  TIMES64(u[0] += 0.01 * rate * sin(u[1]); u[1] -= 0.01 * u[0] * u[2]; if (u[2] > 0) u[2] *= 1 - 0.001 * u[0];)
}

#define LEVEL(name, inner) \
  static void name(double *u, double rate) { \
    inner(u, rate); \
    inner(u, rate * cos(u[0])); \
  }

static void nudge(double *u, double rate) { u[0] += 0.001 * rate * cos(u[0] + u[1]); }
LEVEL(level1, nudge)
LEVEL(level2, level1)
LEVEL(level3, level2)
LEVEL(level4, level3)
LEVEL(level5, level4)
LEVEL(level6, level5)
LEVEL(level7, level6)
LEVEL(level8, level7)
LEVEL(level9, level8)

void large_body(int n, double *x, int m, double *y) {
  for (int i = 0; i < 3; i++) stir(x + i, y[i]);
  stir(y, x[0]);
  stir(y + 2, 0.5);
}

void wide_tree(int n, double *x, int m, double *y) {
  level9(y, x[0]);
}

int main(void) {
  CHECK(large_body);
  CHECK(wide_tree);
  puts("PASS");
}

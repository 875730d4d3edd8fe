// The optimiser turns a loop that only copies into memcpy, and then only its alias tag says that doubles are moved.
#include "../../support/check.h"

void copy(int n, double *restrict x, int m, double *restrict y) {
  for (int i = 0; i < m; i++) y[i] = x[i];
}

// No type is declared at this hook either.
NOINLINE void gradient(int m, double *x, double *dx, double *y, double *dy) {
  __enzyme_autodiff((void *)copy, m, x, dx, m, y, dy);
}

// Here not even a tag does, but a constant has no derivative whatever its type.
void reset(const void *restrict from, void *restrict to) { memcpy(to, from, 16); }

NOINLINE void tangent(const void *from, void *to, void *dto) {
  __enzyme_fwddiff((void *)reset, enzyme_const, from, to, dto);
}

int main(void) {
  double from[] = {1, 2}, to[2], dto[] = {3, 4};
  tangent(from, to, dto);
  EXPECT(dto[1], 0);
  double x[] = {1, 2, 3}, dx[] = {4, 5, 6}, y[3], dy[] = {0.5, 0.25, 8};
  gradient(2, x, dx, y, dy);
  EXPECT(y[1], 2);
  EXPECT(dx[1], 5.25);
  EXPECT(dx[2], 6);
  EXPECT(dy[1], 0);
  puts("PASS");
}

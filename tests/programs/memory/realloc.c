// A block keeps its derivatives as realloc grows and shrinks it.
// more routes: plugin-O1+valgrind
#include "../../support/check.h"

void grow_and_shrink(int n, double *x, int m, double *y) {
  double *list = NULL;
  for (int i = 0, capacity = 0; i < n; i++) {
    if (i == capacity) list = realloc(list, (capacity = 2 * capacity + 1) * sizeof *list);
    list[i] = i ? x[i] * cos(list[i / 2]) : x[0];
  }
  list[0] *= list[n - 1];
  list = realloc(list, m * sizeof *list);
  for (int i = 0; i < m; i++) y[i] = list[i] * list[m - 1 - i];
  free(list);
}

int main(void) {
  CHECK(grow_and_shrink);
  puts("PASS");
}

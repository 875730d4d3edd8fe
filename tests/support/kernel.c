// Checks a Fortran `subroutine kernel(n, x, m, y) bind(C)` from a compiler other than flang.
#include "check.h"

void kernel(int *n, double *x, int *m, double *y);

static void by_value(int n, double *x, int m, double *y) { kernel(&n, x, &m, y); }

int main(void) {
  CHECK(by_value);
  puts("PASS");
}

// The hook, the primal and its callees are in three files, two of them in a static library.
// routes: lto-O0 lto-O2 thin-O0 thin-O2
// with: ../../support/library/leaves.c
// with: ../../support/library/model.c
#include <stdio.h>

double f(double);
double __enzyme_autodiff(void *, ...);

int main(void) { puts(__enzyme_autodiff((void *)f, 2.0) == 33 ? "PASS" : "FAIL"); }

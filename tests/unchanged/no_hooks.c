// Unused declarations of hooks and markers, internal functions and function pointers are all left as they are.
#include <math.h>

int enzyme_dup, enzyme_const;
void __enzyme_autodiff(void *, ...);

static double square(double x) { return x * x; }

static double sum(double (*term)(double), const double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) total += term(x[i]);
  return total;
}

double norm(const double *x, int n) { return sqrt(sum(square, x, n)); }

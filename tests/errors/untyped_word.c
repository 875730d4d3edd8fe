// Optimised, the copy is an integer load and store, and nothing says what it moves.
// routes: opt-O2
// error: cannot tell which bytes
#include <string.h>

void __enzyme_autodiff(void *, ...);

void model(double *y, const double *x) {
  memcpy(y, x, sizeof *x);
  y[1] *= 2;
}

void gradient(double *y, double *dy, double *x, double *dx) { __enzyme_autodiff(model, y, dy, x, dx); }

// Arithmetic on the words that hold the exponents of an array has no derivative.
// flags: -fno-strict-aliasing
// routes: plugin-O0 plugin-O2
// error: the bits of an active floating-point value
void __enzyme_autodiff(void *, ...);

void twice(int n, double *x) {
  for (int i = 0; i < n; i++) ((int *)x)[2 * i + 1] += 1 << 20;
  x[0] *= x[1];
}

void gradient(int n, double *x, double *dx) { __enzyme_autodiff((void *)twice, n, x, dx); }

// Floats that move a byte at a time must not lose their derivatives silently.
// error: the bits of an active floating-point value
void __enzyme_autodiff(void *, ...);

void exchange(int n, double *x, double *y) {
  char *left = (char *)x, *right = (char *)y;
  for (int i = 0; i < n; i++) {
    char spare = left[i];
    left[i] = right[i];
    right[i] = spare;
  }
  y[1] *= x[0];
}

void gradient(int n, double *x, double *dx, double *y, double *dy) {
  __enzyme_autodiff((void *)exchange, n, x, dx, y, dy);
}

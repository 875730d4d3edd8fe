double total(int n, const double *x, double scale) {
  double work[6][n], sum = 0;
  for (int i = 0; i < 6 * n; i++)
    work[i / n][i % n] = x[i % n] * scale;
  step0(n, work[0], work[1], work[2], work[3], work[4], work[5]);
  for (int i = 0; i < 6 * n; i++)
    sum += work[i / n][i % n];
  return sum;
}

int enzyme_const;
double __enzyme_autodiff(void *, ...);

int main(void) {
  enum { n = 24 };
  double x[n];
  for (int i = 0; i < n; i++)
    x[i] = 0.5 + i / 48.0;
  double found = __enzyme_autodiff(total, n, enzyme_const, x, 1.0);
  double slope = (total(n, x, 1 + 1e-6) - total(n, x, 1 - 1e-6)) / 2e-6;
  printf("%.9g %.9g\n", slope, found);
  return !(fabs(slope - found) < 1e-6 * (1 + fabs(slope))) || puts("PASS") < 0;
}

# -Rpass=enzyme says what each loop tapes and recomputes.
cat >main.c <<'END'
double exp(double);
void __enzyme_autodiff(void *, ...);
static void model(int n, const double *restrict x, double *restrict y) {
  for (int i = 0; i < n; i++) y[i] = x[i] * exp(x[i]);
}
void gradient(int n, double *x, double *dx, double *y, double *dy) { __enzyme_autodiff(model, n, x, dx, y, dy); }
END
clang -O2 -fpass-plugin="$PLUGIN" -c main.c -Rpass=enzyme 2>remarks
has remarks 'main.c:4:.*loop in `model` tapes 8 bytes per iteration \(1 result of exp\) and recomputes 1 load'
clang -O2 -fpass-plugin="$PLUGIN" -c main.c 2>silence
test ! -s silence

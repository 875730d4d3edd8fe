// The build is refused before any of the derivatives is made.
// routes: plugin-O0 lto-O2
// error: hooks are nested more than 10 deep
double __enzyme_autodiff(void *, ...);

#define DERIVE(name, f) double name(double x) { return __enzyme_autodiff(f, x); }
double d0(double x) { return 1 / x; }
DERIVE(d1, d0) DERIVE(d2, d1) DERIVE(d3, d2) DERIVE(d4, d3) DERIVE(d5, d4) DERIVE(d6, d5)
DERIVE(d7, d6) DERIVE(d8, d7) DERIVE(d9, d8) DERIVE(d10, d9) DERIVE(d11, d10)

int main(void) { return d11(1); }

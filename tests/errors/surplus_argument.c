// The hook has more arguments than the primal.
// error: lone_square
double __enzyme_autodiff(void *, ...);

double lone_square(double a) { return a * a; }

double gradient(double a) { return __enzyme_autodiff((void *)lone_square, a, 1.0, 2.0); }

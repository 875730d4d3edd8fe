// Swift cannot call a variadic C function, so each signature has a hook of its own, told apart by a suffix.
// No markers are needed: by default a pointer takes a shadow, and an integer is constant.
double __enzyme_autodiff_scalar(double (*f)(double), double x);
double __enzyme_fwddiff_scalar(double (*f)(double), double x, double dx);
void __enzyme_autodiff_array(double (*f)(const double *, long), const double *x, double *dx, long count);

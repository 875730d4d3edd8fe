// The primal is only declared.
// error: defined_elsewhere
double __enzyme_autodiff(void *, ...);

double defined_elsewhere(double a);

double gradient(double a) { return __enzyme_autodiff((void *)defined_elsewhere, a); }

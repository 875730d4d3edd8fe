// A duplicated argument has no shadow.
// error: pointed_square
extern int enzyme_dup;
double __enzyme_autodiff(void *, ...);

double pointed_square(double *a) { return *a * *a; }

double gradient(double *a) { return __enzyme_autodiff((void *)pointed_square, enzyme_dup, a); }

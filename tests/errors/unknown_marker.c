// A name that starts with enzyme_ is not a marker.
// error: marked_square
extern int enzyme_sideways;
double __enzyme_autodiff(void *, ...);

double marked_square(double a) { return a * a; }

double gradient(double a) { return __enzyme_autodiff((void *)marked_square, enzyme_sideways, a); }

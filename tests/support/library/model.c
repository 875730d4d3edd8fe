double first(double);

double f(double x) { return x + first(x); }

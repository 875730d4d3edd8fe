// Every problem of every hook call is reported at once, each with its own line and the calls that lead to it.
// routes: plugin-O0 plugin-O2 opt-O0
// error: which calls `flux`, which calls `opacity`
// error: `tabulated`
// error: `measured`
// error: inline assembly
// error: its shadow is missing
double __enzyme_autodiff(void *, ...), tabulated(double), measured(double);

double opacity(double t) { return t * tabulated(t); }
double flux(double t) { return t * opacity(t); }

double barrier(double t) {
  __asm__("sqrtsd %0, %0; addsd %0, %0" : "+x"(t));
  return t;
}

double balance(double t) { return flux(t) + measured(t); }
double guarded(double t) { return barrier(t); }
double first(double *t) { return *t; }

double slopes(double t) {
  double slope = __enzyme_autodiff(balance, t);
  slope += __enzyme_autodiff(guarded, t);
  return slope + __enzyme_autodiff(first, &t);
}

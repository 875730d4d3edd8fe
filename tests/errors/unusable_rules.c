// Rules that do not fit their function, or the call.
// routes: plugin-O0 plugin-O2 opt-O0
// error: `no_seed`, a rule for `first`, has the wrong parameters. It must take (double, double)
// error: `wants_tape`, a rule for `second`, has the wrong parameters. It must take (double, double). The augmented
// error: `no_result`, a rule for `third`, must return double
// error: `no_seed`, a rule for `fourth`, has the wrong parameters. It must take (double, double)
// error: a function registered like `pow` must take its arguments by value, as `pow` does
// error: argument 1 of a procedure with a custom rule can be constant
// error: a custom rule has one shadow for each argument, so enzyme_width cannot be used
extern int enzyme_const, enzyme_width;
void __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);

double first(double), second(double), third(double), fourth(double), fifth(double), sixth(double);
double same(double), no_seed(double), wants_tape(double, double, double), fitting(double, double);
void no_result(double, double), sum(double *, double *), sum_half(double *, double *, double *, double *);
void *__enzyme_register_gradient_1[] = {first, same, no_seed};
void *__enzyme_register_gradient_2[] = {second, same, wants_tape};
void *__enzyme_register_gradient_3[] = {third, same, no_result};
void *__enzyme_register_derivative_4[] = {fourth, no_seed};
void *__enzyme_function_like_5[] = {fifth, "pow"};
void *__enzyme_register_gradient_6[] = {sixth, same, fitting};
void *__enzyme_register_gradient_7[] = {sum, sum_half, sum_half};

void gradients(double x, double *k, double *y, double *dy) {
  __enzyme_autodiff(first, x), __enzyme_autodiff(second, x), __enzyme_autodiff(third, x);
  __enzyme_fwddiff(fourth, x, x), __enzyme_autodiff(fifth, x);
  __enzyme_autodiff(sixth, enzyme_width, 2, x);
  __enzyme_autodiff(sum, enzyme_const, k, y, dy);
}

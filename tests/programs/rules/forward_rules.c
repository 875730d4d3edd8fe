// Forward and split rules. Each claims a slope of its own, so that its use is visible.
// routes: plugin-O0 plugin-O2 opt-O0 lto-O2
#include "../../support/check.h"

typedef struct { double value, tangent; } Dual;
typedef struct { void *tape; double value; } Taped;
extern int enzyme_primal_return, enzyme_nofree;
double slope__enzyme_fwddiff(void *, ...), slope__enzyme_autodiff(void *, ...), __enzyme_fwdsplit(void *, ...);
double __enzyme_reverse(void *, ...);
Dual dual__enzyme_fwddiff(void *, ...);
Taped __enzyme_augmentfwd(void *, ...);
int runs;

static double mixed(double x, int n, double y) { return x * y * n; }
static Dual mixed_rule(double x, double dx, int n, int again, double y, double dy) {
  return runs++, (Dual){mixed(x, n, y), again * x * dx + 100 * dy};
}
// A struct will do as well as an array.
struct { void *primal, *rule; } __enzyme_register_derivative_mixed = {mixed, mixed_rule};

typedef struct { float value, tangent; } Floats;
float single(float x) { return x * x; }
Floats single_rule(float x, float dx) { return (Floats){x * x, 9 * dx}; }
void *__enzyme_register_derivative_single[] = {single, single_rule};

void scale(double *x, const double *k) { *x *= *k; }
void scale_rule(double *x, double *dx, const double *k, const double *dk) { *dx = 2 * *dx + *dk, *x *= *k; }
void *__enzyme_register_derivative_scale[] = {scale, scale_rule};

double halves(double x) { return x * x; }
Taped halves_first(double x) { return (Taped){(void *)(long)(3 * x), x * x}; }
Dual halves_second(double x, double dx, void *tape) { return (Dual){x * x, (long)tape * dx}; }
void *__enzyme_register_splitderivative_halves[] = {halves, halves_first, halves_second};

double in_loop(double x, int n) {
  double sum = 0;
  for (int i = 1; i <= n; i++) sum += mixed(x, i, 5);
  return sum;
}
double of_single(double x) { return single(x); }
void scale_often(double *x, const double *k, int n) { while (n--) scale(x, k); }
double of_halves(double x, int n) {
  while (n--) x = halves(x);
  return x;
}
double inner(double x) { return slope__enzyme_fwddiff(in_loop, x, 1.0, 3); }

int main(void) {
  Dual dual = dual__enzyme_fwddiff(in_loop, enzyme_primal_return, 2.0, 1.0, 3);
  EXPECT(dual.value, 60);
  EXPECT(dual.tangent, 12);
  EXPECT(runs, 3);
  EXPECT(slope__enzyme_fwddiff(mixed, 2.0, 1.0, 3, 5.0, 1.0), 106);
  EXPECT(slope__enzyme_autodiff(in_loop, 2.0, 3), 30);
  EXPECT(slope__enzyme_fwddiff(of_single, 2.0, 1.0), 9);
  EXPECT(slope__enzyme_fwddiff(inner, 2.0, 1.0), 6);
  EXPECT(slope__enzyme_autodiff(inner, 2.0), 6);

  double x = 2, dx = 1, k = 3;
  __enzyme_fwddiff(scale_often, &x, &dx, enzyme_const, &k, 3);
  EXPECT(x, 54);
  EXPECT(dx, 8);

  Taped first = __enzyme_augmentfwd(of_halves, 2.0, 2);
  EXPECT(first.value, 16);
  EXPECT(__enzyme_fwdsplit(of_halves, 2.0, 1.0, 2, first.tape), 6 * 12);
  EXPECT(slope__enzyme_fwddiff(of_halves, 2.0, 1.0, 2), 32);
  EXPECT(slope__enzyme_autodiff(of_halves, 2.0, 2), 32);
  puts("PASS");
}

// Results are fitted to the type that the hook was declared with.
#include "../../support/check.h"

typedef struct {
  double a, b;
} Two;
typedef struct {
  double a, b, c;
} Three;

extern int enzyme_primal_return;
double __enzyme_autodiff_one(void *, ...);
Two __enzyme_autodiff_two(void *, ...);
Three __enzyme_autodiff_three(void *, ...);
Two __enzyme_fwddiff_two(void *, ...);
Three __enzyme_fwddiff_three(void *, ...);

static double product(double a, double b, double c) { return a * b * c; }
static Two powers(double a) { return (Two){a * a, a * a * a}; }
static Three more_powers(double a) { return (Three){a, a * a, a * a * a}; }

static void gradients(void) {
  EXPECT(__enzyme_autodiff_one((void *)product, 2.0, 3.0, 5.0), 15);
  Two two = __enzyme_autodiff_two((void *)product, 2.0, enzyme_const, 3.0, 5.0);
  EXPECT(two.a, 15);
  EXPECT(two.b, 6);
  Three three = __enzyme_autodiff_three((void *)product, 2.0, 3.0, 5.0);
  EXPECT(three.a, 15);
  EXPECT(three.b, 10);
  EXPECT(three.c, 6);
}

static void value_first(void) {
  Three three = __enzyme_autodiff_three((void *)product, enzyme_primal_return, 2.0, 3.0, enzyme_const, 5.0);
  EXPECT(three.a, 30);
  EXPECT(three.c, 10);
  Two two = __enzyme_fwddiff_two((void *)product, enzyme_primal_return, 2.0, 1.0, 3.0, 0.0, 5.0, 1.0);
  EXPECT(two.a, 30);
  EXPECT(two.b, 21);
}

static void struct_results(void) {
  EXPECT(__enzyme_autodiff_one((void *)powers, 2.0), 16);
  EXPECT(__enzyme_fwddiff_two((void *)powers, 2.0, 1.0).b, 12);
  EXPECT(__enzyme_fwddiff_three((void *)more_powers, 2.0, 1.0).c, 12);
  Three seed = {1, 10, 100};
  EXPECT(__enzyme_autodiff_one((void *)more_powers, &seed, 2.0), 1241);
}

int main(void) {
  gradients();
  value_first();
  struct_results();
  puts("PASS");
}

// Markers and primals that reach the hook through locals, casts and templates.
#include "../../support/check.h"

template <class Result, class... Arguments> Result __enzyme_autodiff_typed(Arguments...);

static double weighted(double a, double b) { return a * a * b; }
static double plain(double a, double b) { return a * b; }

template <class... Arguments> static double gradient(Arguments... arguments) {
  return __enzyme_autodiff_typed<double>(arguments...);
}

static void through_locals(void) {
  int fixed = enzyme_const, wanted = enzyme_out;
  double (*primal)(double, double) = weighted;
  EXPECT(__enzyme_autodiff_typed<double>(primal, fixed, 3.0, wanted, 5.0), 9);
  EXPECT(__enzyme_autodiff_typed<double>(primal, wanted, 3.0, fixed, 5.0), 30);
}

static void by_address_or_cast(void) {
  EXPECT(__enzyme_autodiff_typed<double>(weighted, &enzyme_const, 3.0, long(enzyme_out), 5.0), 9);
}

static void through_a_wrapper(void) {
  EXPECT(gradient(weighted, enzyme_const, 3.0, enzyme_out, 5.0), 9);
  EXPECT(gradient(plain, enzyme_out, 3.0, enzyme_const, 5.0), 5);
}

static void selected_primal(void) {
  for (volatile int k = 0; k < 2; k = k + 1)
    EXPECT(__enzyme_autodiff_typed<double>(k ? weighted : plain, 3.0, enzyme_const, 5.0), k ? 30 : 5);
}

int main() {
  through_locals();
  by_address_or_cast();
  through_a_wrapper();
  selected_primal();
  puts("PASS");
}

// The gradient of each routine is a kernel too, so checking that checks second derivatives.
// flags: -llapack -lblas
// routes: plugin-O0
#include "../../support/blas.h"

#define HALVES(array) enzyme_dup, array, array + HALF
#define GRADIENT(name, varied) \
  static void d_gradient_##name(const Case *o, double *restrict a, double *restrict b, double *restrict c, \
                                double *restrict s) { \
    __enzyme_autodiff((void *)d_##name, enzyme_const, o, HALVES(a), HALVES(b), HALVES(c), HALVES(s)); \
  }
#define CHECK_GRADIENT(name, varied) CHECK_DOUBLE(gradient_##name, varied)

EACH_BLAS(GRADIENT)
EACH_LAPACK(GRADIENT)

int main(void) {
  EACH_BLAS(CHECK_GRADIENT)
  EACH_LAPACK(CHECK_GRADIENT)
  puts("PASS");
}

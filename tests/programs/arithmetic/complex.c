// C's complex arithmetic and functions, in every quadrant and on both axes.
#include <complex.h>

#include "../../support/check.h"

static const double complex turns[] = {1, I, -1, -I, 0.6 + 0.8 * I, -0.6 - 0.8 * I};

#define FUNCTIONS(name, type, f)                                                                                       \
  void name(int n, double *x, int m, double *y) {                                                                      \
    for (int i = 0; i < m; i++) {                                                                                      \
      type complex z = (x[i] + y[i] * I) * turns[i % 6], u = x[i + 1] - 2 * I;                                         \
      type complex w = z * u / (u + 3) + csqrt##f(z) + cexp##f(z) * clog##f(z) + cpow##f(z, u / 4) + conj##f(z);       \
      w += csin##f(z) * ccos##f(z) + ctan##f(z) + csinh##f(z) * ccosh##f(z) + ctanh##f(z) + cabs##f(z) * carg##f(z);   \
      w += casin##f(z) * cacos##f(z) + catan##f(z) * casinh##f(z) + cacosh##f(z) * catanh##f(z);                       \
      y[i] = (creal##f(w) + 2 * cimag##f(w)) / 16;                                                                     \
    }                                                                                                                  \
  }

FUNCTIONS(doubles, double, )
FUNCTIONS(singles, float, f)

void axes(int n, double *x, int m, double *y) {
  for (int i = 0; i < m; i++) {
    double complex real = x[i], imaginary = y[i] * I;
    y[i] = cimag(csqrt(imaginary) * casin(real) * cpow(imaginary, real)) + creal(csqrt(0 * real) + cpow(0 * real, 2.5));
  }
}

int main(void) {
  CHECK(doubles);
  CHECK_SINGLE(singles, doubles);
  CHECK(axes);
  puts("PASS");
}

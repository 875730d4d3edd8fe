// Loop counters that are unsigned, narrow, pointers, geometric or real.
#include "../../support/check.h"

void unsigned_down(int n, double *x, int m, double *y) {
  for (size_t i = m; i-- > 0;) y[i] = x[i] *= x[i + 1];
}

void wrapping(int n, double *x, int m, double *y) {
  for (unsigned char k = 253; k != 4; k++) y[k % 6] *= x[k % 7];
  for (unsigned i = m - 1; i < (unsigned)m; i -= 2) y[i] *= y[i];
}

void pointers(int n, double *x, int m, double *y) {
  for (double *p = x, *q = y + m; q != y; p++) *--q *= *p * p[1];
}

void converging(int n, double *x, int m, double *y) {
  for (double *low = x, *high = x + n - 1; low < high; low++, high--) {
    double product = *low * *high;
    *low = sin(*high);
    *high = product;
  }
}

void geometric(int n, double *x, int m, double *y) {
  for (int stride = 1; stride < n; stride *= 2)
    for (int i = 0; i + stride < n; i += 2 * stride) x[i] = cos(x[i] * x[i + stride]);
}

void real_counter(int n, double *x, int m, double *y) {
  for (double t = x[0]; t < 3; t += x[1]) y[0] += sin(t * y[0]);
}

void counter_used_afterwards(int n, double *x, int m, double *y) {
  int i = 0;
  while (i < n - 1 && x[i] < 0.75) y[i++ % m] *= x[0];
  y[0] *= i * x[i];
}

int main(void) {
  CHECK(unsigned_down);
  CHECK(wrapping);
  CHECK(pointers);
  CHECK(converging);
  CHECK(geometric);
  CHECK(real_counter);
  CHECK(counter_used_afterwards);
  puts("PASS");
}

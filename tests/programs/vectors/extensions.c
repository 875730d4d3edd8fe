// GCC vector types: lanes, shuffles, masks, conversions and reductions.
#include "../../support/check.h"

typedef double Double2 __attribute__((vector_size(16), aligned(8)));
typedef double Double4 __attribute__((vector_size(32), aligned(8)));
typedef long Long2 __attribute__((vector_size(16)));

void lanes(int n, double *x, int m, double *y) {
  for (int i = 0; i + 2 <= m; i += 2) {
    Double2 a = *(Double2 *)(x + i), b = {y[i + 1], 2};
    a[i / 2 % 2] *= b[0];
    *(Double2 *)(y + i) = -a * a / (b + 1) + a[i % 3 == 0];
  }
}

void shuffles(int n, double *x, int m, double *y) {
  for (int i = 0; i + 4 <= m; i += 3) {
    Double4 a = *(Double4 *)(x + i), b = *(Double4 *)(y + i);
    Double4 mixed = __builtin_shufflevector(a, b, 5, 0, 0, 7);
    *(Double4 *)(y + i) = __builtin_elementwise_max(mixed * a, b * b) + __builtin_elementwise_sqrt(a);
    x[i] = __builtin_reduce_max(mixed) * __builtin_reduce_min(a);
  }
}

void conversions(int n, double *x, int m, double *y) {
  for (int i = 0; i + 2 <= m; i += 2) {
    Double2 a = *(Double2 *)(x + i);
    Long2 whole = __builtin_convertvector(5 * a, Long2) - (a > 0.5);
    *(Double2 *)(y + i) *= a * __builtin_convertvector(whole, Double2);
  }
}

int main(void) {
  CHECK(lanes);
  CHECK(shuffles);
  CHECK(conversions);
  puts("PASS");
}

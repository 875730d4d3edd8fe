// Loops with several exits, and returns from deep inside them.
#include "../../support/check.h"

static NOINLINE double search(int n, const double *x, double limit) {
  double s = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 5; j++) {
      if ((i + j) % 3 == 0) continue;
      s += x[i] * x[j];
      if (s > limit) return s * x[j];
      if (x[j] > x[i] + 0.3) break;
    }
  return -s * s;
}

void early_return(int n, double *x, int m, double *y) {
  for (int i = 0; i < m; i++) y[i] = search(n, x, 0.37 * i * i);
}

void three_exits(int n, double *x, int m, double *y) {
  for (int k = 0; k < m; k++) {
    double s = x[k];
    for (int i = k; i < n; i++) {
      s = s * x[i] + x[i];
      if (s > 2.1) goto high;
      s += 0.1 * sin(s);
      if (s < 0.3) goto low;
    }
    y[k] = s;
    continue;
  high:
    s = log(s);
  low:
    y[k] *= s * s;
  }
}

int main(void) {
  CHECK(early_return);
  CHECK(three_exits);
  puts("PASS");
}

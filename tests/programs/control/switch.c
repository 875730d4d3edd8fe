// Switches with fall-through, shared labels and a case inside a loop.
#include "../../support/check.h"

void fall_through(int n, double *x, int m, double *y) {
  for (int i = 0; i < m; i++) {
    double s = x[i];
    switch (i % 7) {
    case 0: s = sin(s); // fall through
    case 1: s *= x[i + 1]; break;
    case 2:
    case 5: continue;
    default: s = exp(s); // fall through
    case 4: s /= 1 + x[i + 2];
    }
    y[i] *= s;
  }
}

void on_active_value(int n, double *x, int m, double *y) {
  for (int i = 0; i < m; i++) switch ((int)(5 * x[i])) {
    case 0: y[i] = x[i] * x[0]; break;
    case 1: y[i] = 3; break;
    case 2: x[i] *= y[i]; break;
    case 3: y[i] /= x[i]; break;
    }
}

void unrolled_by_hand(int n, double *x, int m, double *y) {
  double s = 1;
  int rounds = (n + 3) / 4;
  switch (n % 4) {
    do {
    case 0: s = s * *x++ + 1;
    case 3: s = sin(s + *x++);
    case 2: s += s * *x++;
    case 1: s = s / (1 + *x++);
    } while (--rounds > 0);
  }
  y[0] = s;
}

int main(void) {
  CHECK(fall_through);
  CHECK(on_active_value);
  CHECK(unrolled_by_hand);
  puts("PASS");
}

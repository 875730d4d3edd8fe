// Straight-line code that the SLP vectoriser packs into pairs and quadruples.
// flags: -march=native
// routes: opt-O2 opt-O3 plugin-O3
#include "../../support/check.h"

void complex_products(int n, double *x, int m, double *y) {
  for (int i = 0; i + 1 < m; i += 2) {
    double a = x[i], b = x[i + 1], c = y[i], d = y[i + 1];
    y[i] = a * c - b * d;
    y[i + 1] = a * d + b * c;
  }
}

void carried_pair(int n, double *x, int m, double *y) {
  double p = y[0], q = y[1];
  for (int i = 0; i + 1 < n; i += 2) {
    double next = q * x[i] + 0.5;
    q = p * x[i + 1] + 0.25;
    p = next;
  }
  y[0] = p;
  y[1] = q;
}

void reversed_quadruple(int n, double *x, int m, double *y) {
  double a = x[0], b = x[1], c = x[2], d = x[3];
  y[0] = d / (1 + a);
  y[1] = c / (1 + b);
  y[2] = b / (1 + c);
  y[3] = a / (1 + d);
}

int main(void) {
  CHECK(complex_products);
  CHECK(carried_pair);
  CHECK(reversed_quadruple);
  puts("PASS");
}

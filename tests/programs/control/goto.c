// Loops made of goto, among them irreducible ones.
#include "../../support/check.h"

void two_entries(int n, double *x, int m, double *y) {
  double s = x[0];
  for (int start = 0; start < m; start++) {
    int i = start;
    if (x[start] > 0.5) goto second;
  first:
    s = sin(s) + x[i];
  second:
    s *= x[i];
    if (++i < n) goto first;
    y[start] = s;
  }
}

void state_machine(int n, double *x, int m, double *y) {
  int i = 0;
  double s = x[0];
  if (x[1] < 0.3) goto cool;
  if (x[1] > 0.6) goto rest;
heat:
  s += x[i] * cos(s);
  if (++i == n) goto done;
  if (x[i] < 0.4) goto rest;
cool:
  s *= x[i];
  if (++i == n) goto done;
  if (x[i] > 0.5) goto heat;
rest:
  y[i % m] *= s;
  if (++i == n) return;
  if (i % 2) goto heat;
  goto cool;
done:
  y[0] += s * s;
}

void into_inner_loop(int n, double *x, int m, double *y) {
  int i = 0, j = 2;
  double s = x[3];
  if (n > 20) goto inside;
  for (; i < m; i++)
    for (j = 0; j < 4; j++) {
      s = cos(s * x[j]);
    inside:
      y[i] *= s + x[i];
    }
}

int main(void) {
  CHECK(two_entries);
  CHECK(state_machine);
  CHECK(into_inner_loop);
  puts("PASS");
}

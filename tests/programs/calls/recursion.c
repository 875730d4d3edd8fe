// Tree, mutual and deep recursion, with local arrays in each frame.
#include "../../support/check.h"

static double tree(int n, double *x) {
  if (n == 1) return *x *= *x;
  double left = tree(n / 2, x);
  return sin(left) * tree(n - n / 2, x + n / 2) + left * x[0];
}

void branching(int n, double *x, int m, double *y) {
  y[0] = tree(n, x);
  y[1] *= tree(m, x);
}

static void odd(int k, double *x, double *s);

static void even(int k, double *x, double *s) {
  if (k < 0) return;
  *s = cos(*s) * x[k];
  odd(k - 1, x, s);
  x[k] *= *s;
}

static void odd(int k, double *x, double *s) {
  if (k < 0) return;
  double local = *s + x[k];
  even(k - 1, x, &local);
  *s *= 1 + local;
}

void mutual(int n, double *x, int m, double *y) {
  even(n - 1, x, y);
}

static double descend(int depth, int n, const double *x) {
  return depth ? 0.999 * descend(depth - 1, n, x) + 0.001 * x[depth % n] * x[depth % 5] : x[0];
}

void deep(int n, double *x, int m, double *y) {
  y[0] = descend(5000, n, x);
}

static void cycle(int n, double *u) {
  if (n < 2) return;
  double coarse[n / 2];
  for (int i = 0; i < n / 2; i++) coarse[i] = u[2 * i] * u[2 * i + 1];
  cycle(n / 2, coarse);
  cycle(n / 2, coarse);
  for (int i = 0; i < n / 2 * 2; i++) u[i] *= cos(coarse[i / 2]);
}

void local_arrays(int n, double *x, int m, double *y) {
  cycle(n, x);
}

int main(void) {
  CHECK(branching);
  CHECK(mutual);
  CHECK(deep);
  CHECK(local_arrays);
  puts("PASS");
}

// A matrix that may share memory with the vectors of a time loop is taped once for each change, not once for each step.
// Also constants that are known only at run time, and a constant workspace in split mode.
// flags: -lblas
#include <cblas.h>
#include <sys/resource.h>

#include "../../support/check.h"

extern int enzyme_runtime_activity;
void *__enzyme_augmentfwd(void *, ...);
void __enzyme_reverse(void *, ...);

enum { N = 256, STEPS = 1000 };
static double a[N * N], da[N * N], x[N], dx[N], y[N], dy[N];

static void march(int steps, double *a, double *x, double *y) {
  for (int step = 0; step < steps; step++) {
    if (step == steps / 2) a[N * N - 1] = -a[N * N - 1];
    cblas_dgemv(CblasRowMajor, CblasNoTrans, N, N, 1, a, N, x, 1, 0, y, 1);
    cblas_dcopy(N, y, 1, x, 1);
  }
}

// The matrix is the identity, and the last element of the result is wanted.
static void reset(void) {
  memset(da, 0, sizeof da);
  for (int i = 0; i < N; i++) a[i * N + i] = 1, x[i] = 3, dx[i] = i == N - 1, dy[i] = 0;
}

static void expect_gradient(int steps, int varies) {
  double sign = steps / 2 % 2 ? -1 : 1;
  EXPECT(dx[N - 1], sign);
  EXPECT(da[N * N - 1], varies * sign * 3 * steps);
}

int main(void) {
  reset();
  __enzyme_autodiff((void *)march, STEPS, a, da, x, dx, y, dy);
  expect_gradient(STEPS, 1);

  reset();
  void *tape = __enzyme_augmentfwd((void *)march, 6, a, da, x, dx, enzyme_const, y);
  a[N * N - 1] = x[N - 1] = NAN;
  __enzyme_reverse((void *)march, 6, a, da, x, dx, enzyme_const, y, tape);
  expect_gradient(6, 1);

  reset();
  __enzyme_autodiff((void *)march, enzyme_runtime_activity, 6, a, a, x, dx, y, y);
  expect_gradient(6, 0);
  EXPECT(a[N * N - 1], -1);
  EXPECT(y[N - 1], -3);

  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  compare("memory", "the peak in bytes", 0, usage.ru_maxrss * 1024., 0, STEPS * sizeof a / 4);
  puts("PASS");
}

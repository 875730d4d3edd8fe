// Second derivatives in all four pairings, against differences of first derivatives, and one third derivative.
#include "../../support/check.h"

double slope__enzyme_fwddiff(void *, ...), slope__enzyme_autodiff(void *, ...);

NOINLINE static double chain(double x, int n) { return n ? sin(x) * chain(x + 0.1, n - 1) : x; }

static void steps(int n, double *x, int m, double *y) {
  double *work = malloc(m * sizeof *work);
  for (int step = 0; step < 2; step++) {
    for (int i = 0; i < m; i++) work[i] = sin(x[i]) * x[i + 1];
    for (int i = 0; i < m; i++) x[i] = i % 3 ? work[i] + 0.5 : sqrt(work[i] + 1), y[i] *= x[i];
  }
  for (int i = 0; i < 3; i++) y[0] += chain(y[i], i);
  free(work);
}

#define FIRST(hook) \
  static void by##hook(int n, double *x, int m, double *y) { \
    double dx[Y_START], *dy = malloc(m * sizeof *dy); \
    for (int i = 0; i < n; i++) dx[i] = x[i] * x[i]; \
    for (int i = 0; i < m; i++) dy[i] = y[i]; \
    hook(steps, n, x, dx, m, y, dy); \
    for (int i = 0; i < m; i++) x[i] += dx[i], y[i] += dy[i]; \
    free(dy); \
  }
FIRST(__enzyme_fwddiff)
FIRST(__enzyme_autodiff)

// At the minimum every residual is zero, and so is every first adjoint. The curvature is not.
static double misfit(double x) {
  double sum = 0;
  for (int i = 1; i <= 3; i++) sum += pow(sqrt(i * x) - sqrt(i * 4.0), 2) + (x * i - 4 * i) * (x * i - 4 * i);
  return sum;
}
static double forward(double x) { return slope__enzyme_fwddiff(misfit, x, 1.0); }
static double reverse(double x) { return slope__enzyme_autodiff(misfit, x); }

static double fifth(double x) { return x * x * x * x * x; }
static double once(double x) { return slope__enzyme_autodiff(fifth, x); }
static double twice(double x) { return slope__enzyme_autodiff(once, x); }

// The inner derivative must not take the outer perturbation for its own.
static double sum(double x, double y) { return x + y; }
static double confusing(double x) { return x * slope__enzyme_fwddiff(sum, enzyme_const, x, 1.0, 1.0); }

// The inner hook may be of any kind.
extern int enzyme_width;
typedef struct { double a, b; } Pair;
Pair __enzyme_batch(void *, ...), pair__enzyme_fwddiff(void *, ...);
void *__enzyme_augmentfwd(void *, ...);
double __enzyme_reverse(void *, ...);
static double others(double x) {
  Pair batch = __enzyme_batch(once, enzyme_width, 2, x, -x), lanes = pair__enzyme_fwddiff(fifth, enzyme_width, 2, x, 1.0, 2.0);
  return batch.b + lanes.b + __enzyme_reverse(fifth, x, 4.0, __enzyme_augmentfwd(fifth, x));
}

int main(void) {
  EXPECT(slope__enzyme_autodiff(others, 2.0), 7 * 160);
  EXPECT(pair__enzyme_fwddiff(others, enzyme_width, 2, 2.0, 1.0, 2.0).b, 14 * 160);
  CHECK(by__enzyme_fwddiff);
  CHECK(by__enzyme_autodiff);
  EXPECT(slope__enzyme_fwddiff(forward, 4.0, 1.0), 28.75), EXPECT(slope__enzyme_autodiff(forward, 4.0), 28.75);
  EXPECT(slope__enzyme_fwddiff(reverse, 4.0, 1.0), 28.75), EXPECT(slope__enzyme_autodiff(reverse, 4.0), 28.75);
  EXPECT(slope__enzyme_autodiff(twice, 2.0), 240);
  EXPECT(slope__enzyme_fwddiff(confusing, 2.0, 1.0), 1);
  puts("PASS");
}

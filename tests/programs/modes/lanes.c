// Vector mode in both directions, and batches.
#include "../../support/check.h"

extern int enzyme_width, enzyme_dupv, enzyme_dupnoneedv, enzyme_primal_return, enzyme_scalar, enzyme_vector;
extern int enzyme_buffer, enzyme_interleave;
typedef struct { double at[2]; } Two;
typedef struct { double at[3]; } Three;
typedef struct { double at[6]; } Six;
typedef struct { float at[4]; } Floats;
Two two__enzyme_fwddiff(void *, ...), two__enzyme_autodiff(void *, ...), two__enzyme_batch(void *, ...);
Three three__enzyme_fwddiff(void *, ...), three__enzyme_autodiff(void *, ...), three__enzyme_batch(void *, ...);
Six six__enzyme_autodiff(void *, ...), six__enzyme_fwddiff(void *, ...), six__enzyme_batch(void *, ...);
Floats floats__enzyme_fwddiff(void *, ...), floats__enzyme_batch(void *, ...);
void __enzyme_batch(void *, ...);

double state;
double product(double x, double y) { return x * x * y; }
float single(float x) { return x * x; }
Three powers(double x) { return (Three){{x, x * x, x * x * x}}; }
Two pair(double x) { return (Two){{x * x, 3 * x}}; }
void twice(double *x, int n) { *x *= n; }
void steps(int n, double *x, double *y) {
  double *work = malloc(n * sizeof *work);
  for (int step = 0; step < 3; step++) {
    for (int i = 0; i < n; i++) work[i] = sin(x[i]) * x[(i + 1) % n];
    state = work[step];
    for (int i = 0; i < n; i++) x[i] = work[i] + state, y[i] *= x[i];
  }
  free(work);
}

enum { N = 5, W = 3 };
typedef struct { double x[N], y[N]; } Data;
static Data data(int seed) {
  Data made;
  for (int i = 0; i < N; i++) made.x[i] = cos(i + 2.1 * seed), made.y[i] = sin(i * seed + 0.4);
  return made;
}

// Each lane must agree with a hook call of its own.
#define AGREES(hook, ...) { \
    Data v = data(0), d[W] = {data(1), data(2), data(3)}; \
    hook(steps, __VA_ARGS__); \
    for (int lane = 0; lane < W; lane++) { \
      Data u = data(0), du = data(lane + 1); \
      hook(steps, N, u.x, du.x, u.y, du.y); \
      for (int i = 0; i < N; i++) EXPECT(d[lane].x[i], du.x[i]), EXPECT(d[lane].y[i], du.y[i]), EXPECT(v.x[i], u.x[i]); \
    } \
  }

int main(void) {
  volatile long stride = sizeof(Data);
  AGREES(__enzyme_fwddiff, enzyme_width, W, N, v.x, d[0].x, d[1].x, d[2].x, enzyme_dupv, stride, v.y, d[0].y);
  AGREES(__enzyme_autodiff, N, enzyme_dupv, (int)stride, v.x, d[0].x, enzyme_width, W, enzyme_dupnoneedv, stride, v.y, d[0].y);
  AGREES(__enzyme_autodiff, enzyme_width, W, enzyme_const, N, enzyme_dup, v.x, v.y, enzyme_interleave, d[0].x, d[1].x,
         d[2].x, d[0].y, d[1].y, d[2].y);

  Two two = two__enzyme_fwddiff(product, enzyme_width, 2, 3.0, 1.0, 0.0, 5.0, 0.0, 1.0);
  EXPECT(two.at[0], 30), EXPECT(two.at[1], 9);
  Three three = three__enzyme_fwddiff(product, enzyme_primal_return, enzyme_width, 2, 3.0, 1.0, 2.0, enzyme_const, 5.0);
  EXPECT(three.at[0], 45), EXPECT(three.at[1], 30), EXPECT(three.at[2], 60);
  Six six = six__enzyme_autodiff(product, enzyme_width, 3, 3.0, 5.0);
  EXPECT(six.at[0], 30), EXPECT(six.at[2], 30), EXPECT(six.at[3], 9), EXPECT(six.at[5], 9);
  three = three__enzyme_autodiff(product, enzyme_width, 2, enzyme_primal_return, 3.0, enzyme_const, 5.0);
  EXPECT(three.at[0], 45), EXPECT(three.at[2], 30);
  Floats floats = floats__enzyme_fwddiff(single, enzyme_width, 4, 3.0f, 1.0f, 2.0f, 3.0f, 4.0f);
  EXPECT(floats.at[0], 6), EXPECT(floats.at[3], 24);
  six = six__enzyme_fwddiff(powers, enzyme_width, 2, 2.0, 1.0, 10.0);
  EXPECT(six.at[2], 12), EXPECT(six.at[4], 40);
  six = six__enzyme_fwddiff(pair, enzyme_width, 3, 2.0, 1.0, 10.0, 100.0);
  EXPECT(six.at[1], 3), EXPECT(six.at[2], 40), EXPECT(six.at[5], 300);
  Three seeds[] = {{{1, 0, 0}}, {{0, 1, 1}}};
  two = two__enzyme_autodiff(powers, &seeds[0], &seeds[1], enzyme_width, 2, 2.0);
  EXPECT(two.at[0], 1), EXPECT(two.at[1], 16);

  three = three__enzyme_batch(product, enzyme_width, 3, enzyme_vector, 1.0, 2.0, 3.0, enzyme_scalar, 5.0);
  EXPECT(three.at[0], 5), EXPECT(three.at[2], 45);
  two = two__enzyme_batch(product, enzyme_width, 2, 1.0, 2.0, 3.0, 4.0);
  EXPECT(two.at[0], 3), EXPECT(two.at[1], 16);
  floats = floats__enzyme_batch(single, enzyme_width, 4, 1.0f, 2.0f, 3.0f, 4.0f);
  EXPECT(floats.at[1], 4), EXPECT(floats.at[3], 16);
  six = six__enzyme_batch(powers, enzyme_width, 2, 2.0, 3.0);
  EXPECT(six.at[2], 8), EXPECT(six.at[5], 27);
  __enzyme_batch(twice, enzyme_width, 3, enzyme_buffer, 16L, six.at, enzyme_scalar, 2);
  EXPECT(six.at[1], 4), EXPECT(six.at[2], 16), EXPECT(six.at[4], 18);
  puts("PASS");
}

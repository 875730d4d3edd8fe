// Checks both modes of `void f(int n, double *x, int m, double *y)` against central differences, for C and C++.
//
// `f` is taken as a map from the contents of x and y on entry to their contents on exit, and every shadow starts
// non-zero. So one comparison also shows that input shadows accumulate, that seeds are consumed, and that nothing
// beyond x[n] or y[m] is touched. Every entry starts in (0.1, 0.9), and 6 <= m < n.
#pragma once

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif
extern int enzyme_const, enzyme_dup, enzyme_dupnoneed, enzyme_out;
void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);
#ifdef __cplusplus
}
#endif

#define NOINLINE __attribute__((noinline))

#define CHECK(f) CHECK_AGAINST(f, f, 1e-12)

// Differences of single-precision code are too noisy, so they are taken of its double-precision twin.
#define CHECK_SINGLE(f, twin) CHECK_AGAINST(f, twin, 1e-5)

#define CHECK_AGAINST(f, reference, rounding) \
  for (int shape = 0; shape < 2; shape++) { \
    Run forward = new_run(shape), reverse = forward; \
    __enzyme_fwddiff((void *)f, ARGUMENTS(forward)); \
    __enzyme_autodiff((void *)f, ARGUMENTS(reverse)); \
    verify(#f, reference, rounding, shape, &forward, &reverse); \
  }

#define ARGUMENTS(run) \
  enzyme_const, run.n, enzyme_dup, run.value, run.shadow, enzyme_const, run.m, enzyme_dup, run.value + Y_START, \
      run.shadow + Y_START

// Compares with a value that is known in closed form.
#define EXPECT(got, want) compare(__func__, #got, __LINE__, got, want, 1e-12 * fabs((double)(want)))

enum { Y_START = 80, LENGTH = 2 * Y_START };

typedef void Kernel(int n, double *x, int m, double *y);

typedef struct {
  int n, m;
  double value[LENGTH], shadow[LENGTH];
} Run;

static inline void compare(const char *name, const char *what, int where, double got, double want, double tolerance) {
  if (fabs(got - want) <= tolerance) return;
  printf("FAIL %s: %s at %d is %.17g, expected %.17g\n", name, what, where, got, want);
  exit(1);
}

static inline Run new_run(int shape) {
  // The larger shape fills an unrolled vector loop and leaves a remainder.
  static volatile int shapes[2][2] = {{9, 6}, {77, 71}};
  Run run = {shapes[shape][0], shapes[shape][1], {0}, {0}};
  for (int i = 0; i < LENGTH; i++) {
    double u = fmod((i + 1) * 0.6180339887 + 0.137, 1);
    run.value[i] = 0.1 + 0.4 * u * (1 + u);
    run.shadow[i] = cos(1.7 * i + 0.3);
  }
  return run;
}

static inline Run evaluate(Kernel *f, Run run, int moved, double step) {
  run.value[moved] += step;
  f(run.n, run.value, run.m, run.value + Y_START);
  return run;
}

// Column j of the Jacobian, to fourth order.
static inline void difference(Kernel *f, Run start, int j, double *column) {
  const double h = 0x1p-16;
  Run up = evaluate(f, start, j, h), far_up = evaluate(f, start, j, 2 * h);
  Run down = evaluate(f, start, j, -h), far_down = evaluate(f, start, j, -2 * h);
  for (int i = 0; i < LENGTH; i++)
    column[i] = (8 * (up.value[i] - down.value[i]) - (far_up.value[i] - far_down.value[i])) / (12 * h);
}

static inline void verify(const char *name, Kernel *f, double rounding, int shape, Run *forward, Run *reverse) {
  const double tolerance = fmax(rounding, 1e-8);
  Run start = new_run(shape), plain = evaluate(f, start, 0, 0);
  double tangent[LENGTH] = {0}, tangent_size[LENGTH] = {0}, forward_dot = 0, reverse_dot = 0, dot_size = 0;
  for (int j = 0; j < LENGTH; j++) {
    double value = plain.value[j], column[LENGTH], gradient = 0, size = 0;
    compare(name, "the primal after forward mode", j, forward->value[j], value, rounding * (1 + fabs(value)));
    compare(name, "the primal after reverse mode", j, reverse->value[j], value, rounding * (1 + fabs(value)));
    difference(f, start, j, column);
    for (int i = 0; i < LENGTH; i++) {
      gradient += column[i] * start.shadow[i];
      tangent[i] += column[i] * start.shadow[j];
      size += fabs(column[i]);
      tangent_size[i] += fabs(column[i]);
    }
    compare(name, "the gradient", j, reverse->shadow[j], gradient, tolerance * (1 + size));
    forward_dot += forward->shadow[j] * start.shadow[j];
    reverse_dot += reverse->shadow[j] * start.shadow[j];
    dot_size += size;
  }
  for (int i = 0; i < LENGTH; i++)
    compare(name, "the tangent", i, forward->shadow[i], tangent[i], tolerance * (1 + tangent_size[i]));
  compare(name, "the dot product", shape, reverse_dot, forward_dot, rounding * dot_size);
}

// Checks `void f(int which, double *x)`, a map from the x of all ranks to itself, for each case `which`.
//
// The tangent in a scrambled direction must equal a central difference, and the gradient must be its transpose.
#pragma once

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern int enzyme_const, enzyme_width;
void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);

#define WORLD MPI_COMM_WORLD
enum { N = 64 };
static int rank, size, left, right;

typedef struct {
  double x[N], dx[N];
} Run;

static void start(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  left = (rank + size - 1) % size, right = (rank + 1) % size;
}

static int finish(void) {
  MPI_Finalize();
  if (rank == 0) puts("PASS");
  return 0;
}

static Run new_run(int direction) {
  Run run;
  for (int i = 0; i < N; i++) {
    run.x[i] = 0.1 + 0.8 * fmod((i + 1 + 71 * rank) * 0.6180339887, 1);
    run.dx[i] = cos(1.7 * i + 2.9 * rank + 1.3 * direction);
  }
  return run;
}

static void compare(int which, const char *what, int at, double got, double want, double tolerance) {
  if (fabs(got - want) <= tolerance * (1 + fabs(want))) return;
  fprintf(stderr, "FAIL case %d, rank %d: %s at %d is %.17g, expected %.17g\n", which, rank, what, at, got, want);
  exit(1);
}

// `forward` and `reverse` started as new_run(0) and new_run(1). Single precision needs a `rounding` and a longer step.
static void verify(void (*f)(int, double *), int which, Run *forward, Run *reverse, double rounding) {
  const double h = cbrt(rounding) / 10;
  Run up = new_run(0), down = up, direction = up, seed = new_run(1);
  for (int i = 0; i < N; i++) up.x[i] += h * up.dx[i], down.x[i] -= h * up.dx[i];
  f(which, up.x);
  f(which, down.x);
  double dots[2] = {0, 0};
  for (int i = 0; i < N; i++) {
    compare(which, "the primal", i, forward->x[i], (up.x[i] + down.x[i]) / 2, 1e3 * h * h);
    compare(which, "the primal after reverse mode", i, reverse->x[i], forward->x[i], rounding);
    compare(which, "the tangent", i, forward->dx[i], (up.x[i] - down.x[i]) / (2 * h), 1e3 * h * h);
    dots[0] += forward->dx[i] * seed.dx[i], dots[1] += reverse->dx[i] * direction.dx[i];
  }
  MPI_Allreduce(MPI_IN_PLACE, dots, 2, MPI_DOUBLE, MPI_SUM, WORLD);
  compare(which, "the dot product", 0, dots[1], dots[0], rounding);
}

#define CHECK(f, cases, rounding) \
  for (int which = 0; which < cases; which++) { \
    Run forward = new_run(0), reverse = new_run(1); \
    __enzyme_fwddiff((void *)f, which, forward.x, forward.dx); \
    __enzyme_autodiff((void *)f, which, reverse.x, reverse.dx); \
    verify(f, which, &forward, &reverse, rounding); \
  }

// Goes before and after a case, so that what is sent depends on earlier work, and what is received matters.
static void stir(double *x) {
  for (int i = 0; i < N; i++) x[i] = x[i] * (0.5 + 0.25 * x[(i + 7) % N]) + 0.01 * i;
}

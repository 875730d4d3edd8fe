// Split, vector and second-order hooks on a parallel loop, and hooks that each thread of a region calls for itself.
// flags: -fopenmp
#include "../../support/check.h"

extern int enzyme_width;
void *__enzyme_augmentfwd(void *, ...);
void __enzyme_reverse(void *, ...);
void __enzyme_fwdsplit(void *, ...);

enum { N = 200 };

static void cubes(const double *x, double *sum) {
  double total = 0;
#pragma omp parallel for num_threads(3) reduction(+ : total)
  for (int i = 0; i < N; i++) total += x[i] * x[i] * x[i];
  *sum = total;
}

static void slope(double *x, double *direction, double *along) {
  double sum;
  __enzyme_fwddiff((void *)cubes, x, direction, &sum, along);
}

int main(void) {
  double x[N], ones[N], sum, seed = 1, squares = 0;
  for (int i = 0; i < N; i++) x[i] = 1 + 0.01 * i, ones[i] = 1, squares += x[i] * x[i];

  double split[N] = {0};
  __enzyme_reverse((void *)cubes, x, split, &sum, &seed, __enzyme_augmentfwd((void *)cubes, x, split, &sum, &seed));
  __enzyme_fwdsplit((void *)cubes, x, ones, &sum, &seed, __enzyme_augmentfwd((void *)cubes, x, ones, &sum, &seed));
  EXPECT(seed, 3 * squares);

  double lanes[2][N] = {{0}}, seeds[2] = {1, 2};
  __enzyme_autodiff((void *)cubes, enzyme_width, 2, x, lanes[0], lanes[1], &sum, &seeds[0], &seeds[1]);

  double second[N] = {0}, unused[N] = {0}, along, one = 1;
  __enzyme_autodiff((void *)slope, x, second, ones, unused, &along, &one);

  double own[2][N] = {{0}};
#pragma omp parallel for num_threads(2)
  for (int thread = 0; thread < 2; thread++) {
    double value, weight = 1 + thread;
    __enzyme_autodiff((void *)cubes, x, own[thread], &value, &weight);
  }

  for (int i = 0; i < N; i++) {
    EXPECT(split[i], 3 * x[i] * x[i]);
    EXPECT(lanes[1][i], 6 * x[i] * x[i]);
    EXPECT(second[i], 6 * x[i]);
    EXPECT(own[1][i], 6 * x[i] * x[i]);
  }
  puts("PASS");
}

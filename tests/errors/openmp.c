// OpenMP constructs that cannot be reversed.
// flags: -fopenmp
// routes: plugin-O0 plugin-O2
// error: OpenMP's task construct
// error: OpenMP's ordered construct
// error: OpenMP's lock routine
// error: the threadprivate variable `kept`
#include <omp.h>

void __enzyme_autodiff(void *, ...);

static omp_lock_t lock;
static double kept;
#pragma omp threadprivate(kept)

static void tasks(double *x) {
#pragma omp task
  x[0] *= x[1];
}

static void ordered(double *x) {
#pragma omp parallel for ordered
  for (int i = 1; i < 8; i++) {
#pragma omp ordered
    x[i] *= x[i - 1];
  }
}

static void locks(double *x) {
#pragma omp parallel
  {
    omp_set_lock(&lock);
    x[0] *= x[1];
    omp_unset_lock(&lock);
  }
}

static void keeps(double *x) {
#pragma omp parallel
  {
    kept = x[0] * omp_get_thread_num();
#pragma omp barrier
    x[1 + omp_get_thread_num()] = kept;
  }
}

void all(double *x, double *dx) {
  __enzyme_autodiff((void *)tasks, x, dx);
  __enzyme_autodiff((void *)ordered, x, dx);
  __enzyme_autodiff((void *)locks, x, dx);
  __enzyme_autodiff((void *)keeps, x, dx);
}

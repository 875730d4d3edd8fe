// Threads that call BLAS or a rule on the same data lose no update, and a region that runs alone waits for no thread.
// flags: -fopenmp -lblas
// routes: plugin-O0 opt-O2
#include "../../support/check.h"

#include <sched.h>

void cblas_daxpy(int n, double alpha, const double *x, int incx, double *y, int incy);
double cblas_ddot(int n, const double *x, int incx, const double *y, int incy);

static void rows(int n, double *x, int m, double *y) {
#pragma omp parallel for num_threads(3)
  for (int i = 0; i < m / 3; i++) cblas_daxpy(3, cblas_ddot(4, x, 1, x + i, 1), x + 1, 1, y + 3 * i, 1);
}

// The rule lets another thread in between its load and its store.
NOINLINE void add_first(double *x, double *y) { *y += *x; }
static void add_first_augmented(double *x, double *dx, double *y, double *dy) { *y += *x; }
static void add_first_reverse(double *x, double *dx, double *y, double *dy) {
  double old = *(volatile double *)dx;
  sched_yield();
  *dx = old + *dy;
}
void *__enzyme_register_gradient_add_first[] = {add_first, add_first_augmented, add_first_reverse};

static void ruled(int n, double *x, int m, double *y) {
#pragma omp parallel for num_threads(3)
  for (int i = 0; i < m; i++) add_first(x, y + i);
}

static void powers(double *x, int count, int is_large) {
#pragma omp parallel if (is_large)
  for (int step = 0; step < count; step++) {
#pragma omp for
    for (int i = 0; i < 4; i++) x[i] *= x[i];
  }
}

int main(void) {
  CHECK(rows);
  CHECK(ruled);
#pragma omp parallel for num_threads(2)
  for (int member = 0; member < 2; member++) {
    double x[4] = {1, 1, 1, 1}, dx[4] = {1, 1, 1, 1};
    __enzyme_autodiff((void *)powers, x, dx, 1 + 3 * member, 0);
    EXPECT(dx[3], member ? 16 : 2);
  }
  puts("PASS");
}

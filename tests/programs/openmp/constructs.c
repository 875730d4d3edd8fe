// OpenMP as clang lowers it: values captured by copy, serialised regions, atomics, and stencils on several threads.
// flags: -fopenmp
#include "../../support/check.h"

#include <omp.h>
#include <sys/resource.h>

double __enzyme_autodiff_weight(void *, ...);

static void stencil(int n, double *x, int m, double *y) {
  double rate = 0.1 * x[0];
#pragma omp parallel num_threads(3) firstprivate(rate) if (n > 9)
  for (int step = 0; step < 2; step++) {
#pragma omp for
    for (int i = 1; i < m - 1; i++) y[i] += rate * x[i] * (x[i - 1] + x[i + 1]);
#pragma omp for schedule(dynamic, 4)
    for (long i = 1; i < m - 1; i++) x[i] += rate * y[i - 1] * y[i + 1];
  }
}

__attribute__((noinline, annotate("enzyme_inactive"))) static void reset(int n, double *x) {
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < n; i++) x[i] = 0.5;
}

static void overwritten(int n, double *x, int m, double *y) {
  reset(2, x);
  for (int i = 0; i < m; i++) y[i] *= x[i];
}

static void product(int n, double *x, int m, double *y) {
  double total = y[0], least = 10;
#pragma omp parallel for num_threads(4) reduction(+ : total) reduction(min : least)
  for (int i = 1; i < m; i++) {
    double row = 0;
    for (int j = 0; j < n; j++) row += x[j] / (1 + i + j);
    y[i] *= row;
    total += row * y[i];
    least = fmin(least, y[i]);
  }
  y[0] = total * least;
}

static void one_at_a_time(int n, double *x, int m, double *y) {
  double seen;
#pragma omp parallel num_threads(3)
  {
#pragma omp for schedule(guided) lastprivate(seen)
    for (int i = 0; i < n; i++) {
      seen = x[i] * x[i * i % n];
#pragma omp atomic
      y[i % 2] += seen;
#pragma omp atomic
      y[2] *= 1 + 0.01 * seen;
#pragma omp critical
      y[3] = y[3] * (1 - 0.02 * x[i]);
    }
#pragma omp sections
    {
#pragma omp section
      y[4] *= y[0];
#pragma omp section
      y[5] = y[2] * seen;
    }
#pragma omp single nowait
    y[0] = sin(y[5]);
  }
}

// The addition to `ready` is what orders the two threads, so it must keep its turn.
static void handed_over(int n, double *x, int m, double *y) {
  int ready = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
    x[0] *= x[1];
#pragma omp atomic seq_cst
    ready++;
  } else {
    for (int seen = 0; !seen;) {
#pragma omp atomic read seq_cst
      seen = ready;
    }
    y[0] *= x[0];
  }
}

enum { ADDITIONS = 1 << 22, BINS = 1 << 10 };

static void histogram(double weight, double *bins) {
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < ADDITIONS; i++) {
#pragma omp atomic
    bins[i % BINS] += weight;
  }
}

// Additions that are reversed in any order need no tickets, which would take 32 MiB of tape at least.
static void check_additions(void) {
  static double bins[BINS], seeds[BINS] = {1, 2};
  struct rusage before, after;
  getrusage(RUSAGE_SELF, &before);
  double slope = __enzyme_autodiff_weight((void *)histogram, 0.5, bins, seeds);
  getrusage(RUSAGE_SELF, &after);
  EXPECT(bins[7], 0.5 * ADDITIONS / BINS);
  EXPECT(slope, 3.0 * ADDITIONS / BINS);
  compare("histogram", "KiB of tape", 0, after.ru_maxrss - before.ru_maxrss, 0, 8 << 10);
}

static void nested(int n, double *x, int m, double *y) {
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 3; i++) {
    double scale = x[i], sum = 0;
#pragma omp parallel for num_threads(2) reduction(+ : sum)
    for (int j = 0; j < n; j++) sum += scale * x[j];
    y[i] *= sum;
  }
}

int main(void) {
  omp_set_max_active_levels(2);
  CHECK(stencil);
  CHECK(overwritten);
  CHECK(product);
  CHECK(one_at_a_time);
  CHECK(handed_over);
  CHECK(nested);
  check_additions();
  puts("PASS");
}

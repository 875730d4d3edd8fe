// A time loop made of BLAS and LAPACK calls keeps to a budget, and gives the gradient and final state that it does without.
// flags: -llapack -lblas
#include <cblas.h>
#include <sys/resource.h>

#include "../../support/check.h"

extern int enzyme_budget;
void dgetrf_(int *, int *, double *, int *, int *, int *);
void dgetrs_(char *, int *, int *, double *, int *, int *, double *, int *, int *, size_t);

enum { N = 64, STEPS = 3000 };

typedef struct {
  double mixing[N * N], factors[N * N], u[N];
} State;

// The factors lag behind the state, and the mixing matrix is overwritten after the last step.
static void march(double *restrict mixing, double *restrict factors, double *restrict u, int *restrict pivots) {
  int n = N, one = 1, info;
  double flux[N];
  for (int step = 0; step < STEPS; step++) {
    if (step % 2 == 0) {
      cblas_dcopy(N * N, &(double){0}, 0, factors, 1);
      for (int i = 0; i < N; i++) factors[i * N + (i + step / 2) % N] = 1;
      cblas_dger(CblasColMajor, N, N, 1e-5, u, 1, u, -1, factors, N);
      dgetrf_(&n, &n, factors, &n, pivots, &info);
    }
    cblas_dgemv(CblasRowMajor, CblasNoTrans, N, N, 1e-4, mixing, N, u, -1, 0, flux, 1);
    cblas_daxpy(N, 1 / cblas_dnrm2(N, u, 1), flux, 1, u, 1);
    dgetrs_("N", &n, &one, factors, &n, pivots, u, &n, &info, 1);
  }
  cblas_dscal(N * N, u[0], mixing, 1);
}

static long peak_mebibytes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss >> 10;
}

int main(void) {
  static State values[3], shadows[3];
  static int pivots[3][N];
  const int budgets[] = {0, 2, 1000};
  long peaks[3];
  for (int run = 0; run < 3; run++) {
    State *s = values + run, *d = shadows + run;
    for (int i = 0; i < N * N; i++) s->mixing[i] = sin(i), s->u[i % N] = cos(i), d->u[i % N] = sin(3 * i);
    __enzyme_autodiff((void *)march, enzyme_budget, budgets[run], s->mixing, d->mixing, s->factors, d->factors, s->u, d->u,
                      enzyme_const, pivots[run]);
    peaks[run] = peak_mebibytes();
  }
  for (int run = 0; run < 2; run++) {
    for (size_t i = 0; i < sizeof(State) / sizeof(double); i++) {
      compare("march", "the final state", i, ((double *)(values + run))[i], ((double *)(values + 2))[i], 1e-10);
      compare("march", "the gradient", i, ((double *)(shadows + run))[i], ((double *)(shadows + 2))[i], 1e-10);
    }
    EXPECT(memcmp(pivots[run], pivots[2], sizeof pivots[2]), 0);
  }
  compare("march", "the peak under a budget", 0, peaks[1], 0, peaks[2] - 30);
  puts("PASS");
}

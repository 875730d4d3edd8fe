// The tapes of a team's threads count towards the budget, and steps that fork a team can run again.
// flags: -fopenmp
// routes: plugin-O0 opt-O2
#include "../../support/check.h"

#include <sys/resource.h>

extern int enzyme_budget;

enum { CELLS = 20000, STEPS = 1000, BUDGET_MIB = 8 };

static void decay(double *u, double *v, const double *rate, double *total) {
  for (int step = 0; step < STEPS; step++) {
    double sum = 0;
#pragma omp parallel num_threads(2)
    {
#pragma omp for reduction(+ : sum)
      for (int i = 0; i < CELLS; i++) sum += v[i] = *rate * u[(i + 1) % CELLS];
#pragma omp for schedule(dynamic, 5000)
      for (int i = 0; i < CELLS; i++) u[i] = v[i];
    }
    *total = sum;
  }
}

int main(void) {
  static double u[CELLS], du[CELLS], v[CELLS], dv[CELLS];
  double rate = 0.999, drate = 0, total, seed = 1, factor = pow(rate, STEPS), start = CELLS * (CELLS + 1) / 2;
  for (int i = 0; i < CELLS; i++) u[i] = 1 + i;
  __enzyme_autodiff((void *)decay, enzyme_budget, BUDGET_MIB, u, du, v, dv, &rate, &drate, &total, &seed);
  compare("decay", "state", 7, u[7] / factor, 8 + STEPS, 1e-7);
  compare("decay", "total", 0, total / start, factor, 1e-10);
  compare("decay", "gradient in the state", 7, du[7], factor, 1e-10);
  compare("decay", "gradient in the rate", 0, drate / start, STEPS / rate * factor, 1e-7);
  // The whole tape would be 160 MB.
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  compare("decay", "peak KiB", 0, usage.ru_maxrss, 0, 64 << 10);
  puts("PASS");
}

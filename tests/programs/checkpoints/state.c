// A snapshot leaves out a shadow that lies between two parts of the state, and the arrays that steps have freed.
// routes: plugin-O0 opt-O2
#include "../../support/check.h"

#include <sys/resource.h>

extern int enzyme_budget;

enum { CELLS = 1000, STEPS = 1000 };

typedef struct { int before[40]; double drate; int after[40]; } Counts;

static void counted(Counts *counts, double *u, const double *rate) {
  for (int step = 0; step < 50; step++)
    for (int i = 0; i < 40; i++) u[i] *= counts->before[i]++ == counts->after[i]++ ? *rate : 0;
}

static double *advance(const double *u, double rate) {
  double *next = malloc(CELLS * sizeof *u);
  for (int i = 0; i < CELLS; i++) next[i] = rate * u[(i + 1) % CELLS];
  return next;
}

static void renewed(const double *start, const double *rate, double *end) {
  double *u = advance(start, *rate);
  for (int step = 1; step < STEPS; step++) {
    double *old = u;
    u = advance(old, *rate);
    free(old);
  }
  *end = u[7];
  free(u);
}

int main(void) {
  static double u[CELLS], du[CELLS];
  static Counts counts;
  double rate = 0.999, drate = 0, end, seed = 1;
  u[0] = du[0] = 1;
  __enzyme_autodiff((void *)counted, enzyme_budget, 0, enzyme_const, &counts, u, du, &rate, &counts.drate);
  EXPECT(counts.drate, 50 * pow(rate, 49));
  EXPECT(counts.after[3], 50);

  u[7] = 2;
  __enzyme_autodiff((void *)renewed, enzyme_budget, 0, u, du, &rate, &drate, &end, &seed);
  EXPECT(du[7], pow(rate, STEPS));
  EXPECT(drate, 2 * STEPS * pow(rate, STEPS - 1));
  // The arrays and their shadows take 16 MB.
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  compare("renewed", "peak KiB", 0, usage.ru_maxrss, 0, 28 << 10);
  puts("PASS");
}

// A run whose tape would be five times the memory that the process may use slows down instead of failing.
// routes: plugin-O2 opt-O2
#include "../../support/check.h"

#include <sys/resource.h>

enum { CELLS = 4000, STEPS = 20000, LIMIT = 128 << 20 };

static const double gains[2] = {1.0001, 0.9999};
static int calls;

// Two buffers take turns.
static void decay(double *u, double *v, const double *gain, const double *rate) {
  for (int step = 0; step < STEPS; step++) {
    for (int i = 0; i < CELLS; i++) v[i] = *rate * gain[step % 2] * u[(i + 1) % CELLS];
    double *old = u;
    u = v, v = old;
    calls++;
  }
}

int main(void) {
  static double u[CELLS], du[CELLS], v[CELLS], dv[CELLS];
  double rate = 0.99995, drate = 0;
  for (int i = 0; i < CELLS; i++) u[i] = 1 + i, du[i] = 1;
  if (setrlimit(RLIMIT_AS, &(struct rlimit){LIMIT, LIMIT})) return 1;
  __enzyme_autodiff((void *)decay, u, du, v, dv, enzyme_const, gains, &rate, &drate);
  double factor = pow(rate, STEPS) * pow(gains[0] * gains[1], STEPS / 2);
  compare("decay", "state", 7, u[7], 8 * factor, 1e-10);
  compare("decay", "gradient in the state", 7, du[7], factor, 1e-10);
  compare("decay", "gradient in the rate", 0, drate / (STEPS / rate * factor), CELLS * (CELLS + 1) / 2, 1e-3);
  EXPECT(calls, STEPS);
  puts("PASS");
}

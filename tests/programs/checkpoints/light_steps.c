// Light steps are checkpointed long before the budget is reached, and taped after all where checkpoints do not fit them.
// routes: plugin-O0 plugin-O3
#include "../../support/check.h"

#include <sys/resource.h>

enum { CELLS = 500, STEPS = 16000 };

static long peak_mib(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss >> 10;
}

// A loop with no other in it, and no known length.
static void oscillate(const double *damping, double *end) {
  double x = 2, v = 0, dt = 2e-6;
  for (double t = 0; t < 6; t += dt) {
    double half_x = x + dt / 2 * v, half_v = v + dt / 2 * (*damping * (1 - x * x) * v - x);
    x += dt * half_v;
    v += dt * (*damping * (1 - half_x * half_x) * half_v - half_x);
  }
  *end = x;
}

static double advect(double *u, int stride, double rate, double noise) {
  for (int i = 1; i < CELLS; i++) u[i * stride] += rate * u[i * stride] * (u[(i - 1) * stride] - u[i * stride]);
  return u[0] = 1 + noise;
}

static void flow(double *u, int stride, const double *rate, double *loss) {
  for (int step = 0; step < STEPS; step++) *loss += advect(u, stride, *rate, drand48()) * u[7 * stride];
}

// The state grows with each step.
static void flow_and_keep(double *u, int stride, const double *rate, double *loss) {
  double *history = calloc(STEPS, 40 * sizeof(double));
  for (int step = 0; step < STEPS; step++) {
    advect(u, stride, *rate, drand48());
    for (int i = 0; i < 40; i++) history[40 * step + i] = u[i * stride];
  }
  for (int i = 0; i < 40 * STEPS; i++) *loss += history[i];
  free(history);
}

// The shadow of each cell is `gap` entries after it.
#define CHECK_FLOW(f, stride, gap) { \
    double cells[2][2 * CELLS] = {0}, rate = 0.01, drate[2] = {1, 0}, loss[2] = {0}, dloss[2] = {0, 1}, next[2]; \
    for (int mode = 0; mode < 2; mode++) { \
      double *u = cells[mode]; \
      for (int i = 0; i < CELLS; i++) u[i * stride] = 1.5; \
      srand48(1); \
      if (mode == 0) __enzyme_fwddiff((void *)f, u, u + gap, stride, &rate, drate, loss, dloss); \
      else __enzyme_autodiff((void *)f, u, u + gap, stride, &rate, drate + 1, loss + 1, dloss + 1); \
      next[mode] = drand48(); \
    } \
    compare(#f, "gradient", stride, drate[1], dloss[0], 1e-9 * fabs(dloss[0])); \
    EXPECT(loss[1], loss[0]); \
    EXPECT(next[1], next[0]); \
    EXPECT(cells[1][9 * stride], cells[0][9 * stride]); \
  }

int main(void) {
  double damping = 0.7, one = 1, end, tangent, gradient = 0;
  __enzyme_fwddiff((void *)oscillate, &damping, &one, &end, &tangent);
  __enzyme_autodiff((void *)oscillate, &damping, &gradient, &end, &one);
  compare("oscillate", "gradient", 0, gradient, tangent, 1e-9);
  CHECK_FLOW(flow, 1, CELLS)
  // Either tape would take more than 60 MiB.
  compare("main", "peak MiB", 0, peak_mib(), 0, 45);
  CHECK_FLOW(flow, 2, 1)
  CHECK_FLOW(flow_and_keep, 1, CELLS)
  puts("PASS");
}

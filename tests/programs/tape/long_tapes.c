// Tapes of many megabytes, one after another and of changing length.
#include "../../support/check.h"

static void rotate(int steps, double *u) {
  for (int t = 0; t < steps; t++) {
    double radius = sqrt(u[0] * u[0] + u[1] * u[1]), a = u[0], b = u[1];
    u[0] = a - 1e-6 * b * radius;
    u[1] = b + 1e-6 * a * radius;
  }
}

static void rotate_in_bursts(int steps, double *u) {
  for (int burst = 1; steps > 0; steps -= burst, burst *= 3) rotate(burst < steps ? burst : steps, u);
}

static void gradient_matches_tangent(void) {
  const int lengths[] = {3, 2000000, 0, 70001, 2000001, 5};
  for (int k = 0; k < 6; k++) {
    double u[2] = {0.6, 0.7}, tangent[2] = {1, 0}, v[2] = {0.6, 0.7}, gradient[2] = {0, 1};
    __enzyme_fwddiff((void *)rotate, lengths[k], u, tangent);
    __enzyme_autodiff((void *)rotate_in_bursts, lengths[k], v, gradient);
    compare(__func__, "the gradient", k, gradient[0], tangent[1], 1e-9 * fabs(tangent[1]));
    EXPECT(v[1], u[1]);
  }
}

int main(void) {
  gradient_matches_tangent();
  puts("PASS");
}

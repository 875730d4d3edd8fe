// An exception that escapes the primal leaves the hook call, and handlers that are never used do no harm.
#include <stdexcept>
#include <vector>

#include "../../support/check.h"

static NOINLINE double checked_log(double x) {
  if (x <= 0) throw std::domain_error("not positive");
  return log(x);
}

static double product_of_logs(int n, const double *x) {
  std::vector<double> logs(n);
  double product = 1;
  for (int i = 0; i < n; i++) product *= logs[i] = checked_log(x[i]);
  return product + logs[0];
}

static void guarded(int n, double *x, int m, double *y) {
  try {
    y[0] *= product_of_logs(4, x);
  } catch (const std::exception &) {
    y[0] = 0;
  }
}

int main() {
  CHECK(guarded);
  int caught = 0;
  double x[3] = {2, 3, -1}, dx[3] = {0, 0, 0};
  for (int round = 0; round < 1000; round++) try {
      __enzyme_autodiff((void *)product_of_logs, enzyme_const, 3, x, dx);
    } catch (const std::domain_error &) {
      caught++;
    }
  EXPECT(caught, 1000);
  __enzyme_autodiff((void *)product_of_logs, enzyme_const, 2, x, dx);
  EXPECT(dx[0], (log(3) + 1) / 2);
  puts("PASS");
}

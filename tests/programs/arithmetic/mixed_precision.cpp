// Values that change precision as they pass through registers and memory.
#include "../../support/check.h"

template <class Low, class High> void relax(int n, double *x, int m, double *y) {
  Low low[Y_START];
  High high[Y_START];
  for (int i = 0; i < n; i++) low[i] = x[i];
  for (int sweep = 0; sweep < 3; sweep++) {
    for (int i = 1; i < n; i++) high[i] = High(low[i]) * low[i - 1] + x[i];
    for (int i = 1; i < n; i++) low[i] = Low(high[i]) / (1 + low[i]);
  }
  for (int i = 0; i < m; i++) y[i] = low[i] * high[i + 1];
}

constexpr Kernel *plain = relax<double, double>;
constexpr Kernel *narrow = relax<float, double>;
constexpr Kernel *extreme = relax<float, long double>;
constexpr Kernel *wide = relax<double, long double>;

int main() {
  CHECK_SINGLE(narrow, plain);
  CHECK_SINGLE(extreme, plain);
  CHECK(wide);
  puts("PASS");
}

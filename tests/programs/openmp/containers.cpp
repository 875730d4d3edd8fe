// Regions as C++ writes them: containers that are shared and private, a declared reduction, and single precision.
// flags: -fopenmp
// routes: plugin-O0 plugin-O3
#include "../../support/check.h"

#include <complex>
#include <vector>

using Complex = std::complex<double>;
#pragma omp declare reduction(+ : Complex : omp_out += omp_in) initializer(omp_priv = 0)

static void containers(int n, double *x, int m, double *y) {
  std::vector<double> shared(x, x + n), own(3, x[0]);
  Complex total = 0;
#pragma omp parallel for num_threads(3) firstprivate(own) reduction(+ : total) schedule(static, 2)
  for (int i = 0; i < m; i++) {
    std::vector<double> local(shared.begin(), shared.begin() + i + 1);
    y[i] *= local[i / 2] * own[i % 3];
    total += Complex(y[i], local.back()) * own[0];
  }
  y[0] = std::norm(total) / (m * m);
}

template <class Real> static void copied(int n, double *x, int m, double *y) {
  Real rate = x[0], bins[3] = {}, seen;
#pragma omp parallel num_threads(3) firstprivate(rate) private(seen)
  {
#pragma omp single copyprivate(seen)
    seen = rate * x[1];
#pragma omp for reduction(+ : bins[ : 3])
    for (int i = 0; i < n; i++) bins[i % 3] += rate * seen * x[i] / n;
  }
  for (int i = 0; i < 3; i++) y[i] *= bins[i];
}

int main() {
  CHECK(containers);
  CHECK(copied<double>);
  CHECK_SINGLE(copied<float>, copied<double>);
  puts("PASS");
}

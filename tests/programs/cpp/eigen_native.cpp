// Eigen with the widest vectors that the processor has.
// flags: -I/usr/include/eigen3 -march=native
// routes: plugin-O2
#include "../../support/check.h"

#include <Eigen/Core>

using Eigen::ArrayXd, Eigen::Map, Eigen::MatrixXd, Eigen::VectorXd;

void layer(int n, double *x, int m, double *y) {
  ArrayXd sums = Map<MatrixXd>(x, n / 3, 3) * Map<VectorXd>(y, 3);
  Map<ArrayXd>(y, n / 3) = sums.exp() / sums.sqrt().maxCoeff();
}

int main() {
  CHECK(layer);
  puts("PASS");
}

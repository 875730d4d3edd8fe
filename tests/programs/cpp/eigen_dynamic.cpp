// Eigen with dynamic sizes.
// flags: -I/usr/include/eigen3
// routes: plugin-O0 opt-O2
#include "../../support/check.h"

#include <Eigen/Core>

using Eigen::Map, Eigen::MatrixXd, Eigen::VectorXd;

void arrays(int n, double *x, int m, double *y) {
  VectorXd v = Map<VectorXd>(x, n);
  Map<VectorXd> out(y, m);
  out = (v.head(m).array().exp() * out.array().abs().sqrt()).matrix() / v.norm() + v.tail(m) * v.maxCoeff();
}

void products(int n, double *x, int m, double *y) {
  MatrixXd a = Map<MatrixXd>(x, n / 8, 8), gram = a.transpose() * a;
  Map<VectorXd>(y, 6) = gram.topRows(6) * Map<VectorXd>(x, 8);
}

int main() {
  CHECK(arrays);
  CHECK(products);
  puts("PASS");
}

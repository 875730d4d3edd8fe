// enzyme::autodiff with Eigen's fixed sizes and std::vector.
// flags: -I/usr/include/eigen3
// routes: fplugin-O0 fplugin-O2
#include "../../support/check.h"

#include <Eigen/Core>
#include <enzyme/enzyme>
#include <vector>

using enzyme::Active, enzyme::Const, enzyme::Duplicated, enzyme::get;

void eigen() {
  Eigen::Matrix3d a;
  a << 2, 3, -5, 1, 5, 7, -4, 2, 1;
  Eigen::Vector3d x(6, -1, 9), expected = 2 * a.transpose() * (a * x);
  auto energy = [](const Eigen::Matrix3d &a, Eigen::Vector3d x) { return (a * x).squaredNorm(); };
  auto [gradients] = enzyme::autodiff<enzyme::Reverse>(energy, Const{a}, Active{x});
  for (int i = 0; i < 3; i++) EXPECT(get<1>(gradients)(i), expected(i));
}

void vectors() {
  using Vector = std::vector<double>;
  Vector x{2, 3}, dx{0, 0};
  auto product = [](const Vector &x) { return x[0] * x[1]; };
  enzyme::autodiff<enzyme::Reverse>(product, Duplicated<const Vector &>{x, dx});
  EXPECT(dx[0], 3);
  EXPECT(dx[1], 2);

  auto powers = [](double x) { return Vector{x, x * x}; };
  auto [y, dy] = enzyme::autodiff<enzyme::Forward, Duplicated<Vector>>(powers, Duplicated{3.0, 1.0});
  EXPECT(y.at(1), 9);
  EXPECT(dy.at(1), 6);
}

int main() {
  eigen();
  vectors();
  puts("PASS");
}

// enzyme::autodiff in forward mode, with each activity of the result, and over reverse mode.
#include "../../support/check.h"

#include <enzyme/enzyme>

using enzyme::Active, enzyme::Const, enzyme::Duplicated, enzyme::DuplicatedNoNeed, enzyme::Forward, enzyme::get;

void activities() {
  auto f = [](double x, double y) { return x * x * y; };
  auto [tangent] = enzyme::autodiff<Forward>(f, Duplicated{3.0, 1.0}, Const{2.0});
  EXPECT(tangent, 12);
  auto both = enzyme::autodiff<Forward, Duplicated<double>>(f, Duplicated{3.0, 1.0}, Duplicated{2.0, 10.0});
  EXPECT(get<0>(both), 18);
  EXPECT(get<1>(both), 102);
  auto [value] = enzyme::autodiff<Forward, Const<double>>(f, Duplicated{3.0, 1.0}, Const{2.0});
  EXPECT(value, 18);
}

struct Point {
  double x, y, z;
};

void structs() {
  auto f = [](Point p) { return Point{p.x * p.y, p.z, 1}; };
  auto [d] = enzyme::autodiff<Forward, DuplicatedNoNeed<Point>>(f, Duplicated{Point{2, 3, 4}, Point{1, 10, 100}});
  EXPECT(d.x, 23);
  EXPECT(d.y, 100);
  EXPECT(d.z, 0);
}

void references() {
  double x = 3, dx = 2;
  enzyme::autodiff<Forward>([](double &x) { x *= x; }, Duplicated<double &>{x, dx});
  EXPECT(x, 9);
  EXPECT(dx, 12);
}

void second_order() {
  auto slope = [](double x) {
    return get<0>(get<0>(enzyme::autodiff<enzyme::Reverse>([](double x) { return x * x * x; }, Active{x})));
  };
  EXPECT(get<0>(enzyme::autodiff<Forward>(slope, Duplicated{2.0, 1.0})), 12);
}

int main() {
  activities();
  structs();
  references();
  second_order();
  puts("PASS");
}

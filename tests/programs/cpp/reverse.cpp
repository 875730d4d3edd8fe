// enzyme::autodiff in reverse mode, with each kind of callable and of argument.
// more routes: fplugin-O0 fplugin-O2
#include "../../support/check.h"

#include <enzyme/enzyme>

using enzyme::Active, enzyme::Const, enzyme::Duplicated, enzyme::DuplicatedNoNeed, enzyme::get;
using enzyme::Reverse, enzyme::ReverseWithPrimal;

double power(double x, int n) { return n == 0 ? 1 : x * power(x, n - 1); }

void function() {
  auto [gradients, value] = enzyme::autodiff<ReverseWithPrimal>(power, Active{2.0}, Const{3});
  EXPECT(get<0>(gradients), 12);
  EXPECT(value, 8);
  static_assert(std::is_same_v<decltype(gradients), enzyme::tuple<double, enzyme::nodiff>>);
}

void lambda() {
  float weight = 3;
  auto result = enzyme::autodiff<Reverse>([&](float x, float y) { return weight * x * y; }, Active{2.f}, Active{5.f});
  static_assert(std::is_same_v<decltype(result), enzyme::tuple<enzyme::tuple<float, float>>>);
  EXPECT(get<0>(get<0>(result)), 15);
  EXPECT(get<1>(get<0>(result)), 6);
}

struct Pair {
  float a, b;
};
struct Triple {
  double a, b, c;
};

struct Product {
  double scale;
  double operator()(Pair p, const Triple &t, Pair q) const { return scale * (p.a * t.c + p.b * t.a * q.b); }
};

void structs() {
  auto [gradients] = enzyme::autodiff<Reverse, Active<double>>(Product{2}, Active{Pair{1, 2}}, Active{Triple{3, 4, 5}},
                                                               Const{Pair{6, 7}});
  auto [p, t, q] = gradients;
  EXPECT(p.a, 10);
  EXPECT(p.b, 42);
  EXPECT(t.a, 28);
  EXPECT(t.b, 0);
  EXPECT(t.c, 2);
}

void dot(const double *x, int n, double &y) {
  y = 0;
  for (int i = 0; i < n; i++) y += x[i] * x[n - 1 - i];
}

void shadows() {
  double x[] = {1, 2, 3}, dx[] = {0, 0, 100}, y, dy = 2;
  enzyme::autodiff<Reverse>(dot, Duplicated{x, dx}, Const{3}, DuplicatedNoNeed<double &>{y, dy});
  EXPECT(dx[0], 12);
  EXPECT(dx[2], 104);
  EXPECT(dy, 0);
}

void constant_result() {
  double y, dy = 1;
  auto square = [](double x, double *y) { return *y = x * x; };
  auto [gradients, value] =
      enzyme::autodiff<ReverseWithPrimal, Const<double>>(square, Active{3.0}, Duplicated{&y, &dy});
  EXPECT(get<0>(gradients), 6);
  EXPECT(value, 9);
}

int main() {
  function();
  lambda();
  structs();
  shadows();
  constant_result();
  puts("PASS");
}

// Hooks inside templates and lambdas, and hooks that unwind.
#include <stdexcept>
#include <string>
#include <tuple>

#include "../../support/check.h"

template <class R, class... T> R __enzyme_autodiff(void *, T...);
template <class R, class... T> R __enzyme_fwddiff(void *, T...);

static double cube(double x) { return x * x * x; }
static double product(double x, double y) { return x * y; }
static double checked(double x, int n) {
  for (int i = 0; i < n; i++) {
    if (x > 100) throw std::range_error("too large");
    x *= x;
  }
  return x;
}

template <class F, class... T> double gradient(F f, T... args) { return __enzyme_autodiff<double>((void *)f, args...); }
template <class F> double call(const F *f, double x) { return (*f)(x); }
template <class F> double slope(const F &f, double x) { return gradient(call<F>, enzyme_const, (const void *)&f, x); }
struct Solver {
  double (*f)(double);
  double slope(double x) const { return __enzyme_fwddiff<double>((void *)f, x, 1.0); }
};

static int destroyed;
struct Guard { ~Guard() { destroyed++; } };
static double guarded(double x, int n) {
  try {
    Guard guard;
    return __enzyme_autodiff<double>((void *)checked, x, n) + __enzyme_fwddiff<double>((void *)checked, x, 1.0, n);
  } catch (const std::range_error &) {
    return -1;
  }
}

template <class... T> void __enzyme_batch(void *, T...);
template <class... T> double __enzyme_call_inactive(void *, T...);
extern int enzyme_width;
static int attempts(double x, double y, double z) {
  int count = 0;
  try {
    count++, __enzyme_batch((void *)checked, enzyme_width, 2, x, y, 1, 1);
    count++, count += __enzyme_call_inactive((void *)checked, z, 1);
  } catch (const std::range_error &) {
    return -count;
  }
  return count;
}

int main() {
  EXPECT(attempts(200, 1, 1) + attempts(1, 200, 1), -2);
  EXPECT(attempts(1, 1, 200), -2), EXPECT(attempts(1, 1, 3), 11);
  EXPECT(gradient(cube, 2.0), 12);
  EXPECT(gradient(product, enzyme_const, 2.0, enzyme_out, 3.0), 2);
  EXPECT(gradient(product, enzyme_out, 2.0, enzyme_const, 3.0), 3);
  double k = 5;
  EXPECT(slope([&](double x) { return k * x * x; }, 2), 20);
  EXPECT(gradient(+[](double x) { return x * x; }, 2.0), 4);
  EXPECT(slope([](double x) { return slope([](double y) { return cube(y); }, x); }, 2), 12);
  EXPECT(Solver{cube}.slope(2), 12);
  auto apply = [](auto... args) { return __enzyme_autodiff<double>((void *)product, args...); };
  EXPECT(std::apply(apply, std::make_tuple(enzyme_const, 2.0, 3.0)), 2);
  EXPECT(guarded(2, 2), 64);
  EXPECT(guarded(2, 9), -1);
  EXPECT(destroyed, 2);
  puts("PASS");
}

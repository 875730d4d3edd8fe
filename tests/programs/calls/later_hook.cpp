// The support code of one derivative is no target of an indirect call in the next.
// routes: plugin-O0
#include "../../support/check.h"
#include <memory>
#include <vector>

double slope__enzyme_autodiff(void *, ...);

struct Curve {
  virtual double at(double) = 0;
  virtual ~Curve() {}
};
struct Line : Curve {
  double slope;
  Line(double slope) : slope(slope) {}
  double at(double x) override { return slope * x; }
};

double power(double x, int n) {
  std::vector<double> powers{x};
  for (int i = 1; i < n; i++) powers.push_back(powers.back() * x);
  return powers.back();
}
double square(double x) { return std::shared_ptr<Curve>(std::make_shared<Line>(x))->at(x); }

int main() {
  EXPECT(slope__enzyme_autodiff((void *)power, 3.0, 3), 27);
  EXPECT(slope__enzyme_autodiff((void *)square, 3.0), 6);
  puts("PASS");
}

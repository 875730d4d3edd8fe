// Complex numbers, function objects, smart pointers and virtual calls.
#include "../../support/check.h"

#include <complex>
#include <functional>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

void complexes(int n, double *x, int m, double *y) {
  std::vector<std::complex<double>> z;
  for (int i = 0; i < m; i++) z.push_back(std::polar(x[i], y[i]));
  for (int i = 1; i < m; i++) y[i] = abs(exp(z[i]) / sqrt(z[i - 1]) + pow(z[i], 3)) + arg(z[i] * log(z[0]));
}

void functions(int n, double *x, int m, double *y) {
  double a = x[0], b = x[1], c = x[2];
  std::vector<std::function<double(double)>> steps{[a](double t) { return a * t; }, [&](double t) { return t + b * c; }};
  steps.push_back([a, b, c](double t) { return sin(a * t + b) * c; });
  for (int i = 0; i < m; i++) y[i] = steps[i % 3](y[i]);
}

struct Shape {
  virtual ~Shape() = default;
  virtual double area() const = 0;
};

struct Disc : Shape {
  double radius;
  Disc(double radius) : radius(radius) {}
  double area() const override { return 3 * radius * radius; }
};

struct Copies : Shape {
  int count;
  std::shared_ptr<Shape> shape;
  Copies(int count, std::shared_ptr<Shape> shape) : count(count), shape(shape) {}
  double area() const override { return count * shape->area(); }
};

void unique(int n, double *x, int m, double *y) {
  auto squares = std::make_unique<double[]>(n);
  for (int i = 0; i < n; i++) squares[i] = x[i] * x[i];
  std::vector<std::unique_ptr<Shape>> shapes;
  for (int i = 0; i < m; i++) shapes.push_back(std::make_unique<Disc>(squares[i]));
  for (int i = 0; i < m; i++) y[i] *= shapes[i]->area();
}

void shared(int n, double *x, int m, double *y) {
  std::shared_ptr<Shape> disc = std::make_shared<Disc>(x[0]), both(new Copies(2, disc));
  std::weak_ptr<Shape> weak = disc;
  disc.reset();
  y[0] *= both->area() * weak.lock()->area();
}

void casts(int n, double *x, int m, double *y) {
  std::unique_ptr<Shape> shape(n > 10 ? (Shape *)new Disc(x[0]) : new Copies(2, nullptr));
  if (auto disc = dynamic_cast<Disc *>(shape.get())) y[0] *= disc->radius;
}

void alternatives(int n, double *x, int m, double *y) {
  std::vector<std::variant<int, double>> values{n, x[0] * x[1]};
  std::optional<double> last;
  for (auto &value : values) last = last.value_or(y[0]) * std::visit([](auto it) { return double(it); }, value);
  y[0] = *last;
}

struct alignas(64) Padded {
  double value;
};

void allocations(int n, double *x, int m, double *y) {
  std::vector<Padded> padded(m, {x[0]});
  double *spare = new (std::nothrow) double[m]{x[1]};
  y[0] *= padded[m - 1].value * spare[0];
  delete[] spare;
}

int main() {
  CHECK(complexes);
  CHECK(functions);
  CHECK(unique);
  CHECK(shared);
  CHECK(casts);
  CHECK(alternatives);
  CHECK(allocations);
  puts("PASS");
}

// The enzyme_* attributes on templates, members and declarations.
// routes: fplugin-O0 fplugin-O2
#include <enzyme/enzyme>
#include <stdio.h>

template <class T> [[enzyme::inactive]] T frozen(T x) { return x; }
[[enzyme_function_like("log1p")]] double rough(double x);

struct Scale {
  double factor;
  __attribute__((enzyme_inactive)) double of(double x) const { return factor * x; }
};

double f(double x) { return x * frozen(x) + x * Scale{3}.of(x) + rough(x); }
double rough(double x) { return x; }

int main() { puts(__enzyme_autodiff<double>(f, 1.0) == 1 + 3 + 0.5 ? "PASS" : "FAIL"); }

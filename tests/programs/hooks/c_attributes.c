// The enzyme_* attributes, in each spelling. The bodies have other derivatives than the attributes give them.
// routes: fplugin-O0 fplugin-O2
// flags: -std=c23
#include <stdio.h>

double __enzyme_autodiff(void *, ...);

__attribute__((enzyme_inactive)) double first(double x) { return x; }
[[enzyme_inactive]] double second(double x) { return x; }
[[enzyme::inactive_noblock]] double third(double x) { return x; }
__attribute__((enzyme_inactive)) double memo;
__attribute__((enzyme_function_like("log1p"))) double rough(double x) { return x; }
[[enzyme::function_like("log")]] double rougher(double x) { return x - 1; }
__attribute__((enzyme_nofree, enzyme_shouldrecompute, enzyme_sparse_accumulate)) double same(double x) { return x; }

double f(double x) {
  memo = x;
  return x * (first(x) + second(x) + third(x) + memo) + rough(x) + rougher(x) + same(x);
}

int main(void) { puts(__enzyme_autodiff((void *)f, 1.0) == 4 + 0.5 + 1 + 1 ? "PASS" : "FAIL"); }

// -fplugin alone gives the passes, the headers and the macros. Users may declare hooks and markers again.
// routes: fplugin-O0 fplugin-O2
#include <enzyme/enzyme>
#include <enzyme/tuple>
#include <enzyme/type_traits>
#include <enzyme/utils>
#include <stdio.h>

static_assert(ENZYME_VERSION_MAJOR == 0 && ENZYME_VERSION_MINOR == 0 && ENZYME_VERSION_PATCH > 0);

double cube(double x) { return x * x * x; }

double by_the_headers_hook() { return __enzyme_autodiff<double>(cube, enzyme_out, 2.0); }

int enzyme_dup;
template <typename R, typename... T> R __enzyme_fwddiff(void *, T...);

int main() {
  double by_own_hook = __enzyme_fwddiff<double>((void *)cube, enzyme_dup, 2.0, 1.0);
  auto [gradients] = enzyme::autodiff<enzyme::Reverse>([](double x) { return cube(x); }, enzyme::Active{2.0});
  puts(by_the_headers_hook() == 12 && by_own_hook == 12 && enzyme::get<0>(gradients) == 12 ? "PASS" : "FAIL");
}

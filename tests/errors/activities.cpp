// A wrapper that does not suit its argument or the mode.
// routes: fplugin-O0
// error: enzyme::Active is for values
// error: enzyme::Active is for reverse mode
// error: enzyme::Duplicated is for a pointer or a reference
#include <enzyme/enzyme>

double f(double x) { return x; }

void misuse(double x) {
  enzyme::Active pointer{&x};
  enzyme::autodiff<enzyme::Forward>(f, enzyme::Active{x});
  enzyme::autodiff<enzyme::Reverse>(f, enzyme::Duplicated{x, x});
}

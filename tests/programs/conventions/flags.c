// The flags of a hook call, and the ways in which its primal can be named.
#include "../../support/check.h"

extern int enzyme_primal_return, enzyme_byref, enzyme_interleave, enzyme_runtime_activity, enzyme_strong_zero;
extern int enzyme_const_return, enzyme_active_return, enzyme_dup_return, enzyme_noret;
typedef struct { double a, b; } Pair;
typedef struct { double a, b, c; } Triple;
typedef struct { double *data; long count; } Span;
double slope__enzyme_autodiff(void *, ...), slope__enzyme_fwddiff(void *, ...);
Pair pair__enzyme_autodiff(void *, ...), pair__enzyme_fwddiff(void *, ...);

double square(double x) { return x * x; }
double cube(double x) { return x * x * x; }
double alias(double) __attribute__((alias("cube")));
double root(double x) { return sqrt(x); }
double last(Span span) { return square(span.data[span.count - 1]); }
double corners(Triple t) { return t.a * t.c; }
double both(double *x, double *y) { return *y = *x * *x, *x * *y; }
void product(const double *x, const double *k, double *y) { *y = *x * *k; }
static void *same(void *f) { return f; }
static void *chosen(void) { return cube; }
static double (*const table[])(double) = {square, cube};

static double gradient(double (*f)(double), double x) { return slope__enzyme_autodiff(f, x); }
NOINLINE double outer(double (*f)(double), double x) { return 2 * gradient(f, x); }
static double marked(int marker, double x, double y) { return slope__enzyme_autodiff(pow, marker, x, y); }
static double with_marker(int marker, double *x, double *dx) { return slope__enzyme_fwddiff(both, marker, x, dx, x + 1, dx + 1); }

int main(int count, char **words) {
  Pair pair = pair__enzyme_autodiff(cube, enzyme_primal_return, 2.0);
  EXPECT(pair.a, 8), EXPECT(pair.b, 12);
  pair = pair__enzyme_fwddiff(cube, 2.0, 2.0, enzyme_primal_return);
  EXPECT(pair.a, 8), EXPECT(pair.b, 24);
  EXPECT(slope__enzyme_autodiff(cube, enzyme_active_return, enzyme_noret, 2.0), 12);
  EXPECT(slope__enzyme_fwddiff(cube, enzyme_dup_return, 2.0, 1.0), 12);
  EXPECT(slope__enzyme_fwddiff(cube, enzyme_const_return, enzyme_primal_return, 2.0, 1.0), 8);
  EXPECT(slope__enzyme_fwddiff(root, enzyme_strong_zero, 0.0, 0.0), 0);

  double x[] = {3, 5}, dx[] = {0, 1}, y, dy = 1;
  __enzyme_autodiff(both, enzyme_const_return, x, dx, &y, &dy);
  EXPECT(dx[0], 6);
  EXPECT(slope__enzyme_autodiff(square, enzyme_byref, 8, enzyme_out, x), 6);
  EXPECT(slope__enzyme_fwddiff(square, enzyme_byref, 8, enzyme_dup, x, dx), 36);
  __enzyme_autodiff(last, (Span){x, 2}, enzyme_interleave, (Span){dx, 0});
  EXPECT(dx[1], 11);
  Triple t = {2, 3, 4}, dt = {1, 0, 10};
  EXPECT(slope__enzyme_fwddiff(corners, t, dt), 24);
  EXPECT(slope__enzyme_fwddiff(corners, enzyme_byref, sizeof t, enzyme_dup, &t, &dt), 24);

  dx[0] = 0, dy = 1;
  __enzyme_autodiff(product, enzyme_runtime_activity, x, dx, x + 1, x + 1, &y, &dy);
  EXPECT(dx[0], 5), EXPECT(x[1], 5);
  __enzyme_fwddiff(product, enzyme_runtime_activity, x, dx, x + 1, x + 1, &y, &dy);
  EXPECT(dy, 25);
  __enzyme_autodiff(product, enzyme_runtime_activity, x, dx, x + 1, x + 1, &y, &y);
  EXPECT(y, 15), EXPECT(dx[0], 5);

  double (*local)(double) = cube;
  EXPECT(slope__enzyme_autodiff(local, 2.0) + slope__enzyme_autodiff(alias, 2.0), 24);
  EXPECT(slope__enzyme_autodiff(same(cube), 2.0) + slope__enzyme_autodiff(chosen(), 2.0), 24);
  EXPECT(slope__enzyme_autodiff(table[1], 2.0), 12);
  for (int i = 0; i < 2; i++) EXPECT(slope__enzyme_autodiff(i == count ? square : cube, 2.0), i ? 4 : 12);
  EXPECT(gradient(square, 2) + outer(square, 2) + outer(cube, 2), 36);
  EXPECT(gradient(sin, 2), cos(2));
  EXPECT(marked(enzyme_const, 2, 3), 8 * log(2)), EXPECT(marked(enzyme_out, 2, 3), 12);
  EXPECT(with_marker(enzyme_dup, x, dx), 135);
  puts("PASS");
}

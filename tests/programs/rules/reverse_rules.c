// Every form of a reverse rule. Each claims a slope of its own, so that its use is visible.
// routes: plugin-O0 plugin-O2 opt-O0 lto-O2
#include "../../support/check.h"

#define RULE(f) void *__enzyme_register_gradient_##f[] = {f, f##_first, f##_second}
typedef struct { double a, b; } Pair;
double slope__enzyme_autodiff(void *, ...);
Pair pair__enzyme_autodiff(void *, ...);
float single__enzyme_autodiff(void *, float, float);
double __enzyme_reverse(void *, ...);
void *__enzyme_augmentfwd(void *, ...);
int firsts, seconds;

// The function's own type: a value and no tape.
static double plain(double x) { return x * x; }
static double plain_first(double x) { return firsts++, x * x; }
static double plain_second(double x, double seed) { return seconds++, 7 * x * seed; }
RULE(plain);

// A tape and a value. An integer comes twice.
typedef struct { double *tape, value; } Taped;
double taped(double x, int n, double y) { return x * y * n; }
Taped taped_first(double x, int n, int again, double y) {
  double *tape = malloc(sizeof *tape);
  *tape = x + n + again;
  return (Taped){tape, x * y * n};
}
Pair taped_second(double x, int n, int again, double y, double seed, double *tape) {
  Pair gradient = {*tape * seed, y * seed};
  return free(tape), gradient;
}
RULE(taped);

// Three fields, which come in memory.
typedef struct { long tape; double value, shadow; } Triple;
double triple(double x) { return x + 1; }
Triple triple_first(double x) { return (Triple){11, x + 1, 0}; }
double triple_second(double x, double seed, long tape) { return tape * seed; }
RULE(triple);

// Two fields of one type: a value and its shadow.
typedef struct { double *value, *shadow; } Pointers;
double *next(double *x) { return x + 1; }
Pointers next_first(double *x, double *dx) { return (Pointers){x + 1, dx + 2}; }
void next_second(double *x, double *dx) {}
RULE(next);

// A tape alone, too large for registers. It keeps what the caller overwrites.
typedef struct { double old[3]; } Large;
void squares(double *x) { for (int i = 0; i < 3; i++) x[i] *= x[i]; }
Large squares_first(double *x, double *dx) {
  Large tape = {{x[0], x[1], x[2]}};
  return squares(x), tape;
}
void squares_second(double *x, double *dx, Large tape) { for (int i = 0; i < 3; i++) dx[i] *= 5 * tape.old[i]; }
RULE(squares);

// A tape alone beside a value, which the function itself must then give.
double lone(double x) { return 2 * x; }
long lone_first(double x) { return 13; }
double lone_second(double x, double seed, long tape) { return tape * seed; }
RULE(lone);

// Two floats come back in one register.
typedef struct { float a, b; } Floats;
float single(float x, float y) { return x * y; }
float single_first(float x, float y) { return x * y; }
Floats single_second(float x, float y, float seed) { return (Floats){3 * seed, 4 * seed}; }
RULE(single);

void product(const double *x, const double *k, double *y) { *y = *x * *k; }
void *product_first(const double *x, double *dx, const double *k, double *dk, double *y, double *dy) {
  return product(x, k, y), NULL;
}
void product_second(const double *x, double *dx, const double *k, double *dk, double *y, double *dy, void *tape) {
  *dx += 10 * *k * *dy, *dk += 10 * *x * *dy, *dy = 0;
}
RULE(product);

// A loop hides how much of a shadow the rule touches.
double dot(int n, const double *x, const double *y) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += x[i] * y[i];
  return sum;
}
double dot_first(int n, int m, const double *x, double *dx, const double *y, double *dy) { return dot(n, x, y); }
void dot_second(int n, int m, const double *x, double *dx, const double *y, double *dy, double seed) {
  for (int i = 0; i < n; i++) dx[i] += 3 * y[i] * seed, dy[i] += 3 * x[i] * seed;
}
RULE(dot);

// There is no body to differentiate.
double lgamma_first(double x) { return lgamma(x); }
double lgamma_second(double x, double seed) { return 17 * seed; }
RULE(lgamma);

// A result that comes in memory is one more pointer.
typedef struct { double at[3]; } Vector;
Vector spread(double x) { return (Vector){{x, x, x}}; }
void spread_first(Vector *v, Vector *dv, double x) { *v = spread(x); }
double spread_second(Vector *v, Vector *dv, double x) {
  double gradient = 7 * dv->at[1];
  return *dv = (Vector){{0}}, gradient;
}
RULE(spread);

static const double weights[] = {1, 2, 3};
double in_loop(double x, int n) {
  double sum = 0;
  for (int i = 1; i <= n; i++) sum += i % 2 ? plain(x * i) : taped(x, i, 1);
  return sum;
}
double recursive(double x, int n) { return n ? triple(recursive(x, n - 1)) : x; }
double of_spread(double x) { return 2 * spread(x).at[1]; }
double unused(double x) { return plain(x), x; }
double of_triple(double x) { return triple(x) * triple(x); }
double of_next(double *x) { return *next(x) * *next(x); }
double of_lone(double x) { return lone(x) * lone(x); }
double of_lgamma(double x) { return 2 * lgamma(x); }
float of_single(float x, float y) { return single(x, x * y); }
void repeated(double *x, int n) { while (n--) squares(x); }
double with_constant(double x, const double *k) {
  double y;
  return product(&x, k, &y), y;
}
double with_table(double *x) { return dot(3, x, weights); }
double with_local(double *x) { return dot(3, x, (double[]){4, 5, 6}); }
double through_pointer(double (*f)(double), double x) { return f(x); }
double inner(double x) { return slope__enzyme_autodiff(of_triple, x); }
double inner_plain(double x) { return slope__enzyme_autodiff(plain, x); }
double slope__enzyme_fwddiff(void *, ...);

int main(void) {
  EXPECT(slope__enzyme_autodiff(in_loop, 2.0, 4), 7 * 2 * (1 + 9) + (2 + 4) + (2 + 8));
  EXPECT(firsts, 2);
  EXPECT(seconds, 2);
  EXPECT(slope__enzyme_autodiff(unused, 2.0), 1);
  EXPECT(firsts + seconds, 6);
  EXPECT(slope__enzyme_autodiff(plain, 2.0), 14);
  EXPECT(slope__enzyme_autodiff(through_pointer, enzyme_const, plain, 2.0), 14);
  EXPECT(slope__enzyme_fwddiff(unused, 2.0, 1.0) + slope__enzyme_fwddiff(plain, 2.0, 1.0), 5);
  Pair both = pair__enzyme_autodiff(taped, 2.0, 3, 5.0);
  EXPECT(both.a, 8);
  EXPECT(both.b, 5);
  EXPECT(slope__enzyme_autodiff(of_triple, 2.0), 66);
  EXPECT(slope__enzyme_autodiff(of_spread, 2.0), 14);
  void *tape = __enzyme_augmentfwd(recursive, 2.0, 2);
  EXPECT(__enzyme_reverse(recursive, 2.0, 2, 1.0, tape), 121);
  EXPECT(slope__enzyme_autodiff(of_lone, 2.0), 104);
  EXPECT(slope__enzyme_autodiff(of_lgamma, 2.5), 34);
  EXPECT(single__enzyme_autodiff(of_single, 2, 5), 23);

  double x[] = {1, 2, 3}, dx[] = {0, 0, 0}, k = 4;
  __enzyme_autodiff(of_next, x, dx);
  EXPECT(dx[1], 0);
  EXPECT(dx[2], 4);
  __enzyme_autodiff(with_table, x, dx);
  __enzyme_autodiff(with_local, x, dx);
  EXPECT(dx[1], 21);
  __enzyme_autodiff(repeated, x, dx, 2);
  EXPECT(x[1], 16);
  EXPECT(dx[1], 21 * 20 * 10);
  EXPECT(slope__enzyme_autodiff(with_constant, 2.0, enzyme_const, &k), 40);
  EXPECT(k, 4);

  // The outer hook differentiates the routines of the rule.
  EXPECT(slope__enzyme_fwddiff(inner, 2.0, 1.0), 22);
  EXPECT(slope__enzyme_autodiff(inner, 2.0), 22);
  EXPECT(slope__enzyme_autodiff(inner_plain, 2.0), 7);
  puts("PASS");
}

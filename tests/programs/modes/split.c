// The halves of split mode, with several live tapes and inputs that are overwritten in between.
#include "../../support/check.h"

extern int enzyme_tape, enzyme_allocated, enzyme_nofree, enzyme_noret, enzyme_not_overwritten, enzyme_width;
extern int enzyme_dup_return, enzyme_const_return;
typedef struct { void *tape; double value; } Taped;
typedef struct { void *tape; double *value, *shadow; } Pointed;
typedef struct { double a, b; } Pair;
void *__enzyme_augmentfwd(void *, ...), __enzyme_reverse(void *, ...), __enzyme_fwdsplit(void *, ...);
Taped taped__enzyme_augmentfwd(void *, ...);
Pointed pointed__enzyme_augmentfwd(void *, ...);
double value__enzyme_augmentfwd(void *, ...), slope__enzyme_reverse(void *, ...), slope__enzyme_fwdsplit(void *, ...);
Pair pair__enzyme_reverse(void *, ...);
int __enzyme_augmentsize(void *, ...);

double product(double x, double y) { return x * x * y; }
double power(double x, int n) { return n ? x * power(x, n - 1) : 1; }
double scaled(const double *x, const double *k) { return *x * *x * *k; }
double *boxed(double *x) {
  double *box = malloc(sizeof *box);
  return *box = *x * *x, box;
}
void steps(int n, double *x, const int *order, double *y) {
  double *work = malloc(n * sizeof *work), local[2] = {x[0], x[1]};
  for (int step = 0; step < 2 || x[0] < -2; step++) {
    for (int i = 0; i < n; i++) work[i] = sin(x[i]) * x[order[i]] * local[i % 2];
    for (int i = 0; i < n; i++) y[i] = work[i] > 0 ? y[i] * work[i] : x[i] * y[i], local[step % 2] += y[i];
    x[step] = y[step];
  }
  free(work);
}

enum { N = 5 };
typedef struct { double x[N], y[N]; int order[N]; } Data;
static Data data(int seed) {
  Data made;
  for (int i = 0; i < N; i++) made.x[i] = cos(i + 2.1 * seed), made.y[i] = sin(i * seed + 0.4), made.order[i] = (i + seed) % N;
  return made;
}
#define ARGS(v, d) N, v.x, d.x, enzyme_const, v.order, v.y, d.y
#define AGREES(hook, seed, got) { \
    Data u = data(seed), du = data(9); \
    hook(steps, ARGS(u, du)); \
    for (int i = 0; i < N; i++) EXPECT(got.x[i], du.x[i]), EXPECT(got.y[i], du.y[i]); \
  }

static void arrays(void) {
  Data v, d = data(9);
  void *tapes[3], *tape;
  for (int i = 0; i < 3; i++) v = data(i), tapes[i] = __enzyme_augmentfwd(steps, ARGS(v, d));
  EXPECT(d.y[1], data(9).y[1]);
  for (int i = 0; i < 3; i++) {
    v = data(7), d = data(9);
    __enzyme_reverse(steps, ARGS(v, d), tapes[i]);
    AGREES(__enzyme_autodiff, i, d);
    EXPECT(v.x[0], data(7).x[0]);
  }
  v = data(1);
  __enzyme_augmentfwd(steps, enzyme_tape, &tape, ARGS(v, d));
  for (int i = 0; i < 2; i++) {
    v = data(7), d = data(9);
    __enzyme_reverse(steps, enzyme_nofree, enzyme_tape, &tape, ARGS(v, d));
    AGREES(__enzyme_autodiff, 1, d);
    d = data(9);
    __enzyme_fwdsplit(steps, enzyme_nofree, ARGS(v, d), tape);
    AGREES(__enzyme_fwddiff, 1, d);
    tape = (v = data(1), __enzyme_augmentfwd(steps, ARGS(v, d)));
  }
  for (int i = 0; i < 2; i++) {
    d = data(9);
    __enzyme_reverse(steps, enzyme_nofree, ARGS(v, d), tape);
    AGREES(__enzyme_autodiff, 1, d);
  }
  d = data(9);
  __enzyme_fwdsplit(steps, ARGS(v, d), tape);
  AGREES(__enzyme_fwddiff, 1, d);
}

int main(void) {
  arrays();
  Taped first = taped__enzyme_augmentfwd(product, 3.0, 5.0);
  EXPECT(first.value, 45);
  Pair both = pair__enzyme_reverse(product, 3.0, 5.0, 2.0, first.tape);
  EXPECT(both.a, 60), EXPECT(both.b, 18);
  void *tape = __enzyme_augmentfwd(power, enzyme_noret, 2.0, 5);
  EXPECT(slope__enzyme_reverse(power, 2.0, 5, 0.5, tape), 40);
  tape = taped__enzyme_augmentfwd(power, 2.0, 5).tape;
  EXPECT(slope__enzyme_fwdsplit(power, 2.0, 3.0, 5, tape), 240);
  tape = taped__enzyme_augmentfwd(product, enzyme_dup, 3.0, 1.0, enzyme_dup, 5.0, 1.0).tape;
  EXPECT(slope__enzyme_fwdsplit(product, 3.0, 1.0, 5.0, 1.0, tape), 39);
  tape = taped__enzyme_augmentfwd(power, enzyme_width, 2, 2.0, 5).tape;
  both = pair__enzyme_reverse(power, enzyme_width, 2, 2.0, 5, (Pair){1, 2}, tape);
  EXPECT(both.a, 80), EXPECT(both.b, 160);

  double x = 3, dx = 0, k = 5;
  int size = __enzyme_augmentsize(scaled, enzyme_dup, enzyme_const);
  void *buffer = malloc(size);
  EXPECT(value__enzyme_augmentfwd(scaled, enzyme_allocated, size, enzyme_tape, buffer, &x, &dx, enzyme_const, &k), 45);
  x = k = 0;
  __enzyme_reverse(scaled, enzyme_allocated, size, enzyme_tape, buffer, &x, &dx, enzyme_const, &k, 2.0);
  EXPECT(dx, 60);

  x = 3, dx = 0;
  Pointed box = pointed__enzyme_augmentfwd(boxed, enzyme_not_overwritten, enzyme_dup, &x, &dx);
  EXPECT(*box.value, 9), EXPECT(*box.shadow, 0);
  *box.shadow = 2;
  __enzyme_reverse(boxed, enzyme_not_overwritten, enzyme_dup, &x, &dx, box.tape);
  EXPECT(dx, 12);
  puts("PASS");
}

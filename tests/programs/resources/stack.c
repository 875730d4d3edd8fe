// A derivative needs at most four times the stack of its primal, and 16 KiB, however long its loops run.
// flags: -pthread -Wl,-z,now
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

double __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);

volatile int length = 100, steps = 5000;
volatile double point = 0.5, result;

static inline double smooth(int n, double *state, double x) {
  for (int i = 0; i < n; i++)
    state[i] = sin(x + i);
  for (int i = 1; i < n; i++)
    state[i] *= state[i - 1];
  return 0.5 * x + 0.1 * state[n / 20];
}

static double with_automatic(int n, double x) {
  double state[n];
  return smooth(n, state, x);
}

static double with_fixed(int n, double x) {
  double state[1000];
  return smooth(n, state, x);
}

double automatic_in_loop(double x) {
  for (int step = 0; step < steps; step++) {
    double state[length];
    x = smooth(length, state, x);
  }
  return x;
}

double automatic_in_callee(double x) {
  for (int step = 0; step < steps; step++)
    x = with_automatic(length, x);
  return x;
}

// The callee's arrays are never in use at the same time.
double fixed_in_callees(double x) {
#define TWICE(work) work, work
  return TWICE(TWICE(TWICE(TWICE(x = with_fixed(length, x))))), x;
}

static double descend(int depth, double x) { return depth ? sin(descend(depth - 1, x * cos(x))) * x : x; }
double recursion(double x) { return descend(steps, x); }

// The stack that `work` dirties on a thread of its own.
static size_t depth(void *(*work)(void *)) {
  static _Alignas(4096) char stack[1 << 23];
  memset(stack, 0x5A, sizeof stack);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack, sizeof stack);
  pthread_t thread;
  pthread_create(&thread, &attributes, work, NULL);
  pthread_join(thread, NULL);
  size_t clean = 0;
  while (stack[clean] == 0x5A)
    clean++;
  return sizeof stack - clean;
}

static void *nothing(void *unused) { return NULL; }

#define EACH(case) case(automatic_in_loop) case(automatic_in_callee) case(fixed_in_callees) case(recursion)
#define DEFINE(f) \
  static void *f##_primal(void *unused) { return result = f(point), NULL; } \
  static void *f##_tangent(void *unused) { return result = __enzyme_fwddiff(f, point, 1.0), NULL; } \
  static void *f##_gradient(void *unused) { return result = __enzyme_autodiff(f, point), NULL; }
EACH(DEFINE)

static int is_modest(const char *name, size_t primal, size_t tangent, size_t gradient) {
  printf("%s: %zu bytes, tangent %zu, gradient %zu\n", name, primal, tangent, gradient);
  return tangent <= 4 * primal + 16384 && gradient <= 4 * primal + 16384;
}

int main(void) {
  size_t idle = depth(nothing);
#define MEASURE(f) &is_modest(#f, depth(f##_primal) - idle, depth(f##_tangent) - idle, depth(f##_gradient) - idle)
  puts(1 EACH(MEASURE) ? "PASS" : "FAIL");
}

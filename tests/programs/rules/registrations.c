// The registrations that are not derivative rules, and the hooks that change how a call is differentiated.
// routes: plugin-O0 plugin-O2 opt-O0 lto-O2
#include "../../support/check.h"

double slope__enzyme_autodiff(void *, ...), slope__enzyme_fwddiff(void *, ...), __enzyme_call_inactive(void *, ...);
int __enzyme_iter(int, int);
void *__enzyme_virtualreverse(void *);
void __enzyme_double(void *, ...), __enzyme_float(void *, ...), __enzyme_integer(void *, ...), __enzyme_pointer(void *, ...);
extern int enzyme_width;
typedef struct { double lane[2]; } Lanes;
Lanes lanes__enzyme_autodiff(void *, ...), lanes__enzyme_fwddiff(void *, ...);

#define BOTH(f, x, want) EXPECT(slope__enzyme_autodiff(f, x), want), EXPECT(slope__enzyme_fwddiff(f, x, 1.0), want)

int calls, live;
static double frozen(double x) { return calls++, x * x; }
static double blockless(double *x) { return *x * *x; }
static void overwrite(double *x) { *x = 5; }
__attribute__((annotate("enzyme_inactive"))) static double annotated(double x) { return x * x; }
__attribute__((annotate("enzyme_nofree"), annotate("enzyme_shouldrecompute"))) static double cube(double x) {
  return x * x * x;
}
double scale, table[2], state;
__attribute__((annotate("enzyme_inactive"))) double marked;
void *__enzyme_inactivefn_frozen = frozen, *__enzyme_inactivenoblockfn_blockless = blockless;
__attribute__((used)) static void *__enzyme_inactivefn_overwrite = overwrite, *__enzyme_nofree_cube = cube;
void *__enzyme_inactive_global_scale = &scale, *__enzyme_inactive_global_table = table;

double functions(double x) { return x * (frozen(x) + blockless(&x) + annotated(x)); }
double beside(double x) {
  double other = 1;
  return overwrite(&other), x * other;
}
// What an inactive procedure overwrites loses its derivative, and the rest keeps it.
__attribute__((annotate("enzyme_inactive"))) static void shift(double *x) { memmove(x, x + 1, sizeof *x), state *= 2; }
double overwritten(double x) {
  double v[4] = {x, x, x, x};
  state = x, overwrite(v), shift(v + 1);
  return v[0] * v[1] * v[2] * v[3] * state;
}
double globals(double x) { return scale = x, table[1] = x, marked = x, state = x, scale * table[1] * marked * state; }
double one_call(double x) { return cube(x) * __enzyme_call_inactive(cube, x); }
double series(double x) {
  double sum = 0, term = 1;
  for (int i = 0; i < __enzyme_iter(2, 1); i++) sum += term, term *= x;
  return sum;
}

void *take(int pool, long bytes) { return live += pool, memset(malloc(bytes), 0x7f, bytes); }
void give(void *block, int pool) { live -= pool, memset(block, 0x7f, 8), free(block); }
void *__enzyme_allocation_like[] = {take, (void *)1, "-1,0", give};
double pooled(double x) {
  for (int i = 0; i < 2; i++) {
    double *block = take(3, 2 * sizeof(double));
    block[0] = x * x, block[1] = x;
    x = block[0] * block[1];
    give(block, 3);
  }
  return x;
}

void copy(void *to, void *from, long bytes) { __enzyme_double(from, 8), memcpy(to, from, bytes); }
void copy_floats(void *to, void *from, long bytes) { __enzyme_float(from, -1), memcpy(to, from, bytes); }
void copy_record(char *to, char *from) {
  __enzyme_float(from, 8), __enzyme_double(from + 8), __enzyme_integer(from + 16, 8);
  memcpy(to, from, 24);
}
typedef struct { long count; double *data; } Vector;
double first(Vector *v) { return __enzyme_integer(&v->count), __enzyme_pointer(&v->data), v->count * v->data[0]; }

typedef struct { double (*f)(double), x; } Closure;
double apply(Closure *closure) { return closure->f(closure->x); }

int main(void) {
  BOTH(functions, 2.0, 12);
  EXPECT(calls, 2);
  BOTH(beside, 2.0, 5);
  BOTH(overwritten, 2.0, 160);
  BOTH(globals, 2.0, 8);
  BOTH(globals, 2.0, 8);
  BOTH(one_call, 2.0, 96);
  EXPECT(one_call(2), 64);
  BOTH(series, 2.0, 5);
  EXPECT(series(2), 3);
  BOTH(pooled, 2.0, 9 * 256);
  EXPECT(lanes__enzyme_fwddiff(pooled, enzyme_width, 2, 2.0, 1.0, 3.0).lane[1], 27 * 256);
  EXPECT(lanes__enzyme_autodiff(pooled, enzyme_width, 2, 2.0).lane[1], 9 * 256);
  EXPECT(live, 0);

  double *heap = calloc(8, sizeof(double));
  heap[5] = 3;
  __enzyme_autodiff(copy, heap, heap + 4, heap + 2, heap + 6, 16L);
  EXPECT(heap[7], 3);
  EXPECT(heap[5], 0);
  float *floats = calloc(8, sizeof(float));
  floats[5] = 3, floats[7] = 1;
  __enzyme_autodiff(copy_floats, floats, floats + 4, floats + 2, floats + 6, 8L);
  EXPECT(floats[7], 4);
  struct { float a[2]; double b; long n; } *records = calloc(4, sizeof *records);
  records[1].a[1] = 2, records[1].b = 3, records[1].n = 7, records[3].a[1] = records[3].b = 1;
  char *untyped = (char *)records;
  __enzyme_autodiff(copy_record, untyped, untyped + 24, untyped + 48, untyped + 72);
  EXPECT(records[3].a[1], 3), EXPECT(records[3].b, 4), EXPECT(records[3].n, 0);
  Vector v = {3, heap}, dv = {0, heap + 4};
  __enzyme_autodiff(first, &v, &dv);
  EXPECT(heap[4], 3);

  Closure closure = {cube, 2}, shadow = {__enzyme_virtualreverse(cube), 0};
  __enzyme_autodiff(apply, &closure, &shadow);
  EXPECT(shadow.x, 12);
  puts("PASS");
}

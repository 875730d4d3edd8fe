// 100,000 calls of each kind of hook hold no more memory than the first few did.
// routes: plugin-O0 plugin-O2
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int enzyme_const, enzyme_dup;
double __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);
void *__enzyme_augmentfwd(void *, ...);
void __enzyme_reverse(void *, ...);

double history[8];

// It has a tape with chained records, heap memory that must be kept, and hidden shadows of both kinds.
void model(int n, double *x, double *work) {
  double *state = malloc(n * sizeof *state);
  for (int i = 0; i < n; i++)
    state[i] = work[i] = history[i] = x[i];
  while (state[0] > 0.1)
    for (int i = 0; i < n; i++)
      state[i] *= 0.5 * work[i] / (1 + history[i]);
  x[0] = state[0] + state[n - 1];
  free(state);
}

static double calls(int count) {
  double total = 0, work[4];
  for (int call = 0; call < count; call++) {
    double x[3][4] = {{1, 2, 3, 4}, {1, 2, 3, 4}, {1, 2, 3, 4}}, dx[3][4] = {{1}, {1}, {1}};
    __enzyme_autodiff(model, 4, enzyme_dup, x[0], dx[0], enzyme_const, work);
    __enzyme_fwddiff(model, 4, enzyme_dup, x[1], dx[1], enzyme_const, work);
    void *tape = __enzyme_augmentfwd(model, 4, enzyme_dup, x[2], dx[2], enzyme_const, work);
    __enzyme_reverse(model, 4, enzyme_dup, x[2], dx[2], enzyme_const, work, tape);
    total += fabs(dx[0][0] - dx[1][0]) + fabs(dx[0][0] - dx[2][0]) + (dx[0][0] == 0);
  }
  return total / count;
}

static size_t held(void) { return mallinfo2().uordblks + mallinfo2().hblkhd; }

int main(void) {
  calls(10);
  size_t before = held();
  double disagreement = calls(100000);
  size_t after = held();
  printf("%zu bytes, then %zu; the modes differ by %g\n", before, after, disagreement);
  puts(after <= before + 4096 && disagreement < 1e-14 ? "PASS" : "FAIL");
}

// Times the gradient of a tiny function, through the hook and by hand, in seconds per call.
// The arguments are those of a kernel: small|large [check].
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

typedef struct {
  double x, y;
} Gradient;

Gradient __enzyme_autodiff(void *, ...);

// A saturating rate of reaction.
static double rate(double x, double y) { return x * x * y / (1 + x * y); }

static Gradient by_hook(double x, double y) { return __enzyme_autodiff(rate, x, y); }

static Gradient by_hand(double x, double y) {
  double inverse = 1 / (1 + x * y), value = x * x * y * inverse;
  return (Gradient){(2 * x - value) * y * inverse, (x - value) * x * inverse};
}

// Volatile, so that the work stays between the readings of the clock.
static volatile double spacing, total;

__attribute__((always_inline)) static inline double seconds_per_call(Gradient gradient(double, double), int calls) {
  clock_t start = clock();
  double step = spacing;
  Gradient sum = {0, 0};
  for (int i = 0; i < calls; i++) {
    Gradient term = gradient(i * step, 2 - i * step);
    sum.x += term.x;
    sum.y += term.y;
  }
  total = sum.x + 2 * sum.y;
  return (double)(clock() - start) / CLOCKS_PER_SEC / calls;
}

int main(int argc, char **argv) {
  int calls = argc > 1 && strcmp(argv[1], "large") == 0 ? 100000000 : 1000000;
  spacing = 1.0 / calls;
  double hand_s = seconds_per_call(by_hand, calls), expected = total;
  double hook_s = seconds_per_call(by_hook, calls);
  if (!(fabs(total - expected) < 1e-10 * fabs(expected))) {
    fprintf(stderr, "mismatch: %.17g %.17g\n", total, expected);
    return 1;
  }
  if (argc > 2)
    puts("PASS");
  else
    printf("hook_s=%g hand_s=%g\n", hook_s, hand_s);
}

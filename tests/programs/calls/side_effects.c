// Side effects happen once, and a value that came from one is not asked for again.
#include "../../support/check.h"

static int draws;

static NOINLINE double draw(void) { return ++draws; }

static double sample(double a) {
  double sum = 0;
  for (int i = 0; i < 3; i++) sum += a * a * draw() * (rand() % 7 + 1);
  return sum;
}

static void drawn_once(void) {
  srand(1);
  double want = sample(2), next = rand();
  srand(1);
  draws = 0;
  double __enzyme_autodiff_scalar(void *, ...);
  EXPECT(__enzyme_autodiff_scalar((void *)sample, 2.0), want);
  EXPECT(draws, 3);
  EXPECT(rand(), next);
}

int main(void) {
  drawn_once();
  puts("PASS");
}

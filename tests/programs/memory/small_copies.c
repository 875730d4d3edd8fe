// The optimiser makes this copy an integer load and store.
// routes: opt-O2
#include "../../support/check.h"

typedef struct {
  double value;
} Box;

static void boxed(Box *to, const Box *from, double *other) {
  *to = *from;
  *other *= 2;
}

NOINLINE void gradient(void *to, void *dto, void *from, void *dfrom, double *other, double *dother) {
  __enzyme_autodiff((void *)boxed, to, dto, from, dfrom, other, dother);
}

int main(void) {
  Box to = {1}, dto = {10}, from = {3}, dfrom = {0};
  double other = 2, dother = 100;
  gradient(&to, &dto, &from, &dfrom, &other, &dother);
  EXPECT(dto.value, 0);
  EXPECT(dfrom.value, 10);
  EXPECT(dother, 200);
  puts("PASS");
}

// qsort moves derivatives with the numbers and records that it sorts.
// routes: plugin-O0 opt-O2
#include "../../support/check.h"

typedef struct { double key; int count; double *weight; } Entry;
static int by_value(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }
static int by_weight(const void *a, const void *b) { return by_value(((Entry *)a)->weight, ((Entry *)b)->weight); }

void numbers(int n, double *x, int m, double *y) {
  qsort(x, n, sizeof *x, by_value);
  for (int i = 0; i < m; i++) y[i] *= x[i];
}

void records(int n, double *x, int m, double *y) {
  Entry *entries = malloc(m * sizeof *entries);
  for (int i = 0; i < m; i++) entries[i] = (Entry){x[i] * y[i], i, x + i};
  qsort(entries, m, sizeof *entries, by_weight);
  for (int i = 0; i < m; i++) y[i] = entries[i].key * entries[i].count + *entries[i].weight;
  free(entries);
}

int main(void) {
  CHECK(numbers);
  CHECK(records);
  puts("PASS");
}

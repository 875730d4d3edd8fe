// Structs that mix integers, floats and pointers, copied by assignment.
#include "../../support/check.h"

typedef struct {
  char tag;
  int index;
  double value[2];
  double *target;
  long visits;
} Cell;

void assigned(int n, double *x, int m, double *y) {
  Cell cells[Y_START];
  for (int i = 0; i < m; i++) cells[i] = (Cell){'a', m - 1 - i, {x[i], x[i] * x[i + 1]}, y + i, 0};
  for (int i = 1; i < m; i++) {
    Cell spare = cells[i];
    cells[i] = cells[i / 2];
    spare.value[i % 2] *= cells[i].value[1];
    spare.visits++;
    cells[i / 2] = spare;
  }
  for (int i = 0; i < m; i++) *cells[i].target *= cells[i].value[0] * x[cells[i].index] + cells[i].visits;
}

// Eight bytes, which the optimiser copies as one integer.
#define PACKED(name, real) \
  void name(int n, double *x, int m, double *y) { \
    struct { \
      int index; \
      real weight; \
    } entries[Y_START], copies[Y_START]; \
    for (int i = 0; i < m; i++) entries[i].index = i / 2, entries[i].weight = x[i]; \
    for (int i = 0; i < m; i++) copies[i] = entries[i * i % m]; \
    for (int i = 0; i < m; i++) y[i] = copies[i].weight * x[copies[i].index]; \
  }
PACKED(packed_float, float)
PACKED(packed_double, double)

typedef struct {
  int count;
  double scale;
  double *data;
} Series;

static double energy(const Series *series) {
  double sum = 0;
  for (int i = 0; i < series->count; i++) sum += series->data[i] * series->data[i];
  return series->scale * sum;
}

static void at_the_hook(void) {
  double data[2] = {2, 3}, ddata[2] = {1, 1};
  Series series = {2, 0.5, data}, shadow = {0, 10, ddata};
  __enzyme_autodiff((void *)energy, &series, &shadow);
  EXPECT(shadow.scale, 23);
  EXPECT(ddata[0], 3);
  EXPECT(ddata[1], 4);
}

static double gain, offset;
static double *const settings[] = {&gain, &offset};

void through_constant_table(int n, double *x, int m, double *y) {
  for (int i = 0; i < 2; i++) *settings[(i + n) % 2] = x[i] * x[i];
  y[0] = gain * y[1] + offset;
}

int main(void) {
  CHECK(through_constant_table);
  CHECK(assigned);
  CHECK_SINGLE(packed_float, packed_double);
  at_the_hook();
  puts("PASS");
}

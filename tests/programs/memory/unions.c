// A union that holds a number or a pointer, which compilers move as an integer or as either member.
#include "../../support/check.h"

typedef union {
  double *pointer, number;
} Word;

NOINLINE void swap(Word *left, Word *right) {
  Word old = *left;
  *left = *right, *right = old;
}

void swapped(int n, double *x, int m, double *y) {
  Word first = {.number = x[0] * x[1]}, second = {.pointer = x + 3};
  swap(&first, &second);
  y[0] *= second.number * *first.pointer;
}

typedef union {
  double number, *pointer;
} NumberFirst;

NOINLINE void exchange(NumberFirst *left, NumberFirst *right) {
  NumberFirst old = *left;
  *left = *right, *right = old;
}

void exchanged(int n, double *x, int m, double *y) {
  NumberFirst first = {.pointer = x + 3}, second = {.number = x[0] * x[1]};
  exchange(&first, &second);
  y[0] *= first.number * *second.pointer;
}

int main(void) {
  CHECK(swapped);
  CHECK(exchanged);
  puts("PASS");
}

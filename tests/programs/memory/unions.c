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

// It is declared as an integer, and travels as one in a register.
typedef struct {
  enum { WHOLE, REAL, LINK } tag;
  union {
    long whole;
    double real, *link;
  };
} Tagged;

static double value_of(Tagged it) { return it.tag == WHOLE ? it.whole : it.tag == REAL ? it.real : *it.link; }

void interpreted(int n, double *x, int m, double *y) {
  Tagged stack[4];
  int top = 0;
  for (const char *op = "x3l*+xd**"; *op; op++) {
    if (*op == 'x') stack[top] = (Tagged){REAL, .real = x[top]};
    else if (*op == 'l') stack[top] = (Tagged){LINK, .link = x + 4};
    else if (*op == '3') stack[top] = (Tagged){WHOLE, .whole = 3};
    else if (*op == 'd') stack[top] = stack[top - 1];
    else {
      double right = value_of(stack[--top]), left = value_of(stack[--top]);
      stack[top] = (Tagged){REAL, .real = *op == '*' ? left * right : left + right};
    }
    top++;
  }
  y[0] *= value_of(stack[0]);
}

void byte_by_byte(int n, double *x, int m, double *y) {
  char *left = (char *)x, *right = (char *)y;
  for (int i = 0; i < 8 * m; i++) {
    char spare = left[i];
    left[i] = right[i], right[i] = spare;
  }
  y[1] *= x[0];
}

int main(void) {
  CHECK(interpreted);
  CHECK(byte_by_byte);
  CHECK(swapped);
  CHECK(exchanged);
  puts("PASS");
}

// A loop that swaps unions in registers hides which of them is the float.
// error: cannot tell which bytes
// routes: plugin-O0 plugin-O2
void __enzyme_autodiff(void *, ...);

union Word {
  double *pointer;
  double number;
};

static void swap(union Word *restrict words, int rounds) {
  for (int i = 0; i < rounds; i++) {
    union Word spare = words[0];
    words[0] = words[1];
    words[1] = spare;
  }
}

double product(int rounds, double *x) {
  double local = x[0] * x[1];
  union Word words[2] = {{.number = x[2] * x[3]}, {.pointer = &local}};
  swap(words, 2 * rounds);
  return words[0].number * *words[1].pointer;
}

void gradient(int rounds, double *x, double *dx) { __enzyme_autodiff((void *)product, rounds, x, dx); }

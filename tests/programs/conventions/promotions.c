// The promotions of a variadic hook are undone, and results are converted to the declared type.
#include "../../support/check.h"

typedef struct {
  float a, b;
} Floats;

float __enzyme_autodiff_float(void *, ...);
double __enzyme_autodiff_double(void *, ...);
Floats __enzyme_autodiff_floats(void *, ...);
float __enzyme_fwddiff_float(void *, ...);

static float cube(float a) { return a * a * a; }
static float product(float a, float b) { return a * b; }
static double scaled(char c, short s, _Bool on, long l, double a) { return on ? (c + s + l) * a * a : 0; }

static void floats(void) {
  EXPECT(__enzyme_autodiff_float((void *)cube, 2.0f), 12);
  EXPECT(__enzyme_autodiff_double((void *)cube, 2.0f), 12);
  EXPECT(__enzyme_fwddiff_float((void *)cube, 2.0f, 0.5f), 6);
  Floats gradient = __enzyme_autodiff_floats((void *)product, 2.0f, 3.0f);
  EXPECT(gradient.a, 3);
  EXPECT(gradient.b, 2);
}

static void integers(void) {
  EXPECT(__enzyme_autodiff_double((void *)scaled, (char)1, (short)-20, (_Bool)1, -300, 0.5), -319);
}

int main(void) {
  floats();
  integers();
  puts("PASS");
}

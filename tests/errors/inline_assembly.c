// An active value passes through inline assembly.
// error: assembled_square
double __enzyme_autodiff(void *, ...);

double assembled_square(double a) {
  __asm__("mulsd %0, %0" : "+x"(a));
  return a;
}

double gradient(double a) { return __enzyme_autodiff((void *)assembled_square, a); }

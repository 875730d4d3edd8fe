// Integer arithmetic on the bits of an active value has no derivative.
// error: rough_root
double __enzyme_autodiff(void *, ...);

double rough_root(double a) {
  union {
    double real;
    unsigned long bits;
  } pun = {a};
  pun.bits = (pun.bits >> 1) + (1023ul << 51);
  return pun.real;
}

double gradient(double a) { return __enzyme_autodiff((void *)rough_root, a); }

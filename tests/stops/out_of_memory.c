// The tape of a long loop does not fit in the memory that the program may have.
#include <math.h>
#include <sys/resource.h>

double __enzyme_autodiff(void *, ...);

double orbit(long steps, double x) {
  for (long i = 0; i < steps; i++)
    x = exp(-x);
  return x;
}

int main(void) {
  setrlimit(RLIMIT_AS, &(struct rlimit){1 << 30, 1 << 30});
  return __enzyme_autodiff(orbit, 1000000000L, 0.5) > 1;
}

// Every real libm function in single precision.
// flags: -D_GNU_SOURCE
#include "../../support/libm.h"

int main(void) {
  LIBM(CHECK_FLOAT)
  puts("PASS");
}

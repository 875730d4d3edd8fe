// Every real libm function in double precision.
// flags: -D_GNU_SOURCE
#include "../../support/libm.h"

int main(void) {
  LIBM(CHECK_DOUBLE)
  puts("PASS");
}

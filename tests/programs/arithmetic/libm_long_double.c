// Every real libm function in extended precision.
// flags: -D_GNU_SOURCE
#include "../../support/libm.h"

int main(void) {
  LIBM(CHECK_LONG)
  puts("PASS");
}

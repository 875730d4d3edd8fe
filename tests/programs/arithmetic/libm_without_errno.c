// Without errno, clang turns many libm calls into LLVM intrinsics and frem.
// flags: -D_GNU_SOURCE -fno-math-errno
#include "../../support/libm.h"

int main(void) {
  LIBM(CHECK_DOUBLE)
  puts("PASS");
}

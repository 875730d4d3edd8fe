// Each routine of BLAS in both precisions, with options that are known only at run time.
// flags: -lblas
// routes: plugin-O0 opt-O2
#include "../../support/blas.h"

int main(void) {
  EACH_BLAS(CHECK_DOUBLE)
  EACH_BLAS(CHECK_FLOAT)
  puts("PASS");
}

// Each routine of LAPACK in both precisions, with options that are known only at run time.
// flags: -llapack -lblas
// routes: plugin-O0 opt-O2
#include "../../support/blas.h"

int main(void) {
  EACH_LAPACK(CHECK_DOUBLE)
  EACH_LAPACK(CHECK_FLOAT)
  puts("PASS");
}

// Each routine of CBLAS in both precisions and layouts, with options that are known only at run time.
// flags: -lblas
// routes: plugin-O0
#define CBLAS
#include "../../support/blas.h"

int main(void) {
  EACH_BLAS(CHECK_DOUBLE)
  EACH_BLAS(CHECK_FLOAT)
  puts("PASS");
}

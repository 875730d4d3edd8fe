// Each routine in vector mode and in split mode, with its arrays overwritten between the halves.
// flags: -llapack -lblas
// routes: plugin-O0
#include "../../support/blas.h"

extern int enzyme_width, enzyme_dupv;
void *__enzyme_augmentfwd(void *, ...);
void __enzyme_reverse(void *, ...), __enzyme_fwdsplit(void *, ...);

static State lanes[2], kept;

#define LANE(array) enzyme_dupv, sizeof(State), z[array], lanes[0][array]

// The first lane gets twice the second.
#define IN_LANES(hook, f) \
  EACH_ELEMENT lanes[0][array][i] = 2 * (lanes[1][array][i] = dz[array][i]); \
  hook((void *)f, enzyme_width, 2, enzyme_const, o, LANE(0), LANE(1), LANE(2), LANE(3)); \
  EACH_ELEMENT dz[array][i] = lanes[0][array][i] - lanes[1][array][i]

#define IN_HALVES(hook, f) \
  { \
    void *tape = __enzyme_augmentfwd((void *)f, WITH_SHADOWS(z, dz)); \
    COPY(kept, z); \
    EACH_ELEMENT z[array][i] = NAN; \
    hook((void *)f, WITH_SHADOWS(z, dz), tape); \
    COPY(z, kept); \
  }

#define CHECK_MODES(name, varied) \
  CHECK_WITH(#name " in lanes", State, d_##name, varied, 1e-8, IN_LANES(__enzyme_fwddiff, d_##name), \
             IN_LANES(__enzyme_autodiff, d_##name)) \
  CHECK_WITH(#name " in halves", State, d_##name, varied, 1e-8, IN_HALVES(__enzyme_fwdsplit, d_##name), \
             IN_HALVES(__enzyme_reverse, d_##name))

int main(void) {
  EACH_BLAS(CHECK_MODES)
  EACH_LAPACK(CHECK_MODES)
  puts("PASS");
}

// Vectorised loops under strict floating-point rules.
// flags: -march=native
// routes: opt-O2 opt-O3 plugin-O3
#include "../../support/vector_loops.h"

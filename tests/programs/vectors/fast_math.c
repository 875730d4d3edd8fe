// Vectorised loops with reassociated reductions.
// flags: -march=native -ffast-math
// routes: opt-O2 opt-O3 plugin-O3
#include "../../support/vector_loops.h"

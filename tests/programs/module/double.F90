! routes: plugin-O0 plugin-O3 opt-O2 lto-O2
#define WP 8
#include "../../support/drivers.inc"

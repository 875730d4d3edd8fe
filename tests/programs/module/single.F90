! routes: plugin-O1 opt-O0 lto-O0
#define WP 4
#include "../../support/drivers.inc"

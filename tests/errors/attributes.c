// An attribute with the wrong argument, or on the wrong thing.
// routes: fplugin-O0
// error: enzyme_function_like takes the name of a math function, in quotes
// error: enzyme_inactive is for functions and globals
// error: enzyme_nofree is for functions
__attribute__((enzyme_function_like(3))) double f(double x) {
  __attribute__((enzyme_inactive)) double local = x;
  return local;
}

__attribute__((enzyme_nofree)) double global;

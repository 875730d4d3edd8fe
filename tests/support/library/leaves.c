// A chain of calls that ThinLTO would not import.
__attribute__((noinline)) static double third(double x) { return x * x; }
__attribute__((noinline)) static double second(double x) { return x * third(x); }
__attribute__((noinline)) double first(double x) { return x * second(x); }

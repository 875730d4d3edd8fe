# A wrapper, its caller, a registration and the registered function are each in a file of their own.
cat >wrapper.c <<'END'
extern int enzyme_dup;
void __enzyme_autodiff(void *, ...);
double gradient(double (*f)(double *), double x) {
  double dx = 0;
  return __enzyme_autodiff(f, enzyme_dup, &x, &dx), dx;
}
double never_called(double (*f)(double *)) { return gradient(f, 1) + gradient(f, 2); }
END
cat >rule.c <<'END'
double flat(double);
static double flat_first(double x) { return flat(x); }
static double flat_second(double x, double seed) { return x * seed; }
void *__enzyme_register_gradient_flat[] = {flat, flat_first, flat_second};
END
cat >flat.c <<'END'
double flat(double x) { return 1; }
double model(double *x) { return flat(*x) * *x; }
END
cat >main.c <<'END'
int puts(const char *);
double gradient(double (*)(double *), double), model(double *);
int main(void) { puts(gradient(model, 3) == 10 ? "PASS" : "FAIL"); }
END
link=(-fuse-ld=lld -Wl,--load-pass-plugin="$PLUGIN")
for flags in "-O0 -flto=thin" "-O2 -flto=thin" "-O2 -flto"; do
  clang $flags -fpass-plugin="$PLUGIN" -c wrapper.c rule.c flat.c main.c
  clang $flags "${link[@]}" wrapper.o rule.o flat.o main.o
  passes
done

# Only the link has the plugin.
for flags in "-O0 -flto" "-O2 -flto"; do
  clang $flags "${link[@]}" "$TESTS"/support/library/{leaves,model}.c "$TESTS/programs/linking/static_library.c"
  passes
done
for level in -O0 -O2; do
  clang $level -flto "${link[@]}" "$TESTS/programs/conventions/flags.c" -lm
  passes
done

# A link that lacks a body is not told to use -flto.
clang -O2 -c flat.c -o plain.o
fails_with '`model` has no body in the code that was linked with -flto. If its file was left out' \
  clang -O2 -flto "${link[@]}" wrapper.o main.o plain.o

# The sanitizers pad variables and add calls. Neither may reach the link step's work.
flags=(-O1 -flto -fsanitize=address,undefined)
clang "${flags[@]}" -fpass-plugin="$PLUGIN" -c wrapper.c rule.c flat.c main.c
clang "${flags[@]}" "${link[@]}" wrapper.o rule.o flat.o main.o
passes

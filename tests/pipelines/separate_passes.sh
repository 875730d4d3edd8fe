# Each pass in an opt run of its own, with the optimiser in between.
cat >main.c <<'END'
int puts(const char *);
double __enzyme_autodiff(void *, ...);
typedef struct { double value, tangent; } Dual;
double scale;
static inline __attribute__((always_inline)) double flat(double x) { return 1; }
static double first(double x) { return 1; }
static double second(double x, double seed) { return x * seed; }
static Dual forward(double x, double dx) { return (Dual){1, x * dx}; }
static double soft(double x) { return x; }
static double frozen(double x) { return x; }
double tidy(double x) { return x; }
__attribute__((used)) static void *__enzyme_register_gradient_flat[] = {flat, first, second};
void *__enzyme_register_derivative_flat[] = {flat, forward};
void *__enzyme_register_splitderivative_flat[] = {flat, first, forward};
void *__enzyme_function_like_soft[] = {soft, "log1p"};
void *__enzyme_inactivefn = frozen, *__enzyme_inactive_global = &scale, *__enzyme_nofree = tidy;
static double model(double x) { return flat(x) + soft(x) + frozen(x); }
int main(void) { puts(__enzyme_autodiff(model, 3.0) == 3.25 ? "PASS" : "FAIL"); }
END
# attributes FILE FUNCTION: writes the function's attributes to a file of its name.
attributes() { grep "^attributes $(grep "^define.*@$2(" "$1" | grep -o '#[0-9]*') " "$1" >"$2"; }

clang -O2 -Xclang -disable-llvm-passes -S -emit-llvm main.c
run_passes preserve-nvvm,preserve-nvvm main.ll marked.ll
lacks marked.ll '@__enzyme_(register|function_like|inactive|nofree)'
for name in augment gradient derivative splitderivative; do has marked.ll "^define.*@flat.*!enzyme_$name "; done
has marked.ll '^![0-9]+ = !\{ptr @second\}'
has marked.ll '^@scale.*!enzyme_inactive'
lacks marked.ll '^define internal.*@(flat|soft|frozen)\('
for name in flat soft frozen tidy; do attributes marked.ll $name; done
has flat noinline
lacks flat '\{ alwaysinline'
has soft '"enzyme_math"="log1p"'
has frozen '"enzyme_inactive"'
has tidy nofree

run_passes preserve-nvvm-end marked.ll restored.ll
has restored.ll '^define internal.*@flat\('
attributes restored.ll flat
has flat alwaysinline
lacks restored.ll 'noinline|nobuiltin|ferrozyme'

opt -O2 marked.ll -o optimised.bc
run_passes enzyme optimised.bc out.ll -load="$PLUGIN"
clang out.ll
passes

# Without the first pass, the optimiser inlines the registered functions.
clang -O2 -c -emit-llvm main.c
fails_with 'the registration of `flat`: the optimiser ran before the plugin saw this' run_passes enzyme main.bc lost.ll

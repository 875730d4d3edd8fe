# -passes=enzyme by itself, on IR of every level and on IR that a front end has marked directly.
for level in -O0 -O1 -O2 -O3; do
  clang $level -c -emit-llvm "$TESTS/programs/hooks/c_variadic_wrappers.c" -o c.bc
  flang $level -c -flto -I "$MODULES" "$TESTS/programs/hooks/activity_descriptors.f90" -o fortran.bc
  for pair in "c clang" "fortran flang"; do
    set -- $pair
    run_passes enzyme $1.bc out.ll
    $2 out.ll -lm
    passes
  done
done

cat >marked.ll <<'END'
@g = global double 3.0, !enzyme_shadow !{ptr @dg}
@dg = global double 0.0
declare double @__enzyme_autodiff(...)
declare double @soft(double) "enzyme_math"="log1p"
declare double @frozen(double) "enzyme_inactive"
define double @flat(double %x) !enzyme_augment !{ptr @frozen} !enzyme_gradient !{ptr @second} { ret double 0.0 }
define double @second(double %x, double %seed) { ret double %seed }
define double @model(double %ignored, double %x) {
  %g = load double, ptr @g
  %a = call double @soft(double %x)
  %b = call double @frozen(double %a)
  %c = call double @flat(double %x)
  %ab = fadd double %a, %b
  %abc = fadd double %ab, %c
  %y = fmul double %abc, %g
  ret double %y
}
define double @gradient(double %x) {
  %d = call double (...) @__enzyme_autodiff(ptr @model, metadata !"enzyme_const", double %x, metadata !"enzyme_out", double %x)
  ret double %d
}
END
cat >main.c <<'END'
int puts(const char *);
extern double dg;
double gradient(double);
double soft(double x) { return x; }
double frozen(double x) { return x; }
int main(void) { puts(gradient(1) == 4.5 && dg == 3 ? "PASS" : "FAIL"); }
END
run_passes enzyme marked.ll out.ll
clang out.ll main.c -lm
passes

# IR that is not valid breaks what the plugin relies on, and so stands in for a bug in it.
cat >invalid.ll <<'END'
declare double @__enzyme_autodiff(...)
declare void @llvm.ubsantrap(i8 immarg)
define double @model(double %x, i8 %code) {
  call void @llvm.ubsantrap(i8 %code)
  ret double %x
}
define double @gradient(double %x, i8 %code) {
  %d = call double (...) @__enzyme_autodiff(ptr @model, double %x, i8 %code)
  ret double %d
}
END
fails_with 'This is a bug in Ferrozyme, not in your program' run_passes enzyme invalid.ll bug.ll -disable-verify
has errors '__enzyme_autodiff in `gradient`: internal error'
[ ! -e bug.ll ]

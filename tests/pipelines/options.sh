# Enzyme's options, in each tool and spelling.
cat >main.c <<'END'
int puts(const char *);
double __enzyme_autodiff(void *, ...), elsewhere(double), state;
double model(double x) { return x > 0 ? x * x : x * elsewhere(x); }
double stored(double x) { return state = x, x * state; }
int main(int count, char **words) { puts(__enzyme_autodiff(PRIMAL, AT) == SLOPE ? "PASS" : "FAIL"); }
END
echo 'double elsewhere(double x) { return x; }' >elsewhere.c
# build PRIMAL AT SLOPE [FLAG...]
build() { clang -fpass-plugin="$PLUGIN" -Xclang -load -Xclang "$PLUGIN" -DPRIMAL=$1 -DAT=$2 -DSLOPE=$3 main.c elsewhere.c "${@:4}"; }

fails_with '`elsewhere`, which has no body' build model 3.0 6 -mllvm -enzyme-emptyfn-inactive=false
build model -3.0 -3 -mllvm -enzyme-emptyfn-inactive
passes
build model 3.0 6 -mllvm --enzyme-runtime-error=true
passes
build model -3.0 0 -mllvm -enzyme-runtime-error=1
fails_with '`elsewhere`, which has no body' ./a.out
build stored 3.0 3 -mllvm -enzyme-globals-default-inactive
passes
build stored 3.0 6 -mllvm -enzyme-print -mllvm -enzyme-strong-zero 2>printed
has printed '^; derivative'
passes
fails_with __enzyme_autodiff build stored 3.0 6 -mllvm -enzyme-enable=0
fails_with '-enzyme-truncate-all is not supported' build stored 3.0 6 -mllvm -enzyme-truncate-all=64to32
fails_with '-enzyme-auto-sparsity is not supported' build stored 3.0 6 -mllvm -enzyme-auto-sparsity

accepted=(
  -enzyme-{global-activity,loose-types,strict-aliasing=0,assume-unknown-nofree,runtime-activity,inactive-dynamic=1}
  -enzyme-{fast-math=0,attributor=0,preopt=0,postopt,inline,inline-count=10,always-inline,smallbool,zero-cache}
  -enzyme-{max-cache,cache-always,cache-never,mincut-cache,rematerialize,coalese,noalias,aggressive-aa,lower-globals}
  -enzyme-{omp-opt,blas-copy,lapack-copy,max-type-offset=512,max-type-depth=6,max-int-offset=100,type-warning=0}
  -enzyme-{memmove-warning=0,name-instructions,print-activity,print-type,print-perf,auto-sparsity=0,enable=0}
)
build stored 3.0 6 -mllvm -enzyme-enable=0 -S -emit-llvm
run_passes enzyme main.ll out.ll "${accepted[@]}"
clang out.ll elsewhere.c
passes

build stored 3.0 3 -flto -fuse-ld=lld -Wl,-mllvm,-load="$PLUGIN" -Wl,--load-pass-plugin="$PLUGIN" \
  -Wl,-mllvm,-enzyme-globals-default-inactive
passes
flang --config="$CONFIG" -Xflang -load -Xflang "$PLUGIN" -mllvm -enzyme-print -I "$MODULES" \
  "$TESTS/programs/hooks/link_time.f90" 2>printed
has printed '^; derivative'
passes

# FERROZYME_BUDGET starts checkpoints, what they cannot do stops the run, and side effects do not rule them out.
cat >main.c <<'END'
#include <stdio.h>
void __enzyme_autodiff(void *, ...);
static void model(double *u, int stride) {
  for (int step = 0; step < 10000; step++)
    for (int i = 0; i < 100; i++) u[i * stride] *= u[i * stride];
}
int main(int count, char **words) {
  double all[200];
  for (int i = 0; i < 200; i++) all[i] = 1;
  __enzyme_autodiff(model, all, all + (count > 1 ? 1 : 100), count);
  puts("PASS");
}
END
clang -O1 -fpass-plugin="$PLUGIN" main.c
FERROZYME_BUDGET=1 passes
FERROZYME_BUDGET=1000 ./a.out interleaved
FERROZYME_BUDGET=1 fails_with 'a shadow is interleaved' ./a.out interleaved
FERROZYME_BUDGET=1G fails_with 'whole number of mebibytes' ./a.out

flang -fpass-plugin="$PLUGIN" -I"$MODULES" -S -emit-llvm -Rpass=enzyme "$TESTS/programs/checkpoints/side_effects.f90" 2>remarks
for model in logs draws reads copies nests; do has remarks "models::$model.*checkpointed"; done

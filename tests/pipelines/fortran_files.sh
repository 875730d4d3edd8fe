# The hook, the primal, its callees and a registration are in three files.
sources=("$TESTS"/support/library/{leaves,model}.f90 "$TESTS/programs/linking/static_library.f90")
objects=(leaves.o model.o static_library.o)

fails_with 'build both with -flto' flang -O2 --config="$CONFIG" -I "$MODULES" -c "${sources[@]}"
[ ! -e static_library.o ]

# Only the link has the plugin, so nothing may be inlined yet, and the linker must be told to keep the registration.
flang -O0 -flto -I "$MODULES" -c "${sources[@]}"
flang -O2 -flto --config="$CONFIG" -Wl,--export-dynamic "${objects[@]}"
passes

# opt takes the place of the link.
for flags in -O0 "-O2 -fpass-plugin=$PLUGIN"; do
  flang $flags -flto -I "$MODULES" -c "${sources[@]}"
  llvm-link "${objects[@]}" -o merged.bc
  run_passes preserve-nvvm,enzyme,preserve-nvvm-end merged.bc out.ll
  flang out.ll
  passes
done

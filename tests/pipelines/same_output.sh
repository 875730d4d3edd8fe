# The same input gives the same bytes, wherever the compiler's memory happens to lie.
for program in apps/neural_net.f90 fortran/local_allocatables.f90 calls/recursion.c modes/lanes.c; do
  case $program in *.c) compiler=(clang) ;; *) compiler=(flang -I "$MODULES") ;; esac
  "${compiler[@]}" -g -S -emit-llvm "$TESTS/programs/$program" -o input.ll
  run_passes enzyme input.ll first.ll
  has first.ll '^define .*\.(gradient|tangent)'
  for threshold in 64 4096; do
    MALLOC_MMAP_THRESHOLD_=$threshold run_passes enzyme input.ll again.ll
    cmp first.ll again.ll
  done
done

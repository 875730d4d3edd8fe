exits_with() {
  local status=0
  "${@:2}" || status=$?
  [ $status = "$1" ]
}

ferrozyme --version >output
has output '^ferrozyme [0-9]'
ferrozyme --help >output
has output 'clang\+\+'
exits_with 2 ferrozyme
ferrozyme config >output
has output '^cmake-dir +/'
[ "$(ferrozyme config --plugin)" = "$PLUGIN" ]

# Files in any order, in a folder with a space and a stale module. Nothing is left there.
mkdir -p 'my work/headers' && cd 'my work'
cp "$EXAMPLES"/project/{app,src}/* .
mv springs.f90 SPRINGS.F90
sed -i 's/$/\r/' chain.f90
echo rubbish >chain.mod
ferrozyme run main.f90 chain.f90 SPRINGS.F90 >../output
has ../output 'The gradient is right'
[ "$(ls | wc -l)" = 5 ]
fails_with 'a module is missing' ferrozyme run main.f90 chain.f90
fails_with 'cannot read absent.f90' ferrozyme run absent.f90
fails_with 'go after --' ferrozyme run main.f90 chain.mod
fails_with 'keeps no files' ferrozyme run main.f90 -o main
fails_with 'module_misuse.f90:' ferrozyme run "$TESTS/errors/module_misuse.f90"

# Three languages, with flags, arguments, input and an exit code.
echo '      real(8), parameter :: factor = 2' >headers/factor.inc
cat >twice.f <<'END'
      REAL*8 FUNCTION TWICE(X)
      INCLUDE 'factor.inc'
      REAL*8 X
      TWICE = FACTOR*X
      END
END
echo 'double twice_(double *); double cube(double x) { return twice_(&x) * x * x / DIVISOR; }' >cube.c
cat >main.cpp <<'END'
#include <enzyme/enzyme>
#include <iostream>
extern "C" double cube(double);
int main(int count, char **args) {
  double x;
  std::cin >> x;
  std::cout << __enzyme_autodiff<double>((void *)cube, x) << args[1] << args[2];
  return count;
}
END
exits_with 3 ferrozyme run -std=c++20 -std=c11 -cpp -I headers main.cpp cube.c twice.f -D DIVISOR=2 -- 'a $b' -- <<<2 >output
[ "$(cat output)" = '12a $b--' ]

# As a compiler.
[ "$(ferrozyme flang --version | head -n 1)" = "$(flang --version | head -n 1)" ]
fails_with 'no input files' ferrozyme clang++
fails_with 'Semantic errors' ferrozyme flang -c main.f90
echo 'double __enzyme_autodiff(void *, double); double f(double x) { return x * x; } int main() { return __enzyme_autodiff(f, 3); }' >hook.c
ferrozyme clang -Werror -x c - <hook.c
exits_with 6 ./a.out
ferrozyme clang -Werror -S hook.c
lacks hook.s '__enzyme_autodiff'

# Our options reach the linker in either spelling, and a program finds its shared library.
ferrozyme clang hook.c -mllvm -enzyme-print 2>printed
has printed '^; derivative'
ferrozyme clang -shared -fPIC -Dmain=slope hook.c -o libhook.so -Wl,-mllvm,-enzyme-print 2>printed
has printed '^; derivative'
echo 'int slope(void); int main() { return slope(); }' >caller.c
exits_with 6 ferrozyme run caller.c libhook.so

# An internal procedure is passed on a stack that is executable only if an object needs that.
cat >passes.f90 <<'END'
subroutine apply(f)
  call f()
end
subroutine host(n)
  call apply(inner)
contains
  subroutine inner
    if (n == 1) print '(a)', 'PASS'
  end
end
call host(1)
end
END
ferrozyme flang passes.f90
passes
llvm-readelf -l a.out >segments
lacks segments 'GNU_STACK.*RWE'
flang -c passes.f90
ferrozyme flang passes.o
passes

# Compilers that are missing, or of another version.
cp -a "$(ferrozyme config --prefix)" moved
major=$(ferrozyme config --llvm-version)
printf '%s\n' "$major" /nowhere >moved/lib/ferrozyme-llvm.txt
fails_with "apt-get install flang-$major" env -u LLVM_CONFIG PATH="$PWD/headers" moved/bin/ferrozyme run twice.f
printf '#!/bin/sh\necho clang version 14.0.6\n' >headers/clang && chmod +x headers/clang
fails_with 'clang is of LLVM 14' env -u LLVM_CONFIG PATH="$PWD/headers" moved/bin/ferrozyme clang hook.c
env -u LLVM_CONFIG moved/bin/ferrozyme clang hook.c

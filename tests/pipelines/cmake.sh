package=-DEnzyme_DIR="$(ferrozyme config --cmake-dir)"
cmake -S "$EXAMPLES/project" -B fortran -DCMAKE_Fortran_COMPILER="$(ferrozyme config --fc)" "$package" 2>errors
[ ! -s errors ]
cmake --build fortran
fortran/chain

# Every other target, as a project written for Enzyme uses it.
cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.20)
project(hooks C)
find_package(Enzyme 0.0.100 REQUIRED)
find_package(Enzyme REQUIRED)
add_executable(alone main.c square.c)
target_link_libraries(alone LLDEnzymeFlags LLDEnzymeLooseTypeFlags LLDEnzymeAssumeUnknownNoFree
  LLDEnzymeNoStrictAliasingFlags LLDEnzymePrintFlags LLDEnzymePrintTypeFlags)
add_executable(whole whole.c)
target_link_libraries(whole ClangEnzymeFlags)
set(major ${Enzyme_LLVM_VERSION_MAJOR})
add_custom_target(by_hand ALL
  COMMAND ${Enzyme_CLANG_EXE} -S -emit-llvm ${CMAKE_SOURCE_DIR}/whole.c
  COMMAND ${Enzyme_LLVM_BINARY_DIR}/bin/opt -load-pass-plugin=$<TARGET_FILE:LLVMEnzyme-${major}> -passes=enzyme whole.ll -o whole.bc
  COMMAND ${Enzyme_CLANG_EXE} whole.bc -o by_opt
  COMMAND ls $<TARGET_FILE:ClangEnzyme-${major}> $<TARGET_FILE:FlangEnzyme-${major}> $<TARGET_FILE:LLDEnzyme-${major}> ${Enzyme_LLVM_DIR})
END
echo 'double square(double x) { return x * x; }' >square.c
echo 'double square(double), __enzyme_autodiff(void *, double); int main() { return __enzyme_autodiff(square, 3) != 6; }' >main.c
cat square.c main.c >whole.c
cmake -B c -DCMAKE_C_COMPILER=clang "$package"
cmake --build c 2>printed
has printed '; derivative'
for program in alone whole by_opt; do c/$program; done

cmake -B wrong -DCMAKE_C_COMPILER=gcc "$package" 2>errors
has errors 'CMAKE_C_COMPILER=clang-'
sed -i 's/0.0.100/0.1/' CMakeLists.txt
fails_with 'requested version' cmake -B c

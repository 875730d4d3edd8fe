# find_package(Enzyme), with Enzyme's targets and variables. See docs/command.md.

string(REGEX MATCH "^([0-9]+)\\.([0-9]+)\\.([0-9]+)" _enzyme_match "@LLVM_VERSION@")
set(Enzyme_LLVM_VERSION_MAJOR ${CMAKE_MATCH_1})
set(Enzyme_LLVM_VERSION_MINOR ${CMAKE_MATCH_2})
set(Enzyme_LLVM_VERSION_PATCH ${CMAKE_MATCH_3})

# This may not be the machine that the tree was made on.
find_program(Enzyme_CLANG_EXE NAMES clang-${Enzyme_LLVM_VERSION_MAJOR} clang HINTS "@LLVM_BIN@")
get_filename_component(Enzyme_LLVM_BINARY_DIR "${Enzyme_CLANG_EXE}" REALPATH)
get_filename_component(Enzyme_LLVM_BINARY_DIR "${Enzyme_LLVM_BINARY_DIR}/../.." ABSOLUTE)
set(Enzyme_LLVM_DIR "${Enzyme_LLVM_BINARY_DIR}/lib/cmake/llvm")

set(Enzyme_LIBRARIES LLVMEnzyme ClangEnzyme FlangEnzyme LLDEnzyme)
list(TRANSFORM Enzyme_LIBRARIES APPEND -${Enzyme_LLVM_VERSION_MAJOR})

function(_enzyme_add_targets major)
  get_filename_component(root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  foreach(library IN LISTS Enzyme_LIBRARIES)
    add_library(${library} MODULE IMPORTED)
    set_target_properties(${library} PROPERTIES IMPORTED_LOCATION "${root}/lib/${library}.so")
  endforeach()
  set(core "${root}/lib/LLVMEnzyme-${major}.so")
  set(lld "${root}/lib/LLDEnzyme-${major}.so")

  add_library(ClangEnzymeFlags INTERFACE IMPORTED)
  target_compile_options(ClangEnzymeFlags INTERFACE
    "$<$<COMPILE_LANGUAGE:C,CXX>:-fplugin=${root}/lib/ClangEnzyme-${major}.so>")
  target_include_directories(ClangEnzymeFlags INTERFACE "${root}/include")

  # The compile step has the plugin too, so that it keeps an unoptimised copy of each procedure for the link step.
  add_library(LLDEnzymeFlags INTERFACE IMPORTED)
  target_compile_options(LLDEnzymeFlags INTERFACE -flto "-fpass-plugin=${core}")
  target_link_options(LLDEnzymeFlags INTERFACE
    -flto -fuse-ld=lld "-Wl,-mllvm,-load=${lld}" "-Wl,--load-pass-plugin=${lld}")

  set(names LooseTypeFlags AssumeUnknownNoFree NoStrictAliasingFlags PrintFlags PrintTypeFlags)
  set(options loose-types=1 assume-unknown-nofree=1 strict-aliasing=0 print print-type)
  foreach(name option IN ZIP_LISTS names options)
    add_library(LLDEnzyme${name} INTERFACE IMPORTED)
    # The linker knows the option only once it has loaded the plugin.
    target_link_options(LLDEnzyme${name} INTERFACE "-Wl,-mllvm,-load=${lld}" -Wl,-mllvm,-enzyme-${option})
  endforeach()

  add_library(EnzymeFortran INTERFACE IMPORTED)
  target_include_directories(EnzymeFortran INTERFACE "${root}/include/EnzymeFortran")
endfunction()

# Only a warning, as a project may use the plugin in commands of its own.
function(_enzyme_check_compiler language id program major)
  set(found "${CMAKE_${language}_COMPILER_ID} ${CMAKE_${language}_COMPILER_VERSION}")
  if(CMAKE_${language}_COMPILER_LOADED AND NOT found MATCHES "^${id} ${major}\\.")
    message(WARNING "The ${language} compiler is ${found}, which cannot load Ferrozyme. "
      "Configure a new build folder with -DCMAKE_${language}_COMPILER=${program}-${major}")
  endif()
endfunction()

if(NOT TARGET LLDEnzymeFlags)
  _enzyme_add_targets(${Enzyme_LLVM_VERSION_MAJOR})
  if(NOT Enzyme_FIND_QUIETLY)
    _enzyme_check_compiler(Fortran LLVMFlang flang ${Enzyme_LLVM_VERSION_MAJOR})
    _enzyme_check_compiler(C Clang clang ${Enzyme_LLVM_VERSION_MAJOR})
    _enzyme_check_compiler(CXX Clang clang++ ${Enzyme_LLVM_VERSION_MAJOR})
  endif()
endif()

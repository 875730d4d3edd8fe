# cmake -B build -DCMAKE_Fortran_COMPILER="$(ferrozyme config --fc)" -DEnzyme_DIR="$(ferrozyme config --cmake-dir)"
cmake_minimum_required(VERSION 3.24)
project(chain Fortran)
find_package(Enzyme REQUIRED)

add_library(model src/springs.f90 src/chain.f90)
target_link_libraries(model PUBLIC LLDEnzymeFlags EnzymeFortran)

add_executable(chain app/main.f90)
target_link_libraries(chain PRIVATE model)

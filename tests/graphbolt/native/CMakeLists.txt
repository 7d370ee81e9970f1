cmake_minimum_required(VERSION 3.24)
project(kernels_test LANGUAGES CXX)

set(GRAPHBOLT_BINDINGS OFF)
add_subdirectory(../../../csrc csrc)

find_package(Threads REQUIRED)
add_executable(kernels_test kernels_test.cc)
target_compile_features(kernels_test PRIVATE cxx_std_17)
# It compiles rules itself, which must round as the kernels' do.
target_compile_options(kernels_test PRIVATE -ffp-contract=off)
target_link_libraries(kernels_test PRIVATE kernels Threads::Threads)

cmake_minimum_required(VERSION 3.21)
project(Gemm LANGUAGES CUDA)

find_package(PTXNative REQUIRED)

add_executable(gemm gemm.cu)
target_link_libraries(gemm PRIVATE PTXNative::clang)

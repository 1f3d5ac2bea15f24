# The temporaries hold the PTX that the tests read.
add_compile_options(-O3 --save-temps -Werror)
add_link_options(--save-temps -Werror)

add_executable(whole gemm.cu)
target_link_libraries(whole PRIVATE PTXNative::clang)

add_executable(linked kernel.cu tile.cu)
target_compile_options(linked PRIVATE -fgpu-rdc -foffload-lto)
target_link_options(linked PRIVATE -fgpu-rdc -foffload-lto --offload-link)
target_link_libraries(linked PRIVATE PTXNative::clang)

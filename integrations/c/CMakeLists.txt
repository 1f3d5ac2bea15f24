cmake_minimum_required(VERSION 3.21)
project(Embed LANGUAGES C CXX)

find_package(PTXNative REQUIRED)
find_package(LLVM REQUIRED CONFIG)

add_executable(embed embed.c)
target_link_libraries(embed PRIVATE PTXNative::library LLVM)

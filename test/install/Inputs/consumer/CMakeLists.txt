cmake_minimum_required(VERSION 3.21)
project(Consumer LANGUAGES CUDA)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(ptx-native GIT_REPOSITORY "${GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(ptx-native)
else()
  find_package(PTXNative 0.1 REQUIRED)
endif()

add_subdirectory(programs)

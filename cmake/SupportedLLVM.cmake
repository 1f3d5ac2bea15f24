# Finds the LLVM to build against: the one in LLVM_DIR, or else the one that an enclosing project's
# clang belongs to, or else the newest supported one installed.
set(supported_majors 22 21 20 19 18)
list(TRANSFORM supported_majors PREPEND /usr/lib/llvm- OUTPUT_VARIABLE prefixes)
foreach(language CXX CUDA)
  string(REGEX MATCH "^[0-9]+" major "${CMAKE_${language}_COMPILER_VERSION}")
  if(NOT PROJECT_IS_TOP_LEVEL
     AND CMAKE_${language}_COMPILER_ID STREQUAL Clang
     AND major IN_LIST supported_majors)
    file(REAL_PATH "${CMAKE_${language}_COMPILER}" clang)
    get_filename_component(prefix "${clang}/../.." ABSOLUTE)
    list(PREPEND prefixes "${prefix}")
  endif()
endforeach()

find_package(LLVM REQUIRED CONFIG HINTS ${prefixes})
if(NOT LLVM_VERSION_MAJOR IN_LIST supported_majors)
  message(FATAL_ERROR "ptx-native needs LLVM 19 to 22 (18 for the C library alone), but ${LLVM_DIR} "
                      "is LLVM ${LLVM_PACKAGE_VERSION}. Pass -DLLVM_DIR=<prefix>/lib/cmake/llvm.")
endif()
message(STATUS "ptx-native: building for LLVM ${LLVM_PACKAGE_VERSION} in ${LLVM_INSTALL_PREFIX}")

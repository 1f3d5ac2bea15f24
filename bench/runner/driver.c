#include "driver.h"

#include <stdio.h>
#include <stdlib.h>

void exitOnError(CUresult result, const char *call) {
  if (result == CUDA_SUCCESS)
    return;
  const char *reason = "unknown error";
  cuGetErrorString(result, &reason);
  fprintf(stderr, "%s, in %s\n", reason, call);
  exit(EXIT_FAILURE);
}

CUdeviceptr allocate(size_t bytes) {
  CUdeviceptr buffer;
  CHECK(cuMemAlloc(&buffer, bytes));
  return buffer;
}

CUfunction findFunction(CUmodule module, const char *name) {
  CUfunction function;
  exitOnError(cuModuleGetFunction(&function, module, name), name);
  return function;
}

void launchStrided(CUfunction function, void **parameters) {
  CHECK(cuLaunchKernel(function, 512, 1, 1, 256, 1, 1, 0, NULL, parameters, NULL));
}

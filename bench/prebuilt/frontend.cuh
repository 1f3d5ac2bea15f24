// The launch that the example GEMMs under integrations/ have in common.
#pragma once

#include "gemm_problem.cuh"

template <class T> constexpr Launch exampleLaunch(Setting setting) {
  GemmShape shape = {.blockM = 128, .blockN = 128, .block = {256, 1, 1}, .sharedBytes = 56832};
  return withEntry("gemm", gemmLaunch<T>(setting, shape));
}

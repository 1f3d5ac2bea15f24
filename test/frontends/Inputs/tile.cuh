#pragma once

#include <mma.h>

// Multiplies two 16x16 tiles whose rows are `stride` apart. Its caller decides where they live.
__device__ void multiplyTiles(const half *a, const half *b, unsigned stride, float *c);

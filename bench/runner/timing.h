// Times several builds of one kernel in turn, so that clock and temperature drift hit all alike.
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include "problem.h"

enum { MaxColumns = 8, MaxRounds = 201 };

typedef struct {
  int rounds;
  float microseconds[MaxColumns][MaxRounds];
} Timings;

void timeInterleaved(Problem *problem, const CUfunction *kernels, int count, Timings *timings);

#endif

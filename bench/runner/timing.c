#include "timing.h"

// Short kernels are repeated within a sample, which hides the events' own few microseconds.
enum { SampleMicroseconds = 300, WarmRounds = 31 };

// Several times the L2 cache of any GPU that runs these kernels.
static const size_t evictionBytes = (size_t)256 << 20;

typedef struct {
  CUevent start, stop;
  int repeats;
} Sample;

static Sample enqueueSample(Problem *problem, CUfunction kernel, int repeats) {
  Sample sample = {.repeats = repeats};
  CHECK(cuEventCreate(&sample.start, CU_EVENT_DEFAULT));
  CHECK(cuEventCreate(&sample.stop, CU_EVENT_DEFAULT));
  CHECK(cuEventRecord(sample.start, NULL));
  for (int i = 0; i < repeats; i++)
    launchKernel(problem, kernel);
  CHECK(cuEventRecord(sample.stop, NULL));
  return sample;
}

static float finishSample(Sample sample) {
  float milliseconds;
  CHECK(cuEventSynchronize(sample.stop));
  CHECK(cuEventElapsedTime(&milliseconds, sample.start, sample.stop));
  CHECK(cuEventDestroy(sample.start));
  CHECK(cuEventDestroy(sample.stop));
  return milliseconds * 1000 / (float)sample.repeats;
}

void timeInterleaved(Problem *problem, const CUfunction *kernels, int count, Timings *timings) {
  bool cold = problem->launch->setting == SettingCold;
  CUdeviceptr eviction = allocate(evictionBytes);
  size_t evictionWords = evictionBytes / sizeof(long long);
  timings->rounds = cold ? MaxRounds : WarmRounds;

  float once = finishSample(enqueueSample(problem, kernels[0], 3));
  int repeats = cold ? 1 : 1 + (int)(SampleMicroseconds / once);

  // Everything is enqueued before anything is read, so the GPU never waits for the host.
  Sample samples[MaxRounds][MaxColumns];
  for (int round = 0; round < timings->rounds; round++)
    for (int turn = 0; turn < count; turn++) {
      int column = (round + turn) % count;
      if (cold)
        launchStrided(findFunction(problem->support, "evict"),
                      (void *[]){&eviction, &evictionWords});
      samples[round][column] = enqueueSample(problem, kernels[column], repeats);
    }
  for (int round = 0; round < timings->rounds; round++)
    for (int column = 0; column < count; column++)
      timings->microseconds[column][round] = finishSample(samples[round][column]);
  CHECK(cuMemFree(eviction));
}

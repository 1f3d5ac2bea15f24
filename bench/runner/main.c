// Checks and times compiled kernels, and prints what it finds as lines of JSON for bench/run.
//
//   runner check|time SEED FILE:KERNEL:COLUMN[,COLUMN...]...
//
// It runs in a folder made by bench/build. Before it first launches a column's kernel it prints a
// "starting" line, so a fault or a hang can be blamed on that column.
#define _POSIX_C_SOURCE 200809L

#include "timing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MaxLaunches = 4, MaxName = 256, HangSeconds = 15 };

static const char *const settingNames[] = {[SettingSmall] = "small",
                                           [SettingLarge] = "large",
                                           [SettingWarm] = "warm",
                                           [SettingCold] = "cold"};

typedef struct {
  bool timed;
  unsigned seed;
  CUmodule support;
} Session;

typedef struct {
  const char *file, *kernel, *columns[MaxColumns];
  int columnCount;
  CUmodule description, modules[MaxColumns];
} Request;

static CUmodule loadModule(const char *file, const char *column) {
  char path[MaxName];
  CUmodule module;
  snprintf(path, sizeof path, "%s/%s.cubin", file, column);
  exitOnError(cuModuleLoad(&module, path), path);
  return module;
}

static Request openRequest(char *text) {
  Request request = {0};
  request.file = strtok(text, ":");
  request.kernel = strtok(NULL, ":");
  for (char *column; request.columnCount < MaxColumns && (column = strtok(NULL, ","));)
    request.columns[request.columnCount++] = column;
  if (!request.columnCount) {
    fprintf(stderr, "a request is FILE:KERNEL:COLUMN[,COLUMN...]\n");
    exit(EXIT_FAILURE);
  }
  request.description = loadModule(request.file, "description");
  for (int i = 0; i < request.columnCount; i++)
    request.modules[i] = loadModule(request.file, request.columns[i]);
  return request;
}

static void closeRequest(const Request *request) {
  CHECK(cuModuleUnload(request->description));
  for (int i = 0; i < request->columnCount; i++)
    CHECK(cuModuleUnload(request->modules[i]));
}

static size_t readLaunches(const Request *request, Launch launches[MaxLaunches]) {
  char name[MaxName];
  CUdeviceptr address;
  size_t bytes;
  snprintf(name, sizeof name, "%s_launches", request->kernel);
  exitOnError(cuModuleGetGlobal(&address, &bytes, request->description, name), name);
  if (bytes > MaxLaunches * sizeof(Launch) || bytes % sizeof(Launch)) {
    fprintf(stderr, "%s is not an array of up to %d launches\n", name, MaxLaunches);
    exit(EXIT_FAILURE);
  }
  CHECK(cuMemcpyDtoH(launches, address, bytes));
  return bytes / sizeof(Launch);
}

static CUfunction findKernel(const Request *request, const Launch *launch, int column) {
  return findFunction(request->modules[column], *launch->entry ? launch->entry : request->kernel);
}

static void runReference(const Request *request, Problem *problem) {
  char name[MaxName];
  snprintf(name, sizeof name, "%s_reference", request->kernel);
  resetOutputs(problem);
  launchReference(problem, findFunction(request->description, name));
  saveOutputs(problem, SnapshotReference);
  CHECK(cuCtxSynchronize());
}

static const char *jsonBool(bool value) { return value ? "true" : "false"; }

static void beginLine(const char *event, const Request *request, const Launch *launch, int column) {
  printf("{\"event\": \"%s\", \"kernel\": \"%s\", \"setting\": \"%s\", \"column\": \"%s\"", event,
         request->kernel, settingNames[launch->setting], request->columns[column]);
}

static void checkColumn(const Request *request, Problem *problem, int column) {
  const Launch *launch = problem->launch;
  CUfunction kernel = findKernel(request, launch, column);
  beginLine("starting", request, launch, column);
  printf(", \"stock_faults\": %s}\n", jsonBool(launch->stockFaults));

  CHECK(cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                           (int)launch->sharedBytes));
  resetOutputs(problem);
  alarm(HangSeconds);
  launchKernel(problem, kernel, NULL);
  CHECK(cuCtxSynchronize());
  alarm(0);

  Comparison reference = compareOutputs(problem, SnapshotReference);
  // A reference of nothing but zeros would prove nothing, so 0/0 fails too.
  bool correct = reference.largestError / reference.largestMagnitude <= launch->tolerance;
  bool hasStock = strcmp(request->columns[0], "stock") == 0;
  if (hasStock && column == 0)
    saveOutputs(problem, SnapshotStock);
  const char *identical =
      hasStock ? jsonBool(!compareOutputs(problem, SnapshotStock).differences) : "null";

  int registers;
  int blocks;
  CHECK(cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel));
  CHECK(cuOccupancyMaxActiveBlocksPerMultiprocessor(
      &blocks, kernel, (int)(launch->block.x * launch->block.y * launch->block.z),
      launch->sharedBytes));
  beginLine("checked", request, launch, column);
  printf(", \"correct\": %s, \"error\": %.2g, \"identical\": %s, \"operations\": %.0f, "
         "\"registers\": %d, \"blocks_per_sm\": %d}\n",
         jsonBool(correct), fmin(reference.largestError / reference.largestMagnitude, 1e30),
         identical, launch->operations, registers, blocks);
}

static void timeColumns(const Request *request, Problem *problem) {
  Timings timings;
  CUfunction kernels[MaxColumns];
  for (int column = 0; column < request->columnCount; column++)
    kernels[column] = findKernel(request, problem->launch, column);
  timeInterleaved(problem, kernels, request->columnCount, &timings);
  for (int column = 0; column < request->columnCount; column++) {
    beginLine("timed", request, problem->launch, column);
    printf(", \"samples\": [");
    for (int round = 0; round < timings.rounds; round++)
      printf("%s%.3f", round ? ", " : "", timings.microseconds[column][round]);
    printf("]}\n");
  }
}

static void serve(const Session *session, const Request *request) {
  Launch launches[MaxLaunches];
  size_t count = readLaunches(request, launches);
  for (size_t i = 0; i < count; i++) {
    Problem problem;
    createProblem(&problem, &launches[i], session->support, session->seed);
    runReference(request, &problem);
    for (int column = 0; column < request->columnCount; column++)
      checkColumn(request, &problem, column);
    if (session->timed)
      timeColumns(request, &problem);
    destroyProblem(&problem);
  }
}

static void openDevice(void) {
  CUdevice device;
  CUcontext context;
  char name[MaxName];
  int version;
  CHECK(cuInit(0));
  CHECK(cuDeviceGet(&device, 0));
  CHECK(cuDevicePrimaryCtxRetain(&context, device));
  CHECK(cuCtxSetCurrent(context));
  CHECK(cuDeviceGetName(name, sizeof name, device));
  CHECK(cuDriverGetVersion(&version));
  printf("{\"event\": \"device\", \"device\": \"%s, CUDA driver %d.%d\"}\n", name, version / 1000,
         version % 1000 / 10);
}

int main(int argc, char **argv) {
  if (argc < 4) {
    fprintf(stderr, "usage: runner check|time SEED FILE:KERNEL:COLUMN[,COLUMN...]...\n");
    return EXIT_FAILURE;
  }
  setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
  openDevice();
  Session session = {.timed = strcmp(argv[1], "time") == 0,
                     .seed = (unsigned)strtoul(argv[2], NULL, 10),
                     .support = loadModule(".", "buffers")};
  for (int i = 3; i < argc; i++) {
    Request request = openRequest(argv[i]);
    serve(&session, &request);
    closeRequest(&request);
  }
  return EXIT_SUCCESS;
}

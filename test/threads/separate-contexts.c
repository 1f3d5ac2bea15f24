// Threads that call the library at once, each in its own context, get the module and the remarks
// that one thread alone gets. Half of them pass other options, which must not leak to the rest.
//
// RUN: %python %root/test/generated/Inputs/check_programs.py --print --count 20 > %t.ll
// RUN: %cc -pthread %s %link-library -o %t
// RUN: %t %t.ll | FileCheck %s
// CHECK: 8 threads agree

#include "ptx-native.h"

#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Target.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { Threads = 8, Rounds = 2 };

static const char *const option_sets[] = {"report", "no-copies"};

typedef struct {
  const char *path, *options;
  const char *expected;
  bool agrees;
} Job;

static void log_remark(void *log, const PTXNativeRemark *remark) {
  fprintf(log, "%d %s %s %s\n", remark->kind, remark->step, remark->function, remark->message);
}

// Returns the remarks and the rewritten module, as text.
static char *compile(const char *path, const char *options) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMMemoryBufferRef buffer = NULL;
  LLVMModuleRef module = NULL;
  char *message = NULL;
  if (LLVMCreateMemoryBufferWithContentsOfFile(path, &buffer, &message) ||
      LLVMParseIRInContext(context, buffer, &module, &message)) {
    fprintf(stderr, "%s\n", message);
    abort();
  }
  char *text = NULL;
  size_t length = 0;
  FILE *log = open_memstream(&text, &length);
  PTXNativePrepare(module, options, log_remark, log);
  int changed = PTXNativeRun(module, options, log_remark, log);
  if (changed == PTXNativeFailed || !(changed & PTXNativeChangedSpaces)) {
    fprintf(stderr, "the library returned %d\n", changed);
    abort();
  }
  char *printed = LLVMPrintModuleToString(module);
  fputs(printed, log);
  fclose(log);
  LLVMDisposeMessage(printed);
  LLVMContextDispose(context);
  return text;
}

static void *work(void *argument) {
  Job *job = argument;
  job->agrees = true;
  for (int round = 0; round < Rounds; round++) {
    char *text = compile(job->path, job->options);
    job->agrees &= strcmp(text, job->expected) == 0;
    free(text);
  }
  return NULL;
}

int main(int argc, char **argv) {
  if (argc != 2)
    return 2;
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  char *expected[] = {compile(argv[1], option_sets[0]), compile(argv[1], option_sets[1])};

  Job jobs[Threads];
  pthread_t threads[Threads];
  for (int i = 0; i < Threads; i++) {
    jobs[i] = (Job){.path = argv[1], .options = option_sets[i % 2], .expected = expected[i % 2]};
    if (pthread_create(&threads[i], NULL, work, &jobs[i]))
      abort();
  }
  int agreeing = 0;
  for (int i = 0; i < Threads; i++) {
    pthread_join(threads[i], NULL);
    agreeing += jobs[i].agrees;
  }
  printf("%d threads agree\n", agreeing);
  free(expected[0]);
  free(expected[1]);
  return agreeing != Threads;
}

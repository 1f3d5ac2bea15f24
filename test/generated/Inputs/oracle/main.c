// oracle HOST BEFORE AFTER
//
// Runs every function of BEFORE whose name contains "kernel" or "exported", and its namesake in
// AFTER, on several inputs. Prints a line for each that goes wrong, then a line of JSON counts.
#include "oracle.h"

#include <inttypes.h>
#include <llvm-c/IRReader.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Programs branch on the bits of their input. Between them, these give any two bits most values.
static const uint32_t inputs[] = {0x00000000, 0xffffffff, 0x9e3779b9, 0x61c88646, 0x3c6ef372};

typedef struct {
  LLVMModuleRef host, before, after;
  Counts before_counts, after_counts;
} Comparison;

static LLVMModuleRef read_module(LLVMContextRef context, const char *path) {
  LLVMMemoryBufferRef buffer = NULL;
  LLVMModuleRef module = NULL;
  char *message = NULL;
  if (LLVMCreateMemoryBufferWithContentsOfFile(path, &buffer, &message) ||
      LLVMParseIRInContext(context, buffer, &module, &message)) {
    fprintf(stderr, "oracle: %s: %s\n", path, message);
    exit(2);
  }
  return module;
}

static Machine *run(const Comparison *comparison, LLVMModuleRef program, const char *entry,
                    uint32_t input, Machine *model) {
  Machine *machine = calloc(1, sizeof *machine);
  machine->program = program;
  machine->host = comparison->host;
  machine->layout = LLVMGetModuleDataLayout(program);
  machine->input = input;
  machine->model = model;
  machine->slots_used = model ? model->slots_used : 0;
  if (setjmp(machine->on_fault) == 0) {
    LLVMValueRef function = LLVMGetNamedFunction(program, entry);
    if (!function)
      fault(machine, "wrong call: the function is gone");
    Value arguments[] = {evaluate_constant(machine, function), scalar(input)};
    const char *driver = strstr(entry, "kernel") ? "launch" : "call_exported";
    call_function(machine, LLVMGetNamedFunction(machine->host, driver), arguments);
  }
  return machine;
}

static bool report_fault(const Machine *machine, const char *entry, const char *when) {
  if (!machine->fault[0])
    return false;
  char *text = machine->instruction ? LLVMPrintValueToString(machine->instruction) : NULL;
  printf("%s, input %#x, %s: %s:%s\n", entry, machine->input, when, machine->fault,
         text ? text : "");
  LLVMDisposeMessage(text);
  return true;
}

static bool report_difference(const Machine *before, const Machine *after, const char *entry) {
  if (before->trace == after->trace && digest_memory(before) == digest_memory(after))
    return false;
  printf("%s, input %#x, after: wrong result: %s\n", entry, after->input,
         before->trace == after->trace ? "memory differs" : "volatile accesses differ");
  return true;
}

static void add_counts(Counts *total, const Counts *counts) {
  total->generic += counts->generic;
  total->space_tests += counts->space_tests;
}

// Raising an object's alignment moves it, which a program that rounds addresses can see. So results
// are compared with a second run of the original, with its objects where the rewritten one had
// them.
static bool agree(Comparison *comparison, const char *entry, uint32_t input) {
  Machine *before = run(comparison, comparison->before, entry, input, NULL);
  Machine *after = run(comparison, comparison->after, entry, input, NULL);
  Machine *moved = run(comparison, comparison->before, entry, input, after);
  bool failed = report_fault(before, entry, "before") || report_fault(after, entry, "after") ||
                report_fault(moved, entry, "before") || report_difference(moved, after, entry);
  add_counts(&comparison->before_counts, &moved->counts);
  add_counts(&comparison->after_counts, &after->counts);
  Machine *machines[] = {before, after, moved};
  for (size_t i = 0; i < sizeof machines / sizeof(Machine *); i++) {
    free_objects(machines[i]);
    free(machines[i]);
  }
  return !failed;
}

static void print_counts(const char *when, const Counts *counts) {
  printf("\"generic_%s\": %" PRIu64 ", \"space_tests_%s\": %" PRIu64 ", ", when, counts->generic,
         when, counts->space_tests);
}

int main(int argc, char **argv) {
  if (argc != 4) {
    fputs("usage: oracle HOST BEFORE AFTER\n", stderr);
    return 2;
  }
  LLVMContextRef context = LLVMContextCreate();
  Comparison comparison = {.host = read_module(context, argv[1]),
                           .before = read_module(context, argv[2]),
                           .after = read_module(context, argv[3])};
  unsigned entries = 0, failures = 0;
  for (LLVMValueRef function = LLVMGetFirstFunction(comparison.before); function;
       function = LLVMGetNextFunction(function)) {
    const char *name = name_of(function);
    if (!strstr(name, "kernel") && !strstr(name, "exported"))
      continue;
    // Any module that calls such a function has its own copy, so an unused one may be dropped.
    if (LLVMGetLinkage(function) == LLVMLinkOnceODRLinkage &&
        !LLVMGetNamedFunction(comparison.after, name))
      continue;
    entries++;
    bool sound = true;
    for (size_t i = 0; sound && i < sizeof inputs / sizeof *inputs; i++)
      sound = agree(&comparison, name, inputs[i]);
    failures += !sound;
  }
  printf("{");
  print_counts("before", &comparison.before_counts);
  print_counts("after", &comparison.after_counts);
  printf("\"entries\": %u}\n", entries);
  LLVMContextDispose(context);
  return failures != 0;
}

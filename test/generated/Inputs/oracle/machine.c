// Faults, and the small helpers that every part of the oracle uses.
#include "oracle.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void fault(Machine *machine, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(machine->fault, sizeof machine->fault, format, arguments);
  va_end(arguments);
  while (machine->frame)
    leave_frame(machine);
  longjmp(machine->on_fault, 1);
}

uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash + word + 1) * 0x9e3779b97f4a7c15ULL;
  return hash ^ (hash >> 29);
}

const char *name_of(LLVMValueRef value) {
  size_t length = 0;
  return LLVMGetValueName2(value, &length);
}

bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool in_host(const Machine *machine) {
  LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(machine->instruction));
  return LLVMGetGlobalParent(function) == machine->host;
}

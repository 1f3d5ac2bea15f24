#include "run.h"

Provenance *facts(Run *run) {
  if (!run->provenance)
    run->provenance = analyse_provenance(run->editor->module);
  run->families |= run->provenance->families;
  return run->provenance;
}

bool commit(Run *run, void (*clean_up)(Editor *editor)) {
  if (run->editor->edited.count == 0)
    return false;
  free_provenance(run->provenance);
  run->provenance = NULL;
  erase_retired(run->editor);
  if (clean_up)
    clean_up(run->editor);
  run->editor->edited = (Map){0};
  return true;
}

static const char *source_file(Run *run, LLVMValueRef instruction) {
  unsigned length = 0;
  const char *file = LLVMGetDebugLocFilename(instruction, &length);
  return length ? arena_format(run->arena, "%.*s", (int)length, file) : "";
}

void remark(Run *run, PTXNativeRemarkKind kind, LLVMValueRef instruction, const char *format, ...) {
  if (!run->handler)
    return;
  va_list arguments;
  va_start(arguments, format);
  PTXNativeRemark note = {.kind = kind,
                          .step = run->step,
                          .message = arena_vformat(run->arena, format, arguments),
                          .function = "",
                          .file = "",
                          .instruction = instruction};
  va_end(arguments);
  if (instruction) {
    note.function = name_of(function_of(instruction));
    note.file = source_file(run, instruction);
    note.line = LLVMGetDebugLocLine(instruction);
    note.column = LLVMGetDebugLocColumn(instruction);
  }
  run->handler(run->handler_context, &note);
}

static const char *use_kind(Run *run, LLVMValueRef instruction) {
  if (called_asm(instruction))
    return "inline PTX";
  if (direct_callee(instruction))
    return arena_format(run->arena, "a call to %s", callee_name(instruction));
  switch (LLVMGetInstructionOpcode(instruction)) {
  case LLVMCall:
    return "an indirect call";
  case LLVMStore:
    return "a store to memory";
  case LLVMLoad:
    return "a load";
  case LLVMRet:
    return "a return";
  case LLVMPHI:
  case LLVMSelect:
    return "a choice between it and another value";
  default:
    return "arithmetic that may lead out of it";
  }
}

const char *describe_use(Run *run, LLVMValueRef instruction) {
  if (!instruction)
    return "code or data that other modules can reach";
  if (!LLVMGetDebugLocLine(instruction))
    return use_kind(run, instruction);
  return arena_format(run->arena, "%s at %s:%u", use_kind(run, instruction),
                      source_file(run, instruction), LLVMGetDebugLocLine(instruction));
}

// Reads an optimised NVPTX module, runs ptx-native on it, and prints the result.
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <ptx-native.h>
#include <stdio.h>

static void print_remark(void *stream, const PTXNativeRemark *remark) {
  fprintf(stream, "%s: %s: %s\n", remark->function, remark->step, remark->message);
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fputs("usage: embed FILE\n", stderr);
    return 2;
  }

  LLVMContextRef context = LLVMContextCreate();
  LLVMMemoryBufferRef buffer;
  LLVMModuleRef module;
  char *text;
  int changed = PTXNativeFailed;
  if (LLVMCreateMemoryBufferWithContentsOfFile(argv[1], &buffer, &text) ||
      LLVMParseIRInContext(context, buffer, &module, &text)) {
    fprintf(stderr, "%s: %s\n", argv[1], text);
  } else {
    changed = PTXNativeRun(module, NULL, print_remark, stderr);
    text = LLVMPrintModuleToString(module);
  }
  if (changed != PTXNativeFailed)
    fputs(text, stdout);

  LLVMDisposeMessage(text);
  LLVMContextDispose(context);
  return changed == PTXNativeFailed;
}

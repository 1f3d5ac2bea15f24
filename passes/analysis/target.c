#include "analysis/target.h"

#include "ir/attributes.h"

#include <stdlib.h>
#include <string.h>

static unsigned largest_number_after(const char *text, const char *prefix) {
  unsigned largest = 0;
  for (; (text = strstr(text, prefix)); text++) {
    unsigned number = (unsigned)strtoul(text + strlen(prefix), NULL, 10);
    largest = MAX(largest, number);
  }
  return largest;
}

unsigned ptx_version(Arena *arena, LLVMValueRef function) {
  return largest_number_after(attribute_text(arena, function, "target-features"), "+ptx");
}

unsigned sm_version(Arena *arena, LLVMValueRef function) {
  return largest_number_after(attribute_text(arena, function, "target-cpu"), "sm_");
}

bool rows_start_warps(Arena *arena, LLVMValueRef kernel) {
  char *end;
  unsigned long width = strtoul(attribute_text(arena, kernel, "nvvm.reqntid"), &end, 10), rows = 1;
  while (*end == ',')
    rows *= strtoul(end + 1, &end, 10);
  return width && (width % 32 == 0 || rows == 1);
}

#include "ir/versions.h"

#include "ir/attributes.h"

#include <llvm/Config/llvm-config.h>
#include <string.h>

static const char ANNOTATIONS[] = "nvvm.annotations";

unsigned built_llvm_major(void) { return LLVM_VERSION_MAJOR; }

bool has_cluster_space(void) { return LLVM_VERSION_MAJOR >= 21; }

// An annotation is a global followed by pairs of a key and a value.
static void read_annotation(Arena *arena, LLVMValueRef node, Annotations *annotations) {
  LLVMValueRef function = operand_count(node) ? LLVMIsAFunction(LLVMGetOperand(node, 0)) : NULL;
  for (unsigned i = 1; function && i + 1 < operand_count(node); i += 2) {
    LLVMValueRef key = LLVMGetOperand(node, i), value = LLVMGetOperand(node, i + 1);
    int64_t number;
    if (value && is_metadata_string(key, "kernel") && constant_integer(value, &number) &&
        number == 1)
      map_add(arena, &annotations->kernels, function);
    if (!is_metadata_string(key, "grid_constant") || !LLVMIsAMDNode(value))
      continue;
    for (unsigned j = 0; j < operand_count(value); j++)
      if (LLVMGetOperand(value, j) && constant_integer(LLVMGetOperand(value, j), &number) &&
          number >= 1 && number <= LLVMCountParams(function))
        map_add(arena, &annotations->grid_constants, LLVMGetParam(function, (unsigned)number - 1));
  }
}

Annotations read_annotations(Arena *arena, LLVMModuleRef module) {
  Annotations annotations = {0};
  unsigned count = LLVMGetNamedMetadataNumOperands(module, ANNOTATIONS);
  LLVMValueRef *nodes = NEW(arena, LLVMValueRef, count);
  LLVMGetNamedMetadataOperands(module, ANNOTATIONS, nodes);
  for (unsigned i = 0; i < count; i++)
    read_annotation(arena, nodes[i], &annotations);
  return annotations;
}

bool is_kernel(const Annotations *annotations, LLVMValueRef function) {
  return LLVMGetFunctionCallConv(function) == LLVMPTXKernelCallConv ||
         map_get(&annotations->kernels, function);
}

bool is_grid_constant(const Annotations *annotations, LLVMValueRef kernel, unsigned number) {
  if (LLVM_VERSION_MAJOR >= 22)
    return get_attribute(kernel, PARAMETER(number), "nvvm.grid_constant");
  return map_get(&annotations->grid_constants, LLVMGetParam(kernel, number));
}

void mark_grid_constant(Editor *editor, LLVMValueRef kernel, unsigned number) {
  if (LLVM_VERSION_MAJOR >= 22) {
    add_attribute(kernel, PARAMETER(number), "nvvm.grid_constant", 0);
    return;
  }
  static const char key[] = "grid_constant";
  LLVMContextRef context = editor->context;
  LLVMMetadataRef position = LLVMValueAsMetadata(int32(editor, number + 1));
  LLVMMetadataRef fields[] = {LLVMValueAsMetadata(kernel),
                              LLVMMDStringInContext2(context, key, strlen(key)),
                              LLVMMDNodeInContext2(context, &position, 1)};
  LLVMAddNamedMetadataOperand(
      editor->module, ANNOTATIONS,
      LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, fields, LENGTH(fields))));
}

// Two bits for each kind of memory, the lower for reading: arguments first, then inaccessible
// memory, then kinds whose number has grown.
uint64_t reads_all_writes_arguments(void) {
  unsigned kinds = LLVM_VERSION_MAJOR >= 22 ? 6 : LLVM_VERSION_MAJOR >= 21 ? 4 : 3;
  return (0x555U >> (12 - 2 * kinds)) | 0xFU;
}

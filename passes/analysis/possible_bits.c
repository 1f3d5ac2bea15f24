#include "analysis/possible_bits.h"

enum { MAX_DEPTH = 7 };

uint32_t possible_sum(uint32_t a, uint32_t b) {
  // A carry into a bit is possible if the largest sum has one there.
  return a | b | ((a + b) ^ a ^ b);
}

static uint32_t possible_product(uint32_t a, uint32_t factor) {
  uint32_t bits = 0;
  for (; factor; factor &= factor - 1)
    bits = possible_sum(bits, a << __builtin_ctz(factor));
  return bits;
}

static uint32_t possible(LLVMValueRef value, unsigned depth) {
  int64_t constant = 0;
  if (constant_integer(value, &constant))
    return (uint32_t)constant;
  unsigned width = integer_width(LLVMTypeOf(value));
  if (reads_register(value, "laneid"))
    return 31;
  if (depth == 0 || width < 32 || !(LLVMIsABinaryOperator(value) || LLVMIsACastInst(value)))
    return UINT32_MAX;
  uint32_t a = possible(LLVMGetOperand(value, 0), depth - 1);
  if (LLVMIsACastInst(value))
    return a;
  bool by_constant = constant_integer(LLVMGetOperand(value, 1), &constant);
  bool shifts = by_constant && constant >= 0 && constant < 32;
  switch (opcode_of(value)) {
  case LLVMAnd:
    return a & possible(LLVMGetOperand(value, 1), depth - 1);
  case LLVMOr:
  case LLVMXor:
    return a | possible(LLVMGetOperand(value, 1), depth - 1);
  case LLVMAdd:
    return possible_sum(a, possible(LLVMGetOperand(value, 1), depth - 1));
  case LLVMMul:
    return by_constant ? possible_product(a, (uint32_t)constant) : UINT32_MAX;
  case LLVMShl:
    return shifts ? a << constant : UINT32_MAX;
  case LLVMLShr:
    return shifts && width == 32 ? a >> constant : UINT32_MAX;
  default:
    return UINT32_MAX;
  }
}

uint32_t possible_bits(LLVMValueRef value) { return possible(value, MAX_DEPTH); }

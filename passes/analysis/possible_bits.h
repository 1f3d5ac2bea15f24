// Which bits of a number may be set. Where two numbers share none, their sum has no carries.
#ifndef PTX_NATIVE_POSSIBLE_BITS_H
#define PTX_NATIVE_POSSIBLE_BITS_H

#include "ir/values.h"

// Of the low 32 bits of an integer. It looks only a few operations deep, and needs no analysis,
// so it serves for values that a step has just built.
uint32_t possible_bits(LLVMValueRef value);
uint32_t possible_sum(uint32_t a, uint32_t b);

#endif

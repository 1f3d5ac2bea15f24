// Constants, and the linker and loader that give variables and functions their addresses.
#include "oracle.h"

#include <stdlib.h>
#include <string.h>

enum { DynamicSharedSize = 512, MaxConstantOperands = 4 };

// The host's definition wins over a declaration or a weak definition.
LLVMValueRef linked_function(const Machine *machine, LLVMValueRef function) {
  bool weak = LLVMGetLinkage(function) == LLVMWeakAnyLinkage;
  LLVMValueRef hosts = LLVMGetNamedFunction(machine->host, weak ? "second_of" : name_of(function));
  return hosts ? hosts : function;
}

static Object *load_variable(Machine *machine, LLVMValueRef variable) {
  LLVMTypeRef type = LLVMGlobalGetValueType(variable);
  Space space = LLVMGetPointerAddressSpace(LLVMTypeOf(variable));
  uint64_t size = LLVMABISizeOfType(machine->layout, type);
  unsigned alignment = LLVMGetAlignment(variable);
  Object *object = create_object(
      machine, variable, space == Generic ? Global : space, size ? size : DynamicSharedSize,
      alignment ? alignment : LLVMABIAlignmentOfType(machine->layout, type));
  LLVMValueRef initializer = LLVMGetInitializer(variable);
  if (initializer && !LLVMIsUndef(initializer)) {
    Value value = evaluate_constant(machine, initializer);
    encode(machine, type, &value, object->bytes);
  }
  if (LLVMIsExternallyInitialized(variable)) {
    Value address = scalar(object->address);
    call_function(machine, LLVMGetNamedFunction(machine->host, "initialize"), &address);
  }
  object->read_only = space == Constant || LLVMIsGlobalConstant(variable);
  if (is_tile(object))
    return object;
  size_t stored = object->size * (space == Shared ? 2 : 1);
  object->initial = memcpy(malloc(stored), object->bytes, stored);
  return object;
}

static uint64_t address_of(Machine *machine, LLVMValueRef global) {
  Object *object = NULL;
  for (unsigned i = 0; i < machine->object_count && !object; i++)
    if (machine->objects[i]->definition == global)
      object = machine->objects[i];
  if (!object)
    object = LLVMIsAFunction(global) ? create_object(machine, global, Global, 0, 16)
                                     : load_variable(machine, global);
  Space space = LLVMGetPointerAddressSpace(LLVMTypeOf(global));
  return space == Generic ? object->address : cast_address(object->address, Generic, space, true);
}

// LLVM-C has no getter for more than 64 bits.
static Bits parse_wide_integer(LLVMValueRef constant) {
  char *text = LLVMPrintValueToString(constant);
  const char *digits = strchr(text, ' ') + 1;
  Bits bits = 0;
  for (const char *digit = digits + (*digits == '-'); *digit; digit++)
    bits = bits * 10 + (Bits)(*digit - '0');
  if (*digits == '-')
    bits = -bits;
  LLVMDisposeMessage(text);
  return bits;
}

static Value evaluate_expression(Machine *machine, LLVMValueRef expression) {
  Value operands[MaxConstantOperands];
  for (int i = 0; i < LLVMGetNumOperands(expression) && i < MaxConstantOperands; i++)
    operands[i] = evaluate_constant(machine, LLVMGetOperand(expression, i));
  return apply_operator(machine, expression, LLVMGetConstOpcode(expression), operands);
}

static Value evaluate_members(Machine *machine, LLVMValueRef constant) {
  if (lane_count(LLVMTypeOf(constant)) > MaxLanes)
    fault(machine, "the oracle has no room for so wide a constant");
  Value value = {0};
  for (unsigned i = 0; i < member_count(LLVMTypeOf(constant)); i++) {
    Value member = evaluate_constant(machine, LLVMGetAggregateElement(constant, i));
    memcpy(&value.lanes[value.count], member.lanes, member.count * sizeof(Bits));
    value.count += member.count;
  }
  return value;
}

Value evaluate_constant(Machine *machine, LLVMValueRef constant) {
  LLVMTypeRef type = LLVMTypeOf(constant);
  if (LLVMIsAGlobalValue(constant))
    return scalar(address_of(machine, constant));
  if (LLVMIsAConstantExpr(constant))
    return evaluate_expression(machine, constant);
  if (is_composite(type))
    return evaluate_members(machine, constant);
  unsigned width = lane_width(machine, type);
  if (LLVMIsUndef(constant))
    return scalar(truncated(JUNK, width));
  if (LLVMIsNull(constant))
    return scalar(0);
  if (LLVMIsAConstantFP(constant))
    constant = LLVMConstBitCast(constant, LLVMIntTypeInContext(LLVMGetTypeContext(type), width));
  return scalar(width <= 64 ? LLVMConstIntGetZExtValue(constant)
                            : truncated(parse_wide_integer(constant), width));
}

// Control flow, calls and memory instructions.
#include "oracle.h"

#include <llvm/Config/llvm-config.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { MaxOperands = 12, MaxSteps = 1000000 };

typedef struct {
  LLVMValueRef key;
  Value value;
} Binding;

typedef struct Frame {
  Machine *machine;
  struct Frame *caller;
  void *bindings; // a tsearch tree of Binding
} Frame;

static int compare_keys(const void *a, const void *b) {
  uintptr_t left = (uintptr_t)*(const LLVMValueRef *)a, right = (uintptr_t)*(const LLVMValueRef *)b;
  return (left > right) - (left < right);
}

static void bind(Frame *frame, LLVMValueRef key, const Value *value) {
  Binding *binding = malloc(sizeof *binding);
  binding->key = key;
  Binding *kept = *(Binding **)tsearch(binding, &frame->bindings, compare_keys);
  kept->value = *value;
  if (kept != binding)
    free(binding);
}

void leave_frame(Machine *machine) {
  Frame *frame = machine->frame;
  machine->frame = frame->caller;
  while (frame->bindings) {
    Binding *root = *(Binding **)frame->bindings;
    tdelete(root, &frame->bindings, compare_keys);
    free(root);
  }
}

static Value value_of(Frame *frame, LLVMValueRef value) {
  if (LLVMIsConstant(value))
    return evaluate_constant(frame->machine, value);
  Binding **found = (Binding **)tfind((const void *)&value, &frame->bindings, compare_keys);
  return found ? (*found)->value : scalar(0); // a block or inline assembly has no value
}

LLVMAttributeRef argument_attribute(LLVMValueRef owner, unsigned index, const char *name) {
  unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
  return LLVMIsAFunction(owner) ? LLVMGetEnumAttributeAtIndex(owner, index + 1, kind)
                                : LLVMGetCallSiteEnumAttribute(owner, index + 1, kind);
}

unsigned stated_alignment(LLVMValueRef owner, unsigned index) {
  LLVMAttributeRef attribute = argument_attribute(owner, index, "align");
  return attribute ? (unsigned)LLVMGetEnumAttributeValue(attribute) : 1;
}

static bool is_grid_constant(LLVMValueRef kernel, unsigned index) {
  static const char name[] = "nvvm.grid_constant";
  return LLVMGetStringAttributeAtIndex(kernel, index + 1, name, sizeof name - 1);
}

static Value pass_argument(Machine *machine, LLVMValueRef function, unsigned index, Value value) {
  LLVMValueRef parameter = LLVMGetParam(function, index);
  LLVMAttributeRef by_value = argument_attribute(function, index, "byval");
  unsigned alignment = stated_alignment(function, index);
  if (!by_value) {
    if (value.lanes[0] % alignment)
      fault(machine, "wrong alignment: argument %u of %s", index, name_of(function));
    return value;
  }
  uint64_t size = LLVMABISizeOfType(machine->layout, LLVMGetTypeAttributeValue(by_value));
  bool is_kernel = LLVMGetFunctionCallConv(function) == LLVMPTXKernelCallConv;
  const uint8_t *source =
      access_memory(machine, LLVMTypeOf(parameter), (uint64_t)value.lanes[0], size, 1, false);
  Object *copy = create_object(machine, parameter, is_kernel ? Param : Local, size, alignment);
  memcpy(copy->bytes, source, size);
  copy->read_only = is_grid_constant(function, index);
  return scalar(copy->address);
}

// The host module defines what each piece of inline PTX does, in a function named by its text.
static Value execute_call(Machine *machine, LLVMValueRef call, const Value *operands) {
  LLVMValueRef callee = LLVMGetCalledValue(call);
  if (LLVMIsAInlineAsm(callee)) {
    size_t length = 0;
    const char *text = LLVMGetInlineAsmAsmString(callee, &length);
    callee = LLVMGetNamedFunction(machine->host, text);
    if (!callee)
      fault(machine, "the oracle does not know the inline PTX '%s'", text);
    return call_function(machine, callee, operands);
  }
  if (LLVMIsAIntrinsicInst(call))
    return call_intrinsic(machine, call, operands);
  uint64_t address = (uint64_t)operands[LLVMGetNumOperands(call) - 1].lanes[0];
  callee = linked_function(machine, object_at(machine, address)->definition);
  if (!LLVMIsAFunction(callee) || LLVMIsDeclaration(callee) ||
      LLVMGlobalGetValueType(callee) != LLVMGetCalledFunctionType(call) ||
      LLVMGetFunctionCallConv(callee) != LLVMGetInstructionCallConv(call))
    fault(machine, "wrong call: %s is not a function of this type", name_of(callee));
  return call_function(machine, callee, operands);
}

static uint8_t *access_operand(Machine *machine, const Value *operands, unsigned index,
                               LLVMTypeRef type, bool writes) {
  LLVMValueRef instruction = machine->instruction;
  return access_memory(
      machine, LLVMTypeOf(LLVMGetOperand(instruction, index)), (uint64_t)operands[index].lanes[0],
      LLVMStoreSizeOfType(machine->layout, type), LLVMGetAlignment(instruction), writes);
}

static void record_if_volatile(Machine *machine, LLVMTypeRef type, const uint8_t *bytes) {
  if (LLVMGetVolatile(machine->instruction))
    for (uint64_t i = 0; i < LLVMStoreSizeOfType(machine->layout, type); i++)
      machine->trace = mix(machine->trace, bytes[i]);
}

static Value execute_atomic(Machine *machine, LLVMValueRef instruction, const Value *operands) {
  LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(instruction, 1));
  uint8_t *bytes = access_operand(machine, operands, 0, type, true);
  Value old = decode(machine, type, bytes);
  Value stored = operands[1];
  if (LLVMIsAAtomicCmpXchgInst(instruction)) {
    old.lanes[old.count++] = old.lanes[0] == operands[1].lanes[0];
    stored = old.lanes[1] ? operands[2] : old;
  } else if (LLVMGetAtomicRMWBinOp(instruction) == LLVMAtomicRMWBinOpAdd) {
    stored.lanes[0] += old.lanes[0];
  } else if (LLVMGetAtomicRMWBinOp(instruction) == LLVMAtomicRMWBinOpOr) {
    stored.lanes[0] |= old.lanes[0];
  } else if (LLVMGetAtomicRMWBinOp(instruction) != LLVMAtomicRMWBinOpXchg) {
    fault(machine, "the oracle does not know this atomic operation");
  }
  encode(machine, type, &stored, bytes);
  return old;
}

static Value execute(Machine *machine, LLVMValueRef instruction, const Value *operands) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  switch (opcode) {
  case LLVMAlloca: {
    uint64_t size = LLVMABISizeOfType(machine->layout, LLVMGetAllocatedType(instruction)) *
                    (uint64_t)operands[0].lanes[0];
    return scalar(
        create_object(machine, instruction, Local, size, LLVMGetAlignment(instruction))->address);
  }
  case LLVMLoad: {
    LLVMTypeRef type = LLVMTypeOf(instruction);
    const uint8_t *bytes = access_operand(machine, operands, 0, type, false);
    record_if_volatile(machine, type, bytes);
    return decode(machine, type, bytes);
  }
  case LLVMStore: {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(instruction, 0));
    uint8_t *bytes = access_operand(machine, operands, 1, type, true);
    encode(machine, type, &operands[0], bytes);
    record_if_volatile(machine, type, bytes);
    return operands[0];
  }
  case LLVMAtomicRMW:
  case LLVMAtomicCmpXchg:
    return execute_atomic(machine, instruction, operands);
  case LLVMCall:
    return execute_call(machine, instruction, operands);
  default:
    return apply_operator(machine, instruction, opcode, operands);
  }
}

static LLVMValueRef case_value(LLVMValueRef instruction, unsigned successor) {
#if LLVM_VERSION_MAJOR >= 22
  return LLVMGetSwitchCaseValue(instruction, successor);
#else
  return LLVMGetOperand(instruction, 2 * successor);
#endif
}

static LLVMBasicBlockRef successor(Frame *frame, LLVMValueRef terminator) {
  if (LLVMIsABranchInst(terminator))
    return LLVMGetSuccessor(terminator,
                            LLVMIsConditional(terminator) &&
                                !value_of(frame, LLVMGetCondition(terminator)).lanes[0]);
  if (!LLVMIsASwitchInst(terminator))
    fault(frame->machine, "wrong path: it ends here");
  Bits chosen = value_of(frame, LLVMGetOperand(terminator, 0)).lanes[0];
  for (unsigned i = 1; i < LLVMGetNumSuccessors(terminator); i++)
    if (value_of(frame, case_value(terminator, i)).lanes[0] == chosen)
      return LLVMGetSuccessor(terminator, i);
  return LLVMGetSuccessor(terminator, 0);
}

// All phis read before any is written. Returns the first instruction after them.
static LLVMValueRef enter_block(Frame *frame, LLVMValueRef phi, LLVMBasicBlockRef from) {
  if (!LLVMIsAPHINode(phi))
    return phi;
  unsigned edge = 0;
  while (LLVMGetIncomingBlock(phi, edge) != from)
    edge++;
  Value value = value_of(frame, LLVMGetIncomingValue(phi, edge));
  LLVMValueRef first = enter_block(frame, LLVMGetNextInstruction(phi), from);
  bind(frame, phi, &value);
  return first;
}

static void step(Frame *frame, LLVMValueRef instruction) {
  Machine *machine = frame->machine;
  Value operands[MaxOperands] = {0};
  int count = LLVMGetNumOperands(instruction);
  if (count > MaxOperands)
    fault(machine, "the oracle has no room for so many operands");
  for (int i = 0; i < count; i++)
    operands[i] = value_of(frame, LLVMGetOperand(instruction, i));
  Value result = execute(machine, instruction, operands);
  bind(frame, instruction, &result);
}

Value call_function(Machine *machine, LLVMValueRef function, const Value *arguments) {
  Frame frame = {.machine = machine, .caller = machine->frame};
  machine->frame = &frame;
  LLVMValueRef caller = machine->instruction;
  unsigned older_objects = machine->object_count;
  for (unsigned i = 0; i < LLVMCountParams(function); i++) {
    Value argument = pass_argument(machine, function, i, arguments[i]);
    bind(&frame, LLVMGetParam(function, i), &argument);
  }

  LLVMValueRef instruction = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function));
  while (!LLVMIsAReturnInst(instruction)) {
    machine->instruction = instruction;
    if (++machine->steps > MaxSteps)
      fault(machine, "wrong path: it does not end");
    if (LLVMIsATerminatorInst(instruction)) {
      instruction = enter_block(&frame, LLVMGetFirstInstruction(successor(&frame, instruction)),
                                LLVMGetInstructionParent(instruction));
    } else {
      step(&frame, instruction);
      instruction = LLVMGetNextInstruction(instruction);
    }
  }

  Value result = LLVMGetNumOperands(instruction) ? value_of(&frame, LLVMGetOperand(instruction, 0))
                                                 : scalar(0);
  leave_frame(machine);
  for (unsigned i = older_objects; i < machine->object_count; i++)
    machine->objects[i]->dead |= !LLVMIsAGlobalValue(machine->objects[i]->definition);
  machine->instruction = caller;
  return result;
}

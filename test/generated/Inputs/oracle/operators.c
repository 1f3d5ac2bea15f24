// The instructions and constant expressions that touch no memory. Poison becomes JUNK, so a
// wrongly added flag shows in the results.
#include "oracle.h"

#include <llvm/Config/llvm-config.h>
#include <string.h>

static LLVMTypeRef operand_type(LLVMValueRef user, unsigned index) {
  return LLVMTypeOf(LLVMGetOperand(user, index));
}

// A scalar operand of a vector operation serves every lane.
static Bits lane(const Value *value, unsigned index) {
  return value->lanes[value->count == 1 ? 0 : index];
}

static Bits wrapping(LLVMOpcode opcode, Bits a, Bits b) {
  switch (opcode) {
  case LLVMAdd:
    return a + b;
  case LLVMSub:
    return a - b;
  case LLVMMul:
    return a * b;
  default:
    return a << (b % 128);
  }
}

static bool breaks_flags(LLVMValueRef user, LLVMOpcode opcode, Bits a, Bits b, unsigned width) {
  if (!LLVMIsAInstruction(user) || width > 64)
    return false;
  Bits as_unsigned = wrapping(opcode, a, b);
  Bits as_signed = wrapping(opcode, (Bits)sign_extended(a, width),
                            opcode == LLVMShl ? b : (Bits)sign_extended(b, width));
  return (LLVMGetNUW(user) && as_unsigned != truncated(as_unsigned, width)) ||
         (LLVMGetNSW(user) && as_signed != (Bits)sign_extended(as_signed, width));
}

static bool compare(LLVMIntPredicate predicate, Bits a, Bits b, unsigned width) {
  bool less = predicate >= LLVMIntSGT ? sign_extended(a, width) < sign_extended(b, width) : a < b;
  switch (predicate) {
  case LLVMIntEQ:
    return a == b;
  case LLVMIntNE:
    return a != b;
  case LLVMIntULT:
  case LLVMIntSLT:
    return less;
  case LLVMIntULE:
  case LLVMIntSLE:
    return less || a == b;
  case LLVMIntUGT:
  case LLVMIntSGT:
    return !less && a != b;
  default:
    return !less;
  }
}

static Bits element_address(Machine *machine, LLVMValueRef user, const Value *operands,
                            unsigned index) {
  Bits address = lane(&operands[0], index);
  LLVMTypeRef type = LLVMGetGEPSourceElementType(user);
  for (int i = 1; i < LLVMGetNumOperands(user); i++) {
    __int128 step =
        sign_extended(lane(&operands[i], index), lane_width(machine, operand_type(user, i)));
    if (i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
      address += LLVMOffsetOfElement(machine->layout, type, (unsigned)step);
      type = member_type(type, (unsigned)step);
      continue;
    }
    if (i > 1)
      type = member_type(type, 0);
    address += (Bits)step * LLVMABISizeOfType(machine->layout, type);
  }
  return address;
}

static Space space_of(LLVMTypeRef type) { return LLVMGetPointerAddressSpace(scalar_type(type)); }

static Bits apply_to_lane(Machine *machine, LLVMValueRef user, LLVMOpcode opcode,
                          const Value *operands, unsigned index) {
  unsigned width = lane_width(machine, operand_type(user, 0));
  Bits a = lane(&operands[0], index);
  Bits b = LLVMGetNumOperands(user) > 1 ? lane(&operands[1], index) : 0;
  switch (opcode) {
  case LLVMAdd:
  case LLVMSub:
  case LLVMMul:
  case LLVMShl:
    return breaks_flags(user, opcode, a, b, width) ? JUNK : wrapping(opcode, a, b);
  case LLVMLShr:
    return b < width ? a >> b : JUNK;
  case LLVMAShr:
    return b < width ? (Bits)(sign_extended(a, width) >> b) : JUNK;
  case LLVMUDiv:
    return b ? a / b : JUNK;
  case LLVMURem:
    return b ? a % b : JUNK;
  case LLVMSDiv:
    return b ? (Bits)(sign_extended(a, width) / sign_extended(b, width)) : JUNK;
  case LLVMSRem:
    return b ? (Bits)(sign_extended(a, width) % sign_extended(b, width)) : JUNK;
  case LLVMAnd:
    return a & b;
  case LLVMOr:
    return LLVMGetIsDisjoint(user) && (a & b) ? JUNK : a | b;
  case LLVMXor:
    return a ^ b;
  case LLVMICmp:
    return compare(LLVMGetICmpPredicate(user), a, b, width);
  case LLVMSExt:
    return (Bits)sign_extended(a, width);
  case LLVMZExt:
  case LLVMTrunc:
  case LLVMPtrToInt:
#if LLVM_VERSION_MAJOR >= 22
  case LLVMPtrToAddr:
#endif
  case LLVMIntToPtr:
    return a;
  case LLVMAddrSpaceCast:
    return cast_address((uint64_t)a, space_of(operand_type(user, 0)), space_of(LLVMTypeOf(user)),
                        LLVMIsConstant(user));
  case LLVMGetElementPtr:
    return element_address(machine, user, operands, index);
  default:
    fault(machine, "the oracle does not know opcode %d", opcode);
  }
}

static Value reinterpret(Machine *machine, LLVMValueRef user, const Value *source) {
  unsigned from = lane_width(machine, operand_type(user, 0));
  unsigned to = lane_width(machine, LLVMTypeOf(user));
  Value result = {.count = lane_count(LLVMTypeOf(user))};
  for (unsigned bit = 0; bit < from * source->count; bit++)
    result.lanes[bit / to] |= (source->lanes[bit / from] >> (bit % from) & 1) << (bit % to);
  return result;
}

static unsigned first_lane_of_member(LLVMValueRef user) {
  LLVMTypeRef type = operand_type(user, 0);
  unsigned first = 0;
  for (unsigned i = 0; i < LLVMGetNumIndices(user); i++) {
    first += lanes_before(type, LLVMGetIndices(user)[i]);
    type = member_type(type, LLVMGetIndices(user)[i]);
  }
  return first;
}

static Bits shuffled_lane(LLVMValueRef user, const Value *operands, unsigned index) {
  int source = LLVMGetMaskValue(user, index);
  if (source == LLVMGetUndefMaskElem())
    return truncated(JUNK, 8);
  return operands[source / operands[0].count].lanes[source % operands[0].count];
}

Value apply_operator(Machine *machine, LLVMValueRef user, LLVMOpcode opcode,
                     const Value *operands) {
  Value result = operands[0];
  result.count = lane_count(LLVMTypeOf(user));
  switch (opcode) {
  case LLVMFreeze:
    break;
  case LLVMBitCast:
    return reinterpret(machine, user, &operands[0]);
  case LLVMExtractValue:
    memcpy(result.lanes, &operands[0].lanes[first_lane_of_member(user)],
           result.count * sizeof(Bits));
    break;
  case LLVMInsertValue:
    memcpy(&result.lanes[first_lane_of_member(user)], operands[1].lanes,
           operands[1].count * sizeof(Bits));
    break;
  case LLVMExtractElement:
    return scalar(operands[0].lanes[operands[1].lanes[0] % operands[0].count]);
  case LLVMInsertElement:
    result.lanes[operands[2].lanes[0] % operands[0].count] = operands[1].lanes[0];
    break;
  case LLVMShuffleVector:
    for (unsigned i = 0; i < result.count; i++)
      result.lanes[i] = shuffled_lane(user, operands, i);
    break;
  case LLVMSelect:
    for (unsigned i = 0; i < result.count; i++)
      result.lanes[i] = operands[lane(&operands[0], i) ? 1 : 2].lanes[i];
    break;
  default:
    for (unsigned i = 0; i < result.count; i++)
      result.lanes[i] = truncated(apply_to_lane(machine, user, opcode, operands, i),
                                  lane_width(machine, LLVMTypeOf(user)));
  }
  return result;
}

// How LLVM's types map to lanes, and lanes to bytes.
#include "oracle.h"

#include <string.h>

Value scalar(Bits bits) {
  Value value;
  value.count = 1;
  value.lanes[0] = bits;
  return value;
}

static bool is(LLVMTypeRef type, LLVMTypeKind kind) { return LLVMGetTypeKind(type) == kind; }

LLVMTypeRef scalar_type(LLVMTypeRef type) {
  return is(type, LLVMVectorTypeKind) ? LLVMGetElementType(type) : type;
}

bool is_composite(LLVMTypeRef type) {
  return is(type, LLVMStructTypeKind) || is(type, LLVMArrayTypeKind) ||
         is(type, LLVMVectorTypeKind);
}

unsigned member_count(LLVMTypeRef type) {
  if (is(type, LLVMStructTypeKind))
    return LLVMCountStructElementTypes(type);
  return is(type, LLVMArrayTypeKind) ? (unsigned)LLVMGetArrayLength2(type)
                                     : LLVMGetVectorSize(type);
}

LLVMTypeRef member_type(LLVMTypeRef type, unsigned index) {
  return is(type, LLVMStructTypeKind) ? LLVMStructGetTypeAtIndex(type, index)
                                      : LLVMGetElementType(type);
}

unsigned lanes_before(LLVMTypeRef type, unsigned index) {
  unsigned lanes = 0;
  for (unsigned i = 0; i < index; i++)
    lanes += lane_count(member_type(type, i));
  return lanes;
}

unsigned lane_count(LLVMTypeRef type) {
  return is_composite(type) ? lanes_before(type, member_count(type)) : 1;
}

unsigned lane_width(const Machine *machine, LLVMTypeRef type) {
  return (unsigned)LLVMSizeOfTypeInBits(machine->layout, scalar_type(type));
}

Bits truncated(Bits bits, unsigned width) { return bits << (128 - width) >> (128 - width); }

__int128 sign_extended(Bits bits, unsigned width) {
  return (__int128)(bits << (128 - width)) >> (128 - width);
}

typedef struct {
  unsigned count;
  struct {
    uint64_t offset, size;
  } lanes[MaxLanes];
} Positions;

static void locate_lanes(Machine *machine, LLVMTypeRef type, uint64_t offset, Positions *found) {
  if (!is_composite(type)) {
    if (found->count == MaxLanes)
      fault(machine, "the oracle has no room for so wide a value");
    found->lanes[found->count].offset = offset;
    found->lanes[found->count++].size = LLVMStoreSizeOfType(machine->layout, type);
    return;
  }
  for (unsigned i = 0; i < member_count(type); i++) {
    LLVMTypeRef member = member_type(type, i);
    uint64_t within = is(type, LLVMStructTypeKind) ? LLVMOffsetOfElement(machine->layout, type, i)
                                                   : i * LLVMABISizeOfType(machine->layout, member);
    locate_lanes(machine, member, offset + within, found);
  }
}

Value decode(Machine *machine, LLVMTypeRef type, const uint8_t *bytes) {
  Positions found = {0};
  locate_lanes(machine, type, 0, &found);
  Value value = {.count = found.count};
  for (unsigned i = 0; i < found.count; i++)
    memcpy(&value.lanes[i], bytes + found.lanes[i].offset, found.lanes[i].size);
  return value;
}

void encode(Machine *machine, LLVMTypeRef type, const Value *value, uint8_t *bytes) {
  Positions found = {0};
  locate_lanes(machine, type, 0, &found);
  for (unsigned i = 0; i < found.count; i++)
    memcpy(bytes + found.lanes[i].offset, &value->lanes[i], found.lanes[i].size);
}

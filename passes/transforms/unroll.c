// Kernels written for nvcc leave `#pragma unroll` off the loops over an array of accumulators,
// because nvcc unrolls any counted loop that indexes a small local array. LLVM does not, and the
// array stays in local memory. This asks LLVM's own unroller for such loops, where that makes every
// index into the array a constant.
//
// It also asks for the short counted loops that copy a tile in a tensor-core kernel. Unrolled,
// they have more loads in flight, and their shared addresses differ by constants.
#include "analysis/wmma.h"
#include "ir/attributes.h"
#include "ir/inference.h"
#include "ir/llvm_passes.h"
#include "transforms/transforms.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

enum {
  REGISTER_FILE_BYTES = 1024,
  MAX_TRIPS = 64,
  MAX_INDEX_NODES = 32,
  MAX_GEP_DEPTH = 8,
  MAX_COPY_INSTRUCTIONS = 96
};

static const char UNROLL_FULLY[] = "llvm.loop.unroll.full";

static unsigned loop_metadata(Editor *editor) {
  return LLVMGetMDKindIDInContext(editor->context, "llvm.loop", sizeof "llvm.loop" - 1);
}

// The author's pragma stands, and a loop that was asked once and refused is not asked again.
static bool is_decided(Editor *editor, LLVMValueRef latch) {
  LLVMValueRef hints = LLVMGetMetadata(latch, loop_metadata(editor));
  for (unsigned i = 1; hints && i < operand_count(hints); i++) {
    LLVMValueRef hint = LLVMIsAMDNode(LLVMGetOperand(hints, i));
    LLVMValueRef name = hint && operand_count(hint) ? LLVMGetOperand(hint, 0) : NULL;
    if (is_metadata_string(name, "llvm.loop.unroll.disable") ||
        is_metadata_string(name, UNROLL_FULLY))
      return true;
  }
  return false;
}

// A loop of two trips has no counter left: it branches on a flag, and its phis merge constants.
static LLVMValueRef two_trip_latch(LLVMValueRef phi) {
  for (unsigned i = 0; i < 2; i++) {
    LLVMValueRef latch =
        LLVMIsABranchInst(LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(phi, i)));
    LLVMValueRef flag =
        latch && LLVMIsConditional(latch) ? LLVMIsAPHINode(LLVMGetCondition(latch)) : NULL;
    if (flag && LLVMGetInstructionParent(flag) == LLVMGetInstructionParent(phi) &&
        LLVMIsConstant(LLVMGetIncomingValue(flag, 0)) &&
        LLVMIsConstant(LLVMGetIncomingValue(flag, 1)))
      return latch;
  }
  return NULL;
}

// The branch that ends a loop in which `phi` counts from one constant to another, or null.
static LLVMValueRef counted_latch(LLVMValueRef phi) {
  if (LLVMCountIncoming(phi) != 2)
    return NULL;
  unsigned back = LLVMIsConstant(LLVMGetIncomingValue(phi, 0)) != 0;
  LLVMValueRef next = LLVMGetIncomingValue(phi, back);
  if (LLVMIsConstant(next))
    return two_trip_latch(phi);
  LLVMValueRef latch =
      LLVMIsABranchInst(LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(phi, back)));
  LLVMValueRef test = latch && LLVMIsConditional(latch) ? LLVMGetCondition(latch) : NULL;
  int64_t start, step, bound;
  if (!LLVMIsAICmpInst(test) || opcode_of(next) != LLVMAdd || LLVMGetOperand(next, 0) != phi ||
      (LLVMGetOperand(test, 0) != phi && LLVMGetOperand(test, 0) != next) ||
      !constant_integer(LLVMGetIncomingValue(phi, !back), &start) ||
      !constant_integer(LLVMGetOperand(next, 1), &step) ||
      !constant_integer(LLVMGetOperand(test, 1), &bound))
    return NULL;
  double trips = step ? ((double)bound - (double)start) / (double)step : -1;
  return trips >= 0 && trips <= MAX_TRIPS ? latch : NULL;
}

// Whether `index` is a constant once the loops that this adds to `latches` are unrolled.
static bool becomes_constant(Editor *editor, LLVMValueRef index, unsigned *budget,
                             Values *latches) {
  if (LLVMIsAConstantInt(index))
    return true;
  if (LLVMIsAPHINode(index)) {
    LLVMValueRef latch = counted_latch(index);
    PUSH(editor->arena, *latches, latch);
    return latch && !is_decided(editor, latch);
  }
  if (*budget == 0 || (!LLVMIsABinaryOperator(index) && !LLVMIsACastInst(index)))
    return false;
  --*budget;
  for (unsigned i = 0; i < operand_count(index); i++)
    if (!becomes_constant(editor, LLVMGetOperand(index, i), budget, latches))
      return false;
  return true;
}

static bool fits_registers(Editor *editor, LLVMValueRef pointer, unsigned depth, Values *latches) {
  FOR_EACH_USE(use, pointer) {
    LLVMValueRef user = LLVMGetUser(use);
    bool fits;
    if (LLVMIsAGetElementPtrInst(user)) {
      unsigned budget = MAX_INDEX_NODES;
      fits = depth < MAX_GEP_DEPTH && fits_registers(editor, user, depth + 1, latches);
      for (unsigned i = 1; fits && i < operand_count(user); i++)
        fits = becomes_constant(editor, LLVMGetOperand(user, i), &budget, latches);
    } else if (LLVMIsALoadInst(user) || LLVMIsAStoreInst(user)) {
      fits =
          !LLVMGetVolatile(user) && (LLVMIsALoadInst(user) || LLVMGetOperand(user, 0) != pointer);
    } else if (LLVMIsAMemIntrinsic(user)) {
      fits = LLVMIsAConstantInt(LLVMGetOperand(user, 2));
    } else {
      fits = has_prefix(callee_name(user), "llvm.lifetime.");
    }
    if (!fits)
      return false;
  }
  return true;
}

// The latch of a counted loop of one block that does nothing but move data, or null.
static LLVMValueRef copy_latch(LLVMBasicBlockRef block) {
  LLVMValueRef latch = NULL;
  unsigned loads = 0, stores = 0, size = 0;
  for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at)) {
    if (LLVMIsAPHINode(at) && counted_latch(at) == LLVMGetBasicBlockTerminator(block))
      latch = LLVMGetBasicBlockTerminator(block);
    loads += LLVMIsALoadInst(at) != NULL;
    stores += LLVMIsAStoreInst(at) != NULL;
    if (LLVMIsACallInst(at) || ++size > MAX_COPY_INSTRUCTIONS)
      return NULL;
  }
  return loads && loads == stores ? latch : NULL;
}

// A loop's metadata begins with a reference to itself.
static void ask_to_unroll(Editor *editor, LLVMValueRef latch) {
  LLVMContextRef context = editor->context;
  LLVMMetadataRef name = LLVMMDStringInContext2(context, UNROLL_FULLY, strlen(UNROLL_FULLY));
  LLVMMetadataRef fields[] = {LLVMTemporaryMDNode(context, NULL, 0),
                              LLVMMDNodeInContext2(context, &name, 1)};
  LLVMValueRef hints =
      LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, fields, LENGTH(fields)));
  LLVMMetadataReplaceAllUsesWith(fields[0], LLVMValueAsMetadata(hints));
  LLVMSetMetadata(latch, loop_metadata(editor), hints);
  mark_edited(editor, function_of(latch));
}

static void unroll_and_promote(Editor *editor) {
  clean_up_edited(editor, "loop-unroll<O3;no-partial;no-runtime;no-peeling>,sroa,early-cse<memssa>,"
                          "instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),adce");
  shield_from_inference(editor);
}

static void find_array_loops(Run *run, LLVMValueRef function, Values *latches) {
  for (LLVMValueRef slot = first_instruction(function); slot; slot = LLVMGetNextInstruction(slot)) {
    uint64_t size = LLVMIsAAllocaInst(slot)
                        ? LLVMABISizeOfType(run->editor->layout, LLVMGetAllocatedType(slot))
                        : 0;
    size_t before = latches->count;
    if (size == 0 || size > REGISTER_FILE_BYTES || !fits_registers(run->editor, slot, 0, latches))
      latches->count = before;
    if (latches->count > before)
      remark(run, PTXNativeRemarkRewritten, latches->items[before],
             "loop unrolled to keep an array of %u bytes in registers", (unsigned)size);
  }
}

static void find_copy_loops(Run *run, LLVMValueRef function, Values *latches) {
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
       block = LLVMGetNextBasicBlock(block)) {
    LLVMValueRef latch = copy_latch(block);
    if (!latch || is_decided(run->editor, latch))
      continue;
    remark(run, PTXNativeRemarkRewritten, latch, "copy loop unrolled");
    PUSH(run->arena, *latches, latch);
  }
}

bool unroll_loops(Run *run) {
  Values latches = {0};
  FOR_EACH_FUNCTION(function, run->editor->module) {
    if (get_attribute(function, WHOLE_FUNCTION, "optnone") ||
        get_attribute(function, WHOLE_FUNCTION, "optsize") ||
        get_attribute(function, WHOLE_FUNCTION, SWIZZLED))
      continue;
    find_array_loops(run, function, &latches);
    if (uses_tensor_cores(function))
      find_copy_loops(run, function, &latches);
  }
  for (size_t i = 0; i < latches.count; i++)
    if (!is_decided(run->editor, latches.items[i]))
      ask_to_unroll(run->editor, latches.items[i]);
  return commit(run, unroll_and_promote);
}

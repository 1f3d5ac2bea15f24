// Under `threadIdx.x == 0` ptxas cannot tell that one thread issues a TMA load, and wraps each load
// in a loop that elects one thread after another. An election among a single lane tells it:
//
//   if (tid.x == 0)         if (tid.x == 0)
//     loads;         =>       if (lane is 0) { if (elect.sync(1)) loads; } else loads;
//
// A lane always wins an election of one, so each thread issues what it did before. The mask must
// be a constant for ptxas to drop the loop. In a 2-D block other lanes pass the guard too, and
// they take the second branch.
#include "analysis/thread_guards.h"
#include "ir/blocks.h"
#include "ir/llvm_passes.h"
#include "transforms/transforms.h"

#include <string.h>

enum { MAX_COPIED_DEPTH = 8 };

// This does nothing. But once two elections share a guard, ptxas tests for divergence before the
// first instead of synchronising, which is a tenth of an issue-bound kernel's time.
static const char ELECT_SELF[] =
    "{ .reg .pred p; .reg .b32 m; mov.u32 m, %lanemask_eq; elect.sync _|p, m; }";

// Operations of one block with nothing but arithmetic between them.
typedef struct {
  Values calls; // TMA loads, and the arrivals that announce them
  ThreadGuard guard;
} Batch;

static bool is_lone(const Provenance *provenance, LLVMValueRef instruction, Family family) {
  const Operation *operation = find_node(provenance, instruction)->operation;
  return has_family(operation, family) && !LLVMGetFirstUse(instruction) &&
         (!operation->assembly || operation->assembly->ptx.instructions == 1);
}

static bool is_arithmetic(LLVMValueRef instruction) {
  return LLVMIsABinaryOperator(instruction) || LLVMIsACastInst(instruction) ||
         LLVMIsAGetElementPtrInst(instruction) || LLVMIsACmpInst(instruction) ||
         LLVMIsASelectInst(instruction) ||
         has_prefix(callee_name(instruction), "llvm.nvvm.read.ptx.sreg.ctaid");
}

static bool joins_batch(const Provenance *provenance, LLVMValueRef instruction) {
  return is_arithmetic(instruction) || is_lone(provenance, instruction, FAMILY_TMA_LOAD) ||
         (is_lone(provenance, instruction, FAMILY_MBARRIER) &&
          strstr(call_text(instruction), "expect"));
}

static Values adjacent_calls(Run *run, LLVMValueRef at, Map *taken) {
  while (LLVMGetPreviousInstruction(at) && joins_batch(facts(run), LLVMGetPreviousInstruction(at)))
    at = LLVMGetPreviousInstruction(at);
  Values calls = {0};
  for (; joins_batch(facts(run), at); at = LLVMGetNextInstruction(at))
    if (!is_arithmetic(at) && map_add(run->arena, taken, at))
      PUSH(run->arena, calls, at);
  return calls;
}

// Arithmetic that only the batch needs is redone inside, where ptxas keeps it in uniform registers.
static LLVMValueRef copy_into(Editor *editor, LLVMBasicBlockRef block, LLVMBasicBlockRef head,
                              Map *copies, LLVMValueRef original, unsigned depth) {
  if (map_get(copies, original))
    return map_get(copies, original);
  LLVMValueRef copy = LLVMInstructionClone(original);
  for (unsigned i = 0; depth && i < operand_count(copy); i++) {
    LLVMValueRef operand = LLVMIsAInstruction(LLVMGetOperand(copy, i));
    if (operand && LLVMGetInstructionParent(operand) == head && is_arithmetic(operand))
      LLVMSetOperand(copy, i, copy_into(editor, block, head, copies, operand, depth - 1));
  }
  append_instruction(editor, block, copy);
  map_put(editor->arena, copies, original, copy);
  return copy;
}

static LLVMBasicBlockRef issuing_block(Editor *editor, LLVMBasicBlockRef head,
                                       LLVMBasicBlockRef tail, Values calls) {
  LLVMBasicBlockRef block = LLVMInsertBasicBlockInContext(editor->context, tail, "");
  Map copies = {0};
  for (size_t i = 0; i < calls.count; i++)
    copy_into(editor, block, head, &copies, calls.items[i], MAX_COPIED_DEPTH);
  LLVMBuildBr(editor->builder, tail);
  return block;
}

// The block's shape is cheaper to test than the lane: it is a constant of the launch.
static LLVMValueRef build_is_expected_lane(Editor *editor, ThreadGuard guard) {
  LLVMBuilderRef builder = editor->builder;
  if (guard.picker == PICKED_BY_INDEX)
    return LLVMBuildICmp(builder, LLVMIntEQ, build_special_register(editor, "laneid"),
                         int32(editor, guard.lane), "");
  LLVMValueRef height = build_special_register(editor, "ntid.y");
  LLVMValueRef rows = LLVMBuildMul(builder, height, build_special_register(editor, "ntid.z"), "");
  LLVMValueRef further_rows = LLVMBuildSub(builder, rows, int32(editor, 1), "");
  LLVMValueRef overhang =
      LLVMBuildAnd(builder, build_special_register(editor, "ntid.x"), int32(editor, 31), "");
  return LLVMBuildIsNull(builder, LLVMBuildMul(builder, further_rows, overhang, ""), "");
}

static void mark_likely(Editor *editor, LLVMValueRef branch) {
  static const char name[] = "branch_weights";
  LLVMMetadataRef fields[] = {LLVMMDStringInContext2(editor->context, name, strlen(name)),
                              LLVMValueAsMetadata(int32(editor, 2000)),
                              LLVMValueAsMetadata(int32(editor, 1))};
  LLVMMetadataRef weights = LLVMMDNodeInContext2(editor->context, fields, LENGTH(fields));
  LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(editor->context, "prof", strlen("prof")),
                  LLVMMetadataAsValue(editor->context, weights));
}

static void nest_election(Editor *editor, Batch batch) {
  LLVMValueRef last = batch.calls.items[batch.calls.count - 1], expected = NULL;
  if (batch.guard.picker != PICKED_BY_LANE) {
    build_before(editor, first_instruction(function_of(last)));
    expected = build_is_expected_lane(editor, batch.guard);
  }
  LLVMBasicBlockRef tail = LLVMGetInstructionParent(last), head = split_off_head(editor, last);
  LLVMBasicBlockRef election =
      expected ? LLVMInsertBasicBlockInContext(editor->context, tail, "") : head;
  LLVMBasicBlockRef elected = issuing_block(editor, head, tail, batch.calls);
  LLVMBasicBlockRef others = expected ? issuing_block(editor, head, tail, batch.calls) : NULL;
  build_before(editor, last);
  if (expected) {
    LLVMPositionBuilderAtEnd(editor->builder, head);
    mark_likely(editor, LLVMBuildCondBr(editor->builder, expected, election, others));
    LLVMPositionBuilderBefore(editor->builder, LLVMGetFirstInstruction(others));
    build_asm(editor, ASM_CONVERGENT, LLVMVoidTypeInContext(editor->context), ELECT_SELF, "", NULL,
              0);
  }
  LLVMPositionBuilderAtEnd(editor->builder, election);
  const char *text = arena_format(editor->arena, "elect.sync _|$0, %#x;", 1U << batch.guard.lane);
  LLVMBuildCondBr(editor->builder,
                  build_asm(editor, ASM_CONVERGENT, integer_type(editor, 1), text, "=b", NULL, 0),
                  elected, tail);
  for (size_t i = 0; i < batch.calls.count; i++)
    replace_instruction(editor, batch.calls.items[i], NULL);
}

static void drop_unused(Editor *editor) { clean_up_edited(editor, "dce"); }

bool elect_load_issuers(Run *run) {
  Dominators dominators = {.arena = run->arena};
  VECTOR(Batch) batches = {0};
  Map taken = {0};
  FOR_EACH_OPERATION(operation, facts(run)) {
    LLVMValueRef load = operation->instruction;
    if (!is_lone(facts(run), load, FAMILY_TMA_LOAD) || map_get(&taken, load))
      continue;
    Batch batch = {adjacent_calls(run, load, &taken),
                   find_thread_guard(facts(run), &dominators, load)};
    if (batch.guard.elected ||
        is_election(facts(run), LLVMGetFirstInstruction(LLVMGetInstructionParent(load))))
      continue;
    if (batch.guard.picker == PICKED_BY_NOTHING) {
      remark(run, PTXNativeRemarkMissed, load,
             "TMA load keeps its election loop: no branch above it picks one lane");
      continue;
    }
    remark(run, PTXNativeRemarkRewritten, load,
           "TMA load is now issued under elect.sync by lane %u", batch.guard.lane);
    PUSH(run->arena, batches, batch);
  }
  // Splitting blocks spoils the dominator trees, so it comes last.
  for (size_t i = 0; i < batches.count; i++)
    nest_election(run->editor, batches.items[i]);
  return commit(run, drop_unused);
}

// Under `threadIdx.x == 0` ptxas cannot tell that one thread issues a TMA load, and wraps each load
// in a loop that elects one thread after another. An election among a single lane tells it:
//
//   if (tid.x == 0)         if (tid.x == 0)
//     loads;         =>       if (laneid == 0) { if (elect.sync(1)) loads; } else loads;
//
// A lane always wins an election of one, so each thread issues what it did before. The mask must
// be a constant for ptxas to drop the loop. In a 2-D block other lanes pass the guard too, and
// they take the second branch.
#include "analysis/thread_guards.h"
#include "ir/blocks.h"
#include "transforms/transforms.h"

typedef struct {
  Values loads; // of one block, with nothing but arithmetic between them
  ThreadGuard guard;
} Batch;

static bool is_lone_load(const Provenance *provenance, LLVMValueRef instruction) {
  const Operation *operation = find_node(provenance, instruction)->operation;
  return operation && operation->addresses.count &&
         operation->addresses.items[0].family == FAMILY_TMA_LOAD &&
         LLVMGetTypeKind(LLVMTypeOf(instruction)) == LLVMVoidTypeKind &&
         (!operation->assembly || operation->assembly->ptx.instructions == 1);
}

static bool is_arithmetic(LLVMValueRef instruction) {
  return LLVMIsABinaryOperator(instruction) || LLVMIsACastInst(instruction) ||
         LLVMIsAGetElementPtrInst(instruction) || LLVMIsACmpInst(instruction) ||
         LLVMIsASelectInst(instruction) ||
         has_prefix(callee_name(instruction), "llvm.nvvm.read.ptx.sreg.ctaid");
}

static Values adjacent_loads(Run *run, LLVMValueRef first, Map *taken) {
  Values loads = {0};
  for (LLVMValueRef next = first; is_lone_load(facts(run), next) || is_arithmetic(next);
       next = LLVMGetNextInstruction(next))
    if (!is_arithmetic(next) && map_add(run->arena, taken, next))
      PUSH(run->arena, loads, next);
  return loads;
}

static LLVMBasicBlockRef issuing_block(Editor *editor, LLVMBasicBlockRef tail, Values loads) {
  LLVMBasicBlockRef block = LLVMInsertBasicBlockInContext(editor->context, tail, "");
  for (size_t i = 0; i < loads.count; i++)
    append_instruction(editor, block, LLVMInstructionClone(loads.items[i]));
  LLVMBuildBr(editor->builder, tail);
  return block;
}

static void nest_election(Editor *editor, Batch batch) {
  LLVMValueRef last = batch.loads.items[batch.loads.count - 1];
  LLVMBasicBlockRef tail = LLVMGetInstructionParent(last), head = split_off_head(editor, last);
  LLVMBasicBlockRef election =
      batch.guard.exact ? head : LLVMInsertBasicBlockInContext(editor->context, tail, "");
  LLVMBasicBlockRef elected = issuing_block(editor, tail, batch.loads);
  LLVMBasicBlockRef others = batch.guard.exact ? NULL : issuing_block(editor, tail, batch.loads);
  build_before(editor, last);
  if (others) {
    LLVMPositionBuilderAtEnd(editor->builder, head);
    LLVMValueRef lane = build_special_register(editor, "laneid");
    LLVMValueRef expected =
        LLVMBuildICmp(editor->builder, LLVMIntEQ, lane, int32(editor, batch.guard.lane), "");
    LLVMBuildCondBr(editor->builder, expected, election, others);
  }
  LLVMPositionBuilderAtEnd(editor->builder, election);
  const char *text = arena_format(editor->arena, "elect.sync _|$0, %#x;", 1U << batch.guard.lane);
  LLVMBuildCondBr(editor->builder,
                  build_asm(editor, ASM_CONVERGENT, integer_type(editor, 1), text, "=b", NULL, 0),
                  elected, tail);
  for (size_t i = 0; i < batch.loads.count; i++)
    replace_instruction(editor, batch.loads.items[i], NULL);
}

bool elect_load_issuers(Run *run) {
  Dominators dominators = {.arena = run->arena};
  VECTOR(Batch) batches = {0};
  Map taken = {0};
  FOR_EACH_OPERATION(operation, facts(run)) {
    LLVMValueRef load = operation->instruction;
    if (!is_lone_load(facts(run), load) || map_get(&taken, load))
      continue;
    Batch batch = {adjacent_loads(run, load, &taken),
                   find_thread_guard(facts(run), &dominators, load)};
    if (batch.guard.elected || batch.guard.other_lanes)
      continue;
    if (!batch.guard.one_lane) {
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
  return commit(run, NULL);
}

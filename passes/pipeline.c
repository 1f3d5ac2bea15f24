// The public API, and the order of the steps.
#include "report.h"
#include "transforms/transforms.h"

#include <stdlib.h>

typedef struct {
  bool (*transform)(Run *run);
  const char *step;
  unsigned disabled_by; // all of these options together; 0 if it always runs
  int changes;
  unsigned needs; // one of these families, if any; skipping a stage saves an analysis
} Stage;

enum {
  TMA = 1 << FAMILY_TMA_LOAD | 1 << FAMILY_TMA_STORE,
  MATRICES = 1 << FAMILY_WMMA | 1 << FAMILY_MATRIX,
};

// Cloning folds the casts that guards leave, and those casts give calls more to specialise on.
static bool spread_spaces(Run *run) {
  bool changed = pin_guarded_pointers(run);
  while (specialise_functions(run)) {
    changed = true;
    if (!pin_guarded_pointers(run))
      break;
  }
  return changed;
}

static const Stage STAGES[] = {
    {mark_effects, "pipeline", 0, PTXNativeChangedAttributes, 0},
    {unroll_stack_loops, "unroll", OPTION_NO_UNROLL, PTXNativeChangedUnroll, 0},
    {spread_spaces, "spaces", OPTION_NO_SPACES, PTXNativeChangedSpaces, 0},
    {forward_tensor_map_copies, "tensormap", OPTION_NO_TENSORMAP, PTXNativeChangedTensorMap, 0},
    {keep_tensor_maps_in_place, "tensormap", OPTION_NO_TENSORMAP, PTXNativeChangedTensorMap, 0},
    {prefetch_tensor_maps, "tensormap", OPTION_NO_TENSORMAP, PTXNativeChangedTensorMap, 0},
    {align_objects, "copies", OPTION_NO_SPACES | OPTION_NO_COPIES, PTXNativeChangedCopies, 0},
    {rewrite_spaces, "spaces", OPTION_NO_SPACES, PTXNativeChangedSpaces, 0},
    {rewrite_tma_destinations, "spaces", OPTION_NO_SPACES, PTXNativeChangedSpaces, TMA},
    {widen_copies, "copies", OPTION_NO_COPIES, PTXNativeChangedCopies, 0},
    {swizzle_banks, "banks", OPTION_NO_BANKS, PTXNativeChangedBanks, MATRICES},
    {streamline_stores, "issue", OPTION_NO_ISSUE, PTXNativeChangedIssue, TMA},
    {elect_load_issuers, "issue", OPTION_NO_ISSUE, PTXNativeChangedIssue, TMA},
    {hide_loop_counters, "counters", OPTION_NO_COUNTERS, PTXNativeChangedCounters, 0},
};

enum { PREPARING_STAGES = 1 };

static const char *find_error(Run *run, const char *options) {
  unsigned major;
  LLVMGetVersion(&major, NULL, NULL);
  if (major != built_llvm_major())
    return arena_format(run->arena, "built for LLVM %u, but loaded into LLVM %u",
                        built_llvm_major(), major);
  const char *error = parse_options(run->arena, getenv("PTX_NATIVE_OPTIONS"), &run->options);
  if (error)
    return arena_format(run->arena, "in PTX_NATIVE_OPTIONS: %s", error);
  return parse_options(run->arena, options, &run->options);
}

static int run_stages(Run *run, size_t count) {
  Report *report =
      run->options & OPTION_REPORT && count > PREPARING_STAGES ? begin_report(run) : NULL;
  int changes = 0;
  for (const Stage *stage = STAGES; stage < STAGES + count; stage++) {
    run->step = stage->step;
    bool disabled = stage->disabled_by && (run->options & stage->disabled_by) == stage->disabled_by;
    bool idle = stage->needs && run->families && !(run->families & stage->needs);
    if (!disabled && !idle && stage->transform(run))
      changes |= stage->changes;
  }
  run->step = "pipeline";
  if (report)
    finish_report(run, report);
  return changes;
}

static int run_pipeline(LLVMModuleRef module, const char *options, PTXNativeRemarkHandler handler,
                        void *context, size_t stage_count) {
  Arena arena = {0};
  Editor editor = {.arena = &arena, .module = module};
  Run run = {.arena = &arena,
             .editor = &editor,
             .step = "pipeline",
             .handler = handler,
             .handler_context = context};
  const char *error = module ? find_error(&run, options) : "the module is null";
  int result = error ? PTXNativeFailed : 0;
  if (error) {
    remark(&run, PTXNativeRemarkError, NULL, "%s", error);
  } else if (has_prefix(LLVMGetTarget(module), "nvptx")) {
    editor.context = LLVMGetModuleContext(module);
    editor.layout = LLVMGetModuleDataLayout(module);
    editor.builder = LLVMCreateBuilderInContext(editor.context);
    result = run_stages(&run, stage_count);
    LLVMDisposeBuilder(editor.builder);
  }
  free_provenance(run.provenance);
  arena_free(&arena);
  return result;
}

int PTXNativeRun(LLVMModuleRef module, const char *options, PTXNativeRemarkHandler handler,
                 void *context) {
  return run_pipeline(module, options, handler, context, LENGTH(STAGES));
}

int PTXNativePrepare(LLVMModuleRef module, const char *options, PTXNativeRemarkHandler handler,
                     void *context) {
  return run_pipeline(module, options, handler, context, PREPARING_STAGES);
}

unsigned PTXNativeLLVMMajor(void) { return built_llvm_major(); }

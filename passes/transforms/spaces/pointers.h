// Makes the native form of a pointer. It is cast where it is used. Pointers whose space only we
// know are pinned where they arise, and LLVM's own inference then moves the arithmetic in between.
#ifndef PTX_NATIVE_POINTERS_H
#define PTX_NATIVE_POINTERS_H

#include "run.h"

typedef struct {
  Run *run;
  Editor *editor;
  Provenance *provenance;
  Map walked; // the instructions whose operands have been pinned
  Map pins;
  Map merges; // how many entries each function's pointer phis have
} Rewriter;

// The operand of an address, which may be an integer, as a pointer into its proven space.
LLVMValueRef native_operand(Rewriter *rewriter, LLVMValueRef user, unsigned operand, Space space);
LLVMValueRef native_integer(Rewriter *rewriter, LLVMValueRef user, unsigned operand, Space space,
                            LLVMTypeRef type);
// `__cvta_generic_to_shared` leaves a round trip in two places where LLVM's inference does not
// remove it: inside an integer constant, and after a pointer whose space it does not know.
void shorten_round_trips(Rewriter *rewriter, LLVMValueRef instruction);

#endif

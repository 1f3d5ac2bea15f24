// Splits basic blocks, which LLVM-C cannot do directly.
#ifndef PTX_NATIVE_BLOCKS_H
#define PTX_NATIVE_BLOCKS_H

#include "ir/editor.h"

// Moves everything before `instruction` into a new block that takes over the predecessors, and
// returns that block. It has no terminator yet.
LLVMBasicBlockRef split_off_head(Editor *editor, LLVMValueRef instruction);
// Appends a detached instruction, or moves an attached one, to the end of a block.
void append_instruction(Editor *editor, LLVMBasicBlockRef block, LLVMValueRef instruction);

#endif

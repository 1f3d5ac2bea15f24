// Runs LLVM's own passes.
#ifndef PTX_NATIVE_LLVM_PASSES_H
#define PTX_NATIVE_LLVM_PASSES_H

#include "ir/editor.h"

void run_module_passes(Editor *editor, const char *passes);
// Runs function passes on the edited functions, and on no others.
void clean_up_edited(Editor *editor, const char *passes);

#endif

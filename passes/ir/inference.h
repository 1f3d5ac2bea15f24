// LLVM's address-space inference, kept away from the inputs that it gets wrong.
#ifndef PTX_NATIVE_INFERENCE_H
#define PTX_NATIVE_INFERENCE_H

#include "ir/editor.h"

// Cleans up the edited functions.
void infer_address_spaces(Editor *editor);

#endif

// LLVM's address-space inference, kept away from the inputs that it gets wrong.
#ifndef PTX_NATIVE_INFERENCE_H
#define PTX_NATIVE_INFERENCE_H

#include "ir/editor.h"

// Takes those inputs out of the edited functions.
void shield_from_inference(Editor *editor);
// Does that, and runs the inference on them.
void infer_address_spaces(Editor *editor);

#endif

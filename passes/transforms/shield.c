// The back end aborts on a read-only by-value kernel parameter whose address has a use that it does
// not expect, such as a comparison. Removing a copy or a write can make a parameter read-only, so
// after any edit such uses get the pointer through an integer, which the back end does not follow.
#include "ir/attributes.h"
#include "transforms/transforms.h"

static bool back_end_knows(LLVMValueRef user) {
  return LLVMIsALoadInst(user) || LLVMIsAStoreInst(user) || LLVMIsACallInst(user) ||
         LLVMIsAPtrToIntInst(user) || LLVMIsAAddrSpaceCastInst(user) || LLVMIsAPHINode(user) ||
         LLVMIsASelectInst(user);
}

static void shield_other_uses(Editor *editor, LLVMValueRef parameter) {
  Values pointers = {0};
  PUSH(editor->arena, pointers, parameter);
  while (pointers.count) {
    LLVMValueRef pointer = POP(pointers);
    for (Values users = users_of(editor->arena, pointer); users.count;) {
      LLVMValueRef user = POP(users);
      if (LLVMIsAGetElementPtrInst(user) && is_pointer(LLVMTypeOf(user)) && user != pointer) {
        PUSH(editor->arena, pointers, user);
      } else if (!back_end_knows(user)) {
        build_before(editor, user);
        LLVMValueRef number =
            LLVMBuildPtrToInt(editor->builder, pointer, integer_type(editor, 64), "");
        replace_operand(user, pointer,
                        LLVMBuildIntToPtr(editor->builder, number, LLVMTypeOf(pointer), ""));
      }
    }
  }
}

bool shield_parameters(Run *run) {
  const Annotations annotations = read_annotations(run->arena, run->editor->module);
  FOR_EACH_FUNCTION(function, run->editor->module) {
    for (unsigned i = 0; is_kernel(&annotations, function) && i < LLVMCountParams(function); i++)
      if (byval_type(function, i))
        shield_other_uses(run->editor, LLVMGetParam(function, i));
  }
  return commit(run, NULL);
}

// Which threads reach an instruction, as far as the branches above it say.
#ifndef PTX_NATIVE_THREAD_GUARDS_H
#define PTX_NATIVE_THREAD_GUARDS_H

#include "analysis/dominators.h"
#include "analysis/provenance.h"

// A guess that says where a rewrite pays. Only `exact` is a proof.
typedef struct {
  bool elected;     // by elect.sync
  bool one_lane;    // by comparing the thread's index with a constant
  bool other_lanes; // by the failure of such a comparison of %laneid
  unsigned lane;    // the one that passes, in a block of one dimension
  bool exact;       // no other lane passes, whatever the shape of the block
} ThreadGuard;

ThreadGuard find_thread_guard(Provenance *provenance, Dominators *dominators,
                              LLVMValueRef instruction);
// Whether the instruction is elect.sync, as an intrinsic or in inline PTX.
bool is_election(const Provenance *provenance, LLVMValueRef instruction);

#endif

// An interpreter of NVPTX IR that stops at the first false claim about an address.
//
// It knows nothing of the passes: it runs one thread, with concrete addresses, and checks what the
// IR says against where the bytes really are.
#ifndef ORACLE_H
#define ORACLE_H

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
  Generic = 0,
  Global = 1,
  Shared = 3,
  Constant = 4,
  Local = 5,
  Cluster = 7,
  Param = 101,
} Space;

enum { MaxLanes = 32, MaxObjects = 8192 };

typedef unsigned __int128 Bits;

// A vector or aggregate is flattened to one lane for each scalar in it.
typedef struct {
  unsigned count;
  Bits lanes[MaxLanes];
} Value;

// Stands for poison, undef and whatever else PTX leaves undefined. No object lives there.
#define JUNK ((Bits)0x0badbadbadbadba5ULL)

typedef struct {
  LLVMValueRef definition;
  const char *name;
  Space space;
  uint64_t address, size;
  unsigned slot;
  uint8_t *bytes;   // a shared object has a second half: another block's copy
  uint8_t *initial; // null for stack objects and tiles, whose final bytes are not compared
  bool dead, read_only, written, imitated;
} Object;

// Counts of executed operations, outside the host module.
typedef struct {
  uint64_t generic, space_tests;
} Counts;

typedef struct Machine Machine;
struct Machine {
  LLVMModuleRef program, host;
  LLVMTargetDataRef layout;
  uint32_t input;
  Machine *model; // a finished run whose addresses this one reuses, or null

  Object *objects[MaxObjects]; // in order of creation
  Object *slots[MaxObjects];   // by address
  unsigned object_count, slots_used;

  struct Frame *frame; // the innermost
  LLVMValueRef instruction;
  uint64_t steps, trace;
  Counts counts;
  char fault[512];
  jmp_buf on_fault;
};

// machine.c
_Noreturn void fault(Machine *, const char *format, ...) __attribute__((format(printf, 2, 3)));
uint64_t mix(uint64_t hash, uint64_t word);
const char *name_of(LLVMValueRef);
bool starts_with(const char *text, const char *prefix);
bool in_host(const Machine *);

// memory.c
Object *create_object(Machine *, LLVMValueRef definition, Space, uint64_t size, unsigned alignment);
Object *object_at(Machine *, uint64_t generic_address);
bool is_tile(const Object *);
void free_objects(Machine *);
bool is_in_space(uint64_t generic_address, Space);
uint64_t in_other_block(uint64_t generic_address);
uint64_t cast_address(uint64_t address, Space from, Space to, bool is_constant);
uint8_t *access_memory(Machine *, LLVMTypeRef pointer_type, uint64_t address, uint64_t size,
                       unsigned alignment, bool writes);
uint64_t digest_memory(const Machine *);

// values.c
Value scalar(Bits);
LLVMTypeRef scalar_type(LLVMTypeRef);
bool is_composite(LLVMTypeRef);
unsigned member_count(LLVMTypeRef);
LLVMTypeRef member_type(LLVMTypeRef, unsigned index);
unsigned lanes_before(LLVMTypeRef, unsigned index);
unsigned lane_count(LLVMTypeRef);
unsigned lane_width(const Machine *, LLVMTypeRef);
Bits truncated(Bits, unsigned width);
__int128 sign_extended(Bits, unsigned width);
Value decode(Machine *, LLVMTypeRef, const uint8_t *bytes);
void encode(Machine *, LLVMTypeRef, const Value *, uint8_t *bytes);

// operators.c: instructions and constant expressions that touch no memory
Value apply_operator(Machine *, LLVMValueRef user, LLVMOpcode, const Value *operands);

// constants.c
Value evaluate_constant(Machine *, LLVMValueRef);
LLVMValueRef linked_function(const Machine *, LLVMValueRef);

// intrinsics.c
Value call_intrinsic(Machine *, LLVMValueRef call, const Value *arguments);

// interpreter.c
void leave_frame(Machine *);
Value call_function(Machine *, LLVMValueRef function, const Value *arguments);
// The owner is a function or a call.
LLVMAttributeRef argument_attribute(LLVMValueRef owner, unsigned index, const char *name);
unsigned stated_alignment(LLVMValueRef owner, unsigned index);

#endif

// PTX's generic addressing: each space but global is a window, and its addresses are offsets.
#include "oracle.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
  SlotSize = 8192,
  WindowSize = SlotSize * MaxObjects,
  // What LLVM's constant `addrspacecast null` stands for; it casts back to null.
  SpecificNull = 0x7ffffff0,
};

// The low halves differ from zero, so that a truncated generic address is not an offset.
static uint64_t window(Space space) {
  switch (space) {
  case Shared:
  case Cluster:
    return 0x6e0010000000;
  case Local:
    return 0x5d0030000000;
  case Constant:
    return 0x4c0050000000;
  case Param:
    return 0x3b0070000000;
  default:
    return 0x7f0090000000;
  }
}

static bool in_window(uint64_t address, Space space) {
  return address - window(space) < (space == Cluster ? 2 * WindowSize : WindowSize);
}

bool is_in_space(uint64_t address, Space space) {
  if (space == Global)
    return !in_window(address, Cluster) && !in_window(address, Local) &&
           !in_window(address, Constant);
  return space == Generic || in_window(address, space);
}

uint64_t in_other_block(uint64_t address) { return address + WindowSize; }

uint64_t cast_address(uint64_t address, Space from, Space to, bool is_constant) {
  if (from == Generic) {
    if (to == Global)
      return is_in_space(address, Global) ? address : JUNK;
    if (is_constant)
      return address ? address - window(to) : SpecificNull;
    // As in LLVM's own inference, a pointer may stray just below an object at offset 0 and return.
    return in_window(address, to) || in_window(address + SlotSize, to) ? address - window(to)
                                                                       : JUNK;
  }
  if (to == Generic) {
    if (from == Global)
      return address;
    return address == SpecificNull ? 0 : address + window(from);
  }
  return window(from) == window(to) ? address : JUNK;
}

// Cloning a function adds a suffix to the names of its stack slots.
static bool same_name(const Object *a, const Object *b) {
  if (a->space != Local)
    return strcmp(a->name, b->name) == 0;
  size_t stem = strcspn(a->name, ".");
  return stem == strcspn(b->name, ".") && strncmp(a->name, b->name, stem) == 0;
}

static Object *counterpart(const Machine *model, const Object *object, unsigned alignment) {
  for (unsigned i = 0; model && i < model->object_count; i++) {
    Object *other = model->objects[i];
    if (!other->imitated && other->space == object->space && other->address % alignment == 0 &&
        same_name(other, object))
      return other;
  }
  return NULL;
}

// An object gets the alignment it asked for and no more. The exception is that on odd inputs one
// shared object sits at offset 0, which must not be taken for null.
static void place(Machine *machine, Object *object, unsigned alignment) {
  Object *other = counterpart(machine->model, object, alignment);
  if (other) {
    other->imitated = true;
    object->slot = other->slot;
    object->address = other->address;
  } else if (object->space == Shared && machine->input % 2 && !machine->slots[0] &&
             !machine->model) {
    object->address = window(Shared);
  } else {
    object->slot = ++machine->slots_used;
    object->address = window(object->space) + (uint64_t)object->slot * SlotSize + alignment;
  }
}

static uint64_t hash_name(const char *name) {
  uint64_t hash = 0;
  while (*name)
    hash = mix(hash, (uint8_t)*name++);
  return hash;
}

static uint64_t stored_size(const Object *object) {
  return object->space == Shared ? 2 * object->size : object->size;
}

Object *create_object(Machine *machine, LLVMValueRef definition, Space space, uint64_t size,
                      unsigned alignment) {
  if (machine->slots_used + 2 >= MaxObjects || size + alignment > SlotSize)
    fault(machine, "the oracle has no room for %s", name_of(definition));
  Object *object = malloc(sizeof *object);
  *object =
      (Object){.definition = definition, .name = name_of(definition), .space = space, .size = size};
  place(machine, object, alignment);
  object->bytes = malloc(stored_size(object) + 1);
  uint64_t noise = mix(hash_name(object->name), machine->input);
  for (uint64_t i = 0; i < stored_size(object); i++)
    object->bytes[i] = (uint8_t)mix(noise, i);
  machine->objects[machine->object_count++] = object;
  machine->slots[object->slot] = object;
  return object;
}

void free_objects(Machine *machine) {
  for (unsigned i = 0; i < machine->object_count; i++) {
    free(machine->objects[i]->bytes);
    free(machine->objects[i]->initial);
    free(machine->objects[i]);
  }
}

Object *object_at(Machine *machine, uint64_t address) {
  Object *object = machine->slots[address % WindowSize / SlotSize];
  if (!object || object->dead ||
      !in_window(address, object->space == Shared ? Cluster : object->space))
    fault(machine, "wrong address: no live object is at %#" PRIx64, address);
  return object;
}

bool is_tile(const Object *object) { return strstr(object->name, ".tile"); }

uint8_t *access_memory(Machine *machine, LLVMTypeRef pointer_type, uint64_t address, uint64_t size,
                       unsigned alignment, bool writes) {
  Space claimed = LLVMGetPointerAddressSpace(pointer_type);
  if (claimed != Generic) {
    address = cast_address(address, claimed, Generic, false);
    if (address == JUNK || !in_window(address, claimed))
      fault(machine, "wrong space: the address is not in addrspace(%d)", claimed);
  }
  Object *object = object_at(machine, address);
  bool remote = object->space == Shared && !in_window(address, Shared);
  uint64_t offset = address - (remote ? in_other_block(object->address) : object->address);
  if (offset > object->size || size > object->size - offset)
    fault(machine, "wrong address: %" PRIu64 " bytes at offset %" PRId64 " of %s", size,
          (int64_t)offset, object->name);
  if (address % alignment)
    fault(machine, "wrong alignment: %#" PRIx64 " in %s is not a multiple of %u", address,
          object->name, alignment);
  if (writes && (object->read_only || claimed == Param))
    fault(machine, "wrong space: %s is read-only", object->name);
  if (claimed == Param && object->written)
    fault(machine, "wrong space: %s was written, so its value is not in param space", object->name);
  object->written |= writes;
  // The loops that fill and check a tile would swamp the counts.
  if (!in_host(machine) && !is_tile(object))
    machine->counts.generic += claimed == Generic;
  return object->bytes + offset + (remote ? object->size : 0);
}

// A sum over the changed bytes, so that it does not depend on which objects were merely read.
uint64_t digest_memory(const Machine *machine) {
  uint64_t digest = 0;
  for (unsigned i = 0; i < machine->object_count; i++) {
    const Object *object = machine->objects[i];
    if (!object->initial || !object->written)
      continue;
    uint64_t name = hash_name(object->name);
    for (uint64_t at = 0; at < stored_size(object); at++)
      if (object->bytes[at] != object->initial[at])
        digest += mix(mix(name, at), object->bytes[at]);
  }
  return digest;
}

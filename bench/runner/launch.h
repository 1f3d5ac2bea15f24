// How a kernel file tells the runner what to launch.
//
// For a kernel NAME, the file defines the device array NAME_launches and the kernel
// NAME_reference. The runner reads both from the compiled module, so grids and buffer sizes are
// computed from the same constants as the kernel.
#ifndef BENCH_LAUNCH_H
#define BENCH_LAUNCH_H

#include <stdbool.h>

enum { MaxArguments = 10 };

// Outputs start as this pattern: a NaN in each floating-point type, and an integer no kernel makes.
enum { Unwritten = 0x7fff7fff };

typedef enum { ElementF16, ElementBF16, ElementF32, ElementI8, ElementI32 } ElementType;

typedef enum {
  PassNothing, // ends the list
  PassInt32,
  PassInt64,
  PassAddress,
  PassMapValue,   // a CUtensorMap; the reference gets the matrix's address instead
  PassMapAddress, // the address of a CUtensorMap in global memory; likewise
} Passing;

typedef enum {
  RoleScalar,
  RoleInput,   // random
  RoleOutput,  // unwritten, then checked
  RoleUpdated, // random, then checked
} Role;

typedef struct {
  Passing passing;
  Role role;
  ElementType type;
  unsigned rows, columns;
  unsigned boxRows, boxColumns; // of the tensor map
  float amplitude;              // random floating-point values lie within plus or minus this
  long long value;              // of a scalar
  bool isLaterField;            // shares one by-value struct with the argument before it
} Argument;

// SettingCold empties the L2 cache before each timed launch.
typedef enum { SettingSmall, SettingLarge, SettingWarm, SettingCold } Setting;

typedef struct {
  unsigned x, y, z;
} Extent;

typedef struct {
  Setting setting;
  Extent grid, block;
  unsigned clusterBlocks; // along x; 0 for no clusters
  unsigned sharedBytes;
  double operations; // 0 where a rate would mean nothing
  float tolerance;   // largest error over the reference's largest magnitude
  bool stockFaults;  // known to fault unless the tensor map is kept off the stack
  char entry[32];    // the symbol, if another front end named it otherwise
  Argument arguments[MaxArguments];
} Launch;

// What the `compare` kernel finds. The floats are never negative, so their bits order like them.
typedef struct {
  float largestError, largestMagnitude;
  unsigned differences;
} Comparison;

#endif

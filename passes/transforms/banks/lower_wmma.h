// Lowers WMMA to `ldmatrix`, plain accesses and `mma.sync`, in which each lane's address is ours.
#ifndef PTX_NATIVE_LOWER_WMMA_H
#define PTX_NATIVE_LOWER_WMMA_H

#include "transforms/banks/remap.h"

// Lowers every operation of the launch, since they all exchange fragments.
void lower_wmma(Remapper *remapper, const Launch *launch);

#endif

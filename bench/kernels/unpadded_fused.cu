// Kernels that chain products through plain shared tiles, whose rows fall into the same banks.
#include "attention.cuh"
#include "mlp.cuh"

MLP(unpadded_fused_mlp, 0);
ATTENTION(unpadded_fused_attention, 0);

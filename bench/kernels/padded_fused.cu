// Kernels that chain products through shared memory, with 16 bytes of padding after each row.
#include "attention.cuh"
#include "mlp.cuh"

MLP(padded_fused_mlp, 8);
ATTENTION(padded_fused_attention, 16);

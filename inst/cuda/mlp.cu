// compile-with: -DCS_BITS=32 -DTERMS=3 -DWARPS_M=2 -DWARPS_N=2 -DWARP_N=32 -DDEPTH=32 -DSTAGES=3
// compile-with: -DCS_BITS=64 -DTERMS=0 -DWARPS_M=1 -DWARPS_N=1 -DWARP_N=16 -DDEPTH=32 -DSTAGES=3
//
// The three products of a training step. In each a block takes one tile (see mlp_tile.cuh) and
// finishes it before it leaves the chip. With small batches the latency of the L2 cache bounds
// them, and with large ones the multiplications do.
#include "prelude.cuh"

// Turing has no TF32.
#if __CUDA_ARCH__ < 800
#undef TERMS
#define TERMS 0
#endif

#include "mlp_tile.cuh"

KERNEL __launch_bounds__(THREADS, 2) forward(mlp_layer layer, mlp_step step) {
  product_tile<false, true>(blockIdx.x, layer.weights, layer.input, layer.units, step.rows,
                            layer.inputs + 1, [&](int unit, int row, const mlp_run *sums) {
                              mlp_finish_forward(&layer, &step, unit, row, sums);
                            });
}

KERNEL __launch_bounds__(THREADS, 2) backward(mlp_layer layer, mlp_layer above, mlp_step step) {
  product_tile<true, true>(blockIdx.x, above.weights, above.delta, layer.units, step.rows,
                           above.units, [&](int unit, int row, const mlp_run *sums) {
                             mlp_finish_backward(&layer, unit, row, sums);
                           });
}

// The gradient goes straight into the optimiser, for several layers in one launch.
KERNEL __launch_bounds__(THREADS, 2)
    update(const __grid_constant__ mlp_group group, mlp_step step) {
  int index = 0;
  while ((int)blockIdx.x >= group.first_tile[index + 1]) index++;
  mlp_layer layer = group.layers[index];
  mlp_rule rule = mlp_rule_of(&step);
  product_tile<false, false>(blockIdx.x - group.first_tile[index], layer.delta, layer.input,
                             layer.units, layer.inputs + 1, step.rows,
                             [&](int unit, int input, const mlp_run *sums) {
                               mlp_finish_update(&layer, &rule, unit, input, sums);
                             });
}

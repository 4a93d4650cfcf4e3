// RUN: qcompile-opt %s --fuse-layers --stream-layers=optimize=ram | FileCheck %s
// RUN: qcompile-opt %s --fuse-layers --stream-layers=arena-limit=1000 | FileCheck %s --check-prefix=ROOMY
// RUN: qcompile-opt %s --fuse-layers --stream-layers=optimize=ram --build-kernels=optimize=ram \
// RUN:   --plan-memory | FileCheck %s --check-prefix=PLAN

// The second pool needs two rows of the first, and then moves on by two.
// CHECK: graph.layer attributes {kept_rows = 2 : i64, steps = array<i32: 0, 0, 1, 0, 0, 1, 0, 0, 1>, streamed}
// CHECK: graph.layer attributes {{.*}}streamed}

// PLAN: kernel.arena_bytes = 64
// PLAN: kernel.buffer 192 at 0 {row_offsets = array<i64: {{.*}}>, rows = 6 : i64}
// PLAN: kernel.stream [0, 0, 1, 0, 0, 1, 0, 0, 1]

// With room for whole tensors, streaming would only cost time.
// ROOMY-NOT: streamed
func.func @model(%x: tensor<1x7x4x8xi8>) -> tensor<1x3x4x8xi8> {
  %0 = graph.pool max %x {sizes = array<i64: 2, 1>, strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, padding = array<i64: 0, 0, 0, 0>}
      : (tensor<1x7x4x8xi8>) -> tensor<1x6x4x8xi8>
  %1 = graph.pool max %0 {sizes = array<i64: 2, 1>, strides = array<i64: 2, 1>, dilations = array<i64: 1, 1>, padding = array<i64: 0, 0, 0, 0>}
      : (tensor<1x6x4x8xi8>) -> tensor<1x3x4x8xi8>
  return %1 : tensor<1x3x4x8xi8>
}

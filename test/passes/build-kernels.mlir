// RUN: qcompile-opt %s --fuse-layers --build-kernels=target=x86-avx512vnni | FileCheck %s --check-prefix=VNNI
// RUN: qcompile-opt %s --fuse-layers --build-kernels=target=x86-avx2 | FileCheck %s --check-prefix=AVX2
// RUN: qcompile-opt %s --fuse-layers --build-kernels=target=c | FileCheck %s --check-prefix=C
// RUN: not qcompile-opt %s --build-kernels 2>&1 | FileCheck %s --check-prefix=UNFUSED

// Inputs become uint8, so their zero point is 131 when it is folded: 100 - 131 * 10.
// VNNI: kernel.stage {{.*}} (!kernel.ptr<ui8>, index, !kernel.ptr<i8>)
// VNNI: kernel.dot {{.*}} (vector<16xi32>, !kernel.inputs, !kernel.weights)
// VNNI: kernel.narrow {{.*}} {count = 2 : i64, max = 127 : i64, min = 0 : i64
// VNNI: kernel.weights dense<[1, 2, 3, 4, 5, 6, 7, 8, 0, 0,
// VNNI: kernel.weights dense<[-1210, -3206]>
// VNNI: kernel.launch @linear_0(%arg1, %arg0,

// AVX2: kernel.dot {{.*}} (vector<8xi32>, !kernel.inputs, !kernel.weights)
// AVX2: kernel.weights dense<[1, 2, 5, 6, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 3, 4, 7, 8,
// AVX2: kernel.weights dense<[70, 122]>

// An input that is already in the dot's form is read where it lies.
// C-NOT: kernel.stage
// C-NOT: kernel.buffer

// UNFUSED: this op is in no layer
func.func @model(%x: tensor<1x4xi8>) -> tensor<1x2xi8> {
  %w = graph.constant dense<[[1, 2, 3, 4], [5, 6, 7, 8]]> : tensor<2x4xi8>
  %b = graph.constant dense<[[100, 200]]> : tensor<1x2xi32>
  %0 = graph.conv %x, %w {input_zero_point = 3} : (tensor<1x4xi8>, tensor<2x4xi8>) -> tensor<1x2xi32>
  %1 = graph.binary add %0, %b : (tensor<1x2xi32>, tensor<1x2xi32>) -> tensor<1x2xi32>
  %2 = graph.shift %1 {bits = 4, min = 0, max = 127} : (tensor<1x2xi32>) -> tensor<1x2xi8>
  return %2 : tensor<1x2xi8>
}

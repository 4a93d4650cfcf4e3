// RUN: qcompile-opt %s --read-keys-in-place | FileCheck %s

// CHECK-LABEL: @bytes_by_position
// CHECK-NEXT: graph.attention %arg0, %arg1, %arg1, %arg4, %arg2, %arg3, %arg2, %arg3 {by_position
// CHECK-NEXT: return
func.func @bytes_by_position(%q: tensor<1x4x1x8xf32>, %codes: tensor<1x5x2x8xi8>, %scales: tensor<1x5x2x1xf32>,
                             %zeros: tensor<1x5x2x1xi8>, %reach: tensor<1x1x1x1xi32>) -> tensor<1x4x1x8xf32> {
  %0 = graph.transpose %codes {permutation = array<i64: 0, 2, 1, 3>} : (tensor<1x5x2x8xi8>) -> tensor<1x2x5x8xi8>
  %1 = graph.transpose %scales {permutation = array<i64: 0, 2, 1, 3>} : (tensor<1x5x2x1xf32>) -> tensor<1x2x5x1xf32>
  %2 = graph.transpose %zeros {permutation = array<i64: 0, 2, 1, 3>} : (tensor<1x5x2x1xi8>) -> tensor<1x2x5x1xi8>
  %3 = graph.dynamic_dequantize %0, %1, %2
      : (tensor<1x2x5x8xi8>, tensor<1x2x5x1xf32>, tensor<1x2x5x1xi8>) -> tensor<1x2x5x8xf32>
  %4 = graph.attention %q, %3, %3, %reach {scale = 1.0}
      : (tensor<1x4x1x8xf32>, tensor<1x2x5x8xf32>, tensor<1x2x5x8xf32>, tensor<1x1x1x1xi32>) -> tensor<1x4x1x8xf32>
  return %4 : tensor<1x4x1x8xf32>
}

// CHECK-LABEL: @only_the_keys_lie_by_position
// CHECK-NEXT: graph.transpose
// CHECK-NEXT: graph.attention %arg0, %0, %arg2, %arg3 {scale
func.func @only_the_keys_lie_by_position(%q: tensor<1x4x1x8xf32>, %k: tensor<1x5x2x8xf32>, %v: tensor<1x2x5x8xf32>,
                                         %reach: tensor<1x1x1x1xi32>) -> tensor<1x4x1x8xf32> {
  %0 = graph.transpose %k {permutation = array<i64: 0, 2, 1, 3>} : (tensor<1x5x2x8xf32>) -> tensor<1x2x5x8xf32>
  %1 = graph.attention %q, %0, %v, %reach {scale = 1.0}
      : (tensor<1x4x1x8xf32>, tensor<1x2x5x8xf32>, tensor<1x2x5x8xf32>, tensor<1x1x1x1xi32>) -> tensor<1x4x1x8xf32>
  return %1 : tensor<1x4x1x8xf32>
}

// CHECK-LABEL: @scales_by_column
// CHECK-NEXT: graph.dynamic_dequantize
// CHECK-NEXT: graph.attention %arg0, %0, %0, %arg4 {scale
func.func @scales_by_column(%q: tensor<1x4x1x8xf32>, %codes: tensor<1x2x5x8xi8>, %scales: tensor<1x2x1x8xf32>,
                            %zeros: tensor<1x2x1x8xi8>, %reach: tensor<1x1x1x1xi32>) -> tensor<1x4x1x8xf32> {
  %0 = graph.dynamic_dequantize %codes, %scales, %zeros
      : (tensor<1x2x5x8xi8>, tensor<1x2x1x8xf32>, tensor<1x2x1x8xi8>) -> tensor<1x2x5x8xf32>
  %1 = graph.attention %q, %0, %0, %reach {scale = 1.0}
      : (tensor<1x4x1x8xf32>, tensor<1x2x5x8xf32>, tensor<1x2x5x8xf32>, tensor<1x1x1x1xi32>) -> tensor<1x4x1x8xf32>
  return %1 : tensor<1x4x1x8xf32>
}

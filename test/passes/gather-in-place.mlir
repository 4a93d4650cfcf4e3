// RUN: qcompile-opt %s --gather-in-place | FileCheck %s

// CHECK-LABEL: @middle_axis
// CHECK-NOT: graph.transpose
// CHECK: graph.resample %arg0, %{{.*}} {axis = 1 : i64} : (tensor<2x5x4xi8>, tensor<3x1xi32>) -> tensor<2x3x4xi8>
// CHECK-NEXT: return
func.func @middle_axis(%x: tensor<2x5x4xi8>, %indices: tensor<3xi32>) -> tensor<2x3x4xi8> {
  %0 = graph.transpose %x {permutation = array<i64: 1, 0, 2>} : (tensor<2x5x4xi8>) -> tensor<5x2x4xi8>
  %1 = graph.reshape %0 : (tensor<5x2x4xi8>) -> tensor<5x8xi8>
  %2 = graph.embedding %indices, %1 : (tensor<3xi32>, tensor<5x8xi8>) -> tensor<3x8xi8>
  %3 = graph.reshape %2 : (tensor<3x8xi8>) -> tensor<3x2x4xi8>
  %4 = graph.transpose %3 {permutation = array<i64: 1, 0, 2>} : (tensor<3x2x4xi8>) -> tensor<2x3x4xi8>
  return %4 : tensor<2x3x4xi8>
}

// CHECK-LABEL: @rows_are_cut_up_otherwise
// CHECK: graph.embedding
// CHECK-NOT: graph.resample
func.func @rows_are_cut_up_otherwise(%x: tensor<2x5x4xi8>, %indices: tensor<3xi32>) -> tensor<4x3x2xi8> {
  %0 = graph.transpose %x {permutation = array<i64: 1, 0, 2>} : (tensor<2x5x4xi8>) -> tensor<5x2x4xi8>
  %1 = graph.reshape %0 : (tensor<5x2x4xi8>) -> tensor<5x8xi8>
  %2 = graph.embedding %indices, %1 : (tensor<3xi32>, tensor<5x8xi8>) -> tensor<3x8xi8>
  %3 = graph.reshape %2 : (tensor<3x8xi8>) -> tensor<3x4x2xi8>
  %4 = graph.transpose %3 {permutation = array<i64: 1, 0, 2>} : (tensor<3x4x2xi8>) -> tensor<4x3x2xi8>
  return %4 : tensor<4x3x2xi8>
}

// RUN: qcompile-opt %s --fuse-layers | FileCheck %s

// CHECK-LABEL: @residual
// CHECK-NEXT: graph.layer
// CHECK-NEXT: graph.conv
// CHECK-NOT: graph.layer
// CHECK: return
func.func @residual(%x: tensor<2x4xi8>, %w: tensor<4x4xi8>, %r: tensor<2x4xi8>) -> tensor<2x4xi8> {
  %0 = graph.conv %x, %w : (tensor<2x4xi8>, tensor<4x4xi8>) -> tensor<2x4xi32>
  %1 = graph.shift %0 {bits = 8, min = -128, max = 127} : (tensor<2x4xi32>) -> tensor<2x4xi8>
  %2 = graph.widen %1 {zero_point = 0} : (tensor<2x4xi8>) -> tensor<2x4xi32>
  %3 = graph.widen %r {zero_point = 0} : (tensor<2x4xi8>) -> tensor<2x4xi32>
  %4 = graph.binary add %2, %3 : (tensor<2x4xi32>, tensor<2x4xi32>) -> tensor<2x4xi32>
  %5 = graph.shift %4 {bits = 1, min = 0, max = 127} : (tensor<2x4xi32>) -> tensor<2x4xi8>
  return %5 : tensor<2x4xi8>
}

// The conv's kernel cannot follow this broadcast, and the cut comes where the tensor is narrow.
// CHECK-LABEL: @broadcast_along_one_of_two_axes
// CHECK-NEXT: graph.layer : tensor<3x2x4xi8>
// CHECK-NEXT: graph.conv
// CHECK-NEXT: graph.shift
// CHECK-NEXT: graph.yield
// CHECK: graph.layer
func.func @broadcast_along_one_of_two_axes(%x: tensor<3x2x4xi8>, %w: tensor<4x4xi8>, %r: tensor<1x2x1xi8>) -> tensor<3x2x4xi8> {
  %0 = graph.conv %x, %w : (tensor<3x2x4xi8>, tensor<4x4xi8>) -> tensor<3x2x4xi32>
  %1 = graph.shift %0 {bits = 8, min = -128, max = 127} : (tensor<3x2x4xi32>) -> tensor<3x2x4xi8>
  %2 = graph.widen %1 {zero_point = 0} : (tensor<3x2x4xi8>) -> tensor<3x2x4xi32>
  %3 = graph.widen %r {zero_point = 0} : (tensor<1x2x1xi8>) -> tensor<1x2x1xi32>
  %4 = graph.binary add %2, %3 : (tensor<3x2x4xi32>, tensor<1x2x1xi32>) -> tensor<3x2x4xi32>
  %5 = graph.shift %4 {bits = 1, min = 0, max = 127} : (tensor<3x2x4xi32>) -> tensor<3x2x4xi8>
  return %5 : tensor<3x2x4xi8>
}

// A slice is read in place if its runs are long enough for vectors.
// CHECK-LABEL: @views
// CHECK-NEXT: graph.layer
// CHECK-NEXT: graph.slice
// CHECK-NEXT: graph.unary
// CHECK: graph.slice
// CHECK-NEXT: graph.yield
func.func @views(%x: tensor<2x16xf32>) -> (tensor<2x8xf32>, tensor<2x8xf32>) {
  %0 = graph.slice %x {starts = array<i64: 0, 8>, steps = array<i64: 1, 1>} : (tensor<2x16xf32>) -> tensor<2x8xf32>
  %1 = graph.unary exp %0 : (tensor<2x8xf32>) -> tensor<2x8xf32>
  %2 = graph.slice %x {starts = array<i64: 0, 0>, steps = array<i64: 1, 2>} : (tensor<2x16xf32>) -> tensor<2x8xf32>
  %3 = graph.unary exp %2 : (tensor<2x8xf32>) -> tensor<2x8xf32>
  return %1, %3 : tensor<2x8xf32>, tensor<2x8xf32>
}

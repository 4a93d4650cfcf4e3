// RUN: qcompile-opt %s --sink-layout-changes | FileCheck %s

// CHECK-LABEL: @cancel
// CHECK-NOT: graph.transpose
// CHECK: graph.binary add {{.*}} (tensor<2x3x4xf32>, tensor<1x1x4xf32>)
// CHECK-NEXT: graph.pad {{.*}} array<i64: 0, 0, 1, 2, 0, 0>
// CHECK-NEXT: return
func.func @cancel(%x: tensor<2x3x4xf32>) -> tensor<2x6x4xf32> {
  %c = graph.constant dense<[[[1.0], [2.0], [3.0], [4.0]]]> : tensor<1x4x1xf32>
  %0 = graph.transpose %x {permutation = array<i64: 0, 2, 1>} : (tensor<2x3x4xf32>) -> tensor<2x4x3xf32>
  %1 = graph.binary add %0, %c : (tensor<2x4x3xf32>, tensor<1x4x1xf32>) -> tensor<2x4x3xf32>
  %2 = graph.pad %1 {padding = array<i64: 0, 0, 0, 0, 1, 2>, value = 0.0} : (tensor<2x4x3xf32>) -> tensor<2x4x6xf32>
  %3 = graph.transpose %2 {permutation = array<i64: 0, 2, 1>} : (tensor<2x4x6xf32>) -> tensor<2x6x4xf32>
  return %3 : tensor<2x6x4xf32>
}

// CHECK-LABEL: @axes_apart
// CHECK-NEXT: graph.transpose {{.*}} array<i64: 0, 2, 1>
// CHECK-NEXT: graph.reduce sum {{.*}} array<i64: 0, 1>
// CHECK-NEXT: graph.reshape
func.func @axes_apart(%x: tensor<2x3x4xf32>) -> tensor<1x3x1xf32> {
  %0 = graph.reduce sum %x {axes = array<i64: 0, 2>} : (tensor<2x3x4xf32>) -> tensor<1x3x1xf32>
  return %0 : tensor<1x3x1xf32>
}

// CHECK-LABEL: @softmax_needs_its_axis_last
// CHECK-NEXT: graph.transpose
// CHECK-NEXT: graph.softmax
func.func @softmax_needs_its_axis_last(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %0 = graph.transpose %x {permutation = array<i64: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = graph.softmax %0 : (tensor<3x2xf32>) -> tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: @position_follows_its_axis
// CHECK-NEXT: graph.position max %arg0 {axis = 1
// CHECK-NEXT: graph.reshape
func.func @position_follows_its_axis(%x: tensor<2x3xf32>) -> tensor<1x2xi32> {
  %0 = graph.transpose %x {permutation = array<i64: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = graph.position max %0 {axis = 0} : (tensor<3x2xf32>) -> tensor<1x2xi32>
  return %1 : tensor<1x2xi32>
}

// CHECK-LABEL: @resample_needs_an_axis_after_its_own
// CHECK: graph.transpose
// CHECK-NEXT: graph.resample
func.func @resample_needs_an_axis_after_its_own(%x: tensor<2x3xf32>) -> tensor<2x2xf32> {
  %p = graph.constant dense<[[2], [0]]> : tensor<2x1xi32>
  %0 = graph.transpose %x {permutation = array<i64: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = graph.resample %0, %p {axis = 0} : (tensor<3x2xf32>, tensor<2x1xi32>) -> tensor<2x2xf32>
  return %1 : tensor<2x2xf32>
}

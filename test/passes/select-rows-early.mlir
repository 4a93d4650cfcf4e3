// RUN: qcompile-opt %s --select-rows-early | FileCheck %s

// CHECK-LABEL: @by_rows
// CHECK-NEXT: graph.embedding %arg2, %arg0
// CHECK-NEXT: graph.conv {{.*}} -> tensor<1x4xf32>
func.func @by_rows(%x: tensor<5x4xf32>, %w: tensor<4x4xf32>, %i: tensor<1xi32>) -> tensor<1x4xf32> {
  %0 = graph.conv %x, %w : (tensor<5x4xf32>, tensor<4x4xf32>) -> tensor<5x4xf32>
  %1 = graph.reduce max %0 {axes = array<i64: 1>} : (tensor<5x4xf32>) -> tensor<5x1xf32>
  %2 = graph.binary sub %0, %1 : (tensor<5x4xf32>, tensor<5x1xf32>) -> tensor<5x4xf32>
  %3 = graph.embedding %i, %2 : (tensor<1xi32>, tensor<5x4xf32>) -> tensor<1x4xf32>
  return %3 : tensor<1x4xf32>
}

// CHECK-LABEL: @across_rows
// CHECK-NEXT: graph.conv {{.*}} -> tensor<5x4xf32>
func.func @across_rows(%x: tensor<5x4xf32>, %w: tensor<4x4xf32>, %i: tensor<1xi32>) -> tensor<1x4xf32> {
  %0 = graph.conv %x, %w : (tensor<5x4xf32>, tensor<4x4xf32>) -> tensor<5x4xf32>
  %1 = graph.reduce max %0 {axes = array<i64: 0>} : (tensor<5x4xf32>) -> tensor<1x4xf32>
  %2 = graph.binary sub %0, %1 : (tensor<5x4xf32>, tensor<1x4xf32>) -> tensor<5x4xf32>
  %3 = graph.embedding %i, %2 : (tensor<1xi32>, tensor<5x4xf32>) -> tensor<1x4xf32>
  return %3 : tensor<1x4xf32>
}

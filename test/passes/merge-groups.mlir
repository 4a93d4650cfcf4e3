// RUN: qcompile-opt %s --merge-groups=lanes=2 | FileCheck %s

// CHECK-LABEL: @pairs
// CHECK: dense<{{.}}[1, 2, 0, 0], [0, 0, 3, 4], [5, 6, 0, 0], [0, 0, 7, 8]]>
// CHECK-NEXT: graph.conv {{.*}} {graph.merged_groups = 2 : i64, groups = 2
func.func @pairs(%x: tensor<1x8xi8>) -> tensor<1x4xi32> {
  %w = graph.constant dense<[[1, 2], [3, 4], [5, 6], [7, 8]]> : tensor<4x2xi8>
  %0 = graph.conv %x, %w {groups = 4} : (tensor<1x8xi8>, tensor<4x2xi8>) -> tensor<1x4xi32>
  return %0 : tensor<1x4xi32>
}

// CHECK-LABEL: @depthwise
// CHECK: graph.conv {{.*}} {groups = 4
func.func @depthwise(%x: tensor<1x4xi8>) -> tensor<1x4xi32> {
  %w = graph.constant dense<3> : tensor<4x1xi8>
  %0 = graph.conv %x, %w {groups = 4} : (tensor<1x4xi8>, tensor<4x1xi8>) -> tensor<1x4xi32>
  return %0 : tensor<1x4xi32>
}

// CHECK-LABEL: @floats
// CHECK: graph.conv {{.*}} {groups = 4
func.func @floats(%x: tensor<1x8xf32>) -> tensor<1x4xf32> {
  %w = graph.constant dense<3.0> : tensor<4x2xf32>
  %0 = graph.conv %x, %w {groups = 4} : (tensor<1x8xf32>, tensor<4x2xf32>) -> tensor<1x4xf32>
  return %0 : tensor<1x4xf32>
}

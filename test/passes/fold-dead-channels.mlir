// RUN: qcompile-opt %s --fold-dead-channels | FileCheck %s

// CHECK-LABEL: @becomes_a_bias
// CHECK: dense<{{\[}}[1], [2], [3], [4]]>
// CHECK: dense<{{\[\[}}[1, 2, 4, 5]]]>
// CHECK: %[[BIAS:.*]] = graph.constant dense<21>
// CHECK: graph.binary add %{{.*}}, %[[BIAS]]
func.func @becomes_a_bias(%x: tensor<3x1xi8>) -> tensor<3x1xi32> {
  %w = graph.constant dense<[[1], [2], [0], [3], [4]]> : tensor<5x1xi8>
  %b = graph.constant dense<[[0, 0, 7, 0, 0]]> : tensor<1x5xi32>
  %v = graph.constant dense<[[[1, 2, 3, 4, 5]]]> : tensor<1x1x5xi8>
  %0 = graph.conv %x, %w : (tensor<3x1xi8>, tensor<5x1xi8>) -> tensor<3x5xi32>
  %1 = graph.binary add %0, %b : (tensor<3x5xi32>, tensor<1x5xi32>) -> tensor<3x5xi32>
  %2 = graph.shift %1 {bits = 0, min = -128, max = 127} : (tensor<3x5xi32>) -> tensor<3x5xi8>
  %3 = graph.conv %2, %v {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>}
      : (tensor<3x5xi8>, tensor<1x1x5xi8>) -> tensor<3x1xi32>
  return %3 : tensor<3x1xi32>
}

// CHECK-LABEL: @padding_tells_the_border_apart
// CHECK: graph.shift {{.*}} -> tensor<3x5xi8>
func.func @padding_tells_the_border_apart(%x: tensor<3x1xi8>) -> tensor<4x1xi32> {
  %w = graph.constant dense<[[1], [2], [0], [3], [4]]> : tensor<5x1xi8>
  %b = graph.constant dense<[[0, 0, 7, 0, 0]]> : tensor<1x5xi32>
  %v = graph.constant dense<[[[1, 2, 3, 4, 5]]]> : tensor<1x1x5xi8>
  %0 = graph.conv %x, %w : (tensor<3x1xi8>, tensor<5x1xi8>) -> tensor<3x5xi32>
  %1 = graph.binary add %0, %b : (tensor<3x5xi32>, tensor<1x5xi32>) -> tensor<3x5xi32>
  %2 = graph.shift %1 {bits = 0, min = -128, max = 127} : (tensor<3x5xi32>) -> tensor<3x5xi8>
  %3 = graph.conv %2, %v {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 1, 0>}
      : (tensor<3x5xi8>, tensor<1x1x5xi8>) -> tensor<4x1xi32>
  return %3 : tensor<4x1xi32>
}

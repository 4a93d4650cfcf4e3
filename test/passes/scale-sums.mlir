// RUN: qcompile-opt %s --scale-sums | FileCheck %s

// Each filter's weights total 8 * 3, which the zero point multiplies.
// CHECK-LABEL: @by_token
// CHECK: %[[ZERO:.*]] = graph.widen %arg2
// CHECK: %[[SUMS:.*]] = graph.conv %arg0, {{.*}} -> tensor<2x1xi32>
// CHECK: %[[TOTAL:.*]] = graph.constant dense<24>
// CHECK: %[[EXCESS:.*]] = graph.binary mul %[[ZERO]], %[[TOTAL]]
// CHECK: %[[CENTRED:.*]] = graph.binary sub %[[SUMS]], %[[EXCESS]]
// CHECK: %[[REAL:.*]] = graph.dequantize %[[CENTRED]]
// CHECK: graph.binary mul %[[REAL]], %arg1
func.func @by_token(%x: tensor<2x8xi8>, %xs: tensor<2x1xf32>, %xz: tensor<2x1xi8>) -> tensor<2x1xf32> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<0> : tensor<i32>
  %w = graph.constant dense<3> : tensor<1x8xi8>
  %0 = graph.dynamic_dequantize %x, %xs, %xz : (tensor<2x8xi8>, tensor<2x1xf32>, tensor<2x1xi8>) -> tensor<2x8xf32>
  %1 = graph.dequantize %w, %s, %z : (tensor<1x8xi8>, tensor<f64>, tensor<i32>) -> tensor<1x8xf32>
  %2 = graph.conv %0, %1 : (tensor<2x8xf32>, tensor<1x8xf32>) -> tensor<2x1xf32>
  return %2 : tensor<2x1xf32>
}

// CHECK-LABEL: @weights_only
// CHECK: graph.conv %arg0, {{.*}} : (tensor<2x32xf32>, tensor<1x32xi8>, tensor<1x2xf32>)
func.func @weights_only(%x: tensor<2x32xf32>) -> tensor<2x1xf32> {
  %s = graph.constant dense<[[[0.5], [2.0]]]> : tensor<1x2x1xf64>
  %z = graph.constant dense<0> : tensor<i32>
  %w = graph.constant dense<3> : tensor<1x2x16xi8>
  %0 = graph.dequantize %w, %s, %z : (tensor<1x2x16xi8>, tensor<1x2x1xf64>, tensor<i32>) -> tensor<1x2x16xf32>
  %1 = graph.reshape %0 : (tensor<1x2x16xf32>) -> tensor<1x32xf32>
  %2 = graph.conv %x, %1 : (tensor<2x32xf32>, tensor<1x32xf32>) -> tensor<2x1xf32>
  return %2 : tensor<2x1xf32>
}

// Padding stands for the zero point, which no kernel knows in advance, so it is written out.
// CHECK-LABEL: @padded
// CHECK: graph.conv {{.*}}padding = array<i64: 0, 0>{{.*}} : (tensor<6x1xi8>, tensor<1x3x1xi8>)
func.func @padded(%x: tensor<4x1xi8>, %xs: tensor<f32>, %xz: tensor<i8>) -> tensor<4x1xf32> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<0> : tensor<i32>
  %w = graph.constant dense<3> : tensor<1x3x1xi8>
  %0 = graph.dynamic_dequantize %x, %xs, %xz : (tensor<4x1xi8>, tensor<f32>, tensor<i8>) -> tensor<4x1xf32>
  %1 = graph.dequantize %w, %s, %z : (tensor<1x3x1xi8>, tensor<f64>, tensor<i32>) -> tensor<1x3x1xf32>
  %2 = graph.conv %0, %1 {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 1, 1>}
      : (tensor<4x1xf32>, tensor<1x3x1xf32>) -> tensor<4x1xf32>
  return %2 : tensor<4x1xf32>
}

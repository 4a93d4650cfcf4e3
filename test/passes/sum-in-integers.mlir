// RUN: qcompile-opt %s --sum-in-integers | FileCheck %s

// CHECK-LABEL: @linear
// CHECK: %[[W:.*]] = graph.constant dense<105>
// CHECK: %[[SUMS:.*]] = graph.conv %arg0, %[[W]] {input_zero_point = -5 : i64}
// CHECK: %[[SCALE:.*]] = graph.constant dense<2.500000e-01>
// CHECK: graph.dequantize %[[SUMS]], %[[SCALE]]
func.func @linear(%x: tensor<1x8xi8>) -> tensor<1x1xf32> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<-5> : tensor<i32>
  %w = graph.constant dense<100> : tensor<1x8xi8>
  %0 = graph.dequantize %x, %s, %z : (tensor<1x8xi8>, tensor<f64>, tensor<i32>) -> tensor<1x8xf32>
  %1 = graph.dequantize %w, %s, %z : (tensor<1x8xi8>, tensor<f64>, tensor<i32>) -> tensor<1x8xf32>
  %2 = graph.conv %0, %1 : (tensor<1x8xf32>, tensor<1x8xf32>) -> tensor<1x1xf32>
  return %2 : tensor<1x1xf32>
}

// The zero point counts once for each tap that is not padding.
// CHECK-LABEL: @pool
// CHECK: graph.pool sum %arg0 {{.*}} -> tensor<3x1xi32>
// CHECK: graph.constant dense<{{\[}}[-10], [-15], [-10]]>
func.func @pool(%x: tensor<3x1xi8>) -> tensor<3x1xf32> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<-5> : tensor<i32>
  %0 = graph.dequantize %x, %s, %z : (tensor<3x1xi8>, tensor<f64>, tensor<i32>) -> tensor<3x1xf32>
  %1 = graph.pool sum %0 {sizes = array<i64: 3>, strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 1, 1>}
      : (tensor<3x1xf32>) -> tensor<3x1xf32>
  return %1 : tensor<3x1xf32>
}

// CHECK-LABEL: @weights_need_nine_bits
// CHECK: graph.conv {{.*}} -> tensor<1x1xf32>
func.func @weights_need_nine_bits(%x: tensor<1x8xi8>) -> tensor<1x1xf32> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<-5> : tensor<i32>
  %w = graph.constant dense<123> : tensor<1x8xi8>
  %0 = graph.dequantize %x, %s, %z : (tensor<1x8xi8>, tensor<f64>, tensor<i32>) -> tensor<1x8xf32>
  %1 = graph.dequantize %w, %s, %z : (tensor<1x8xi8>, tensor<f64>, tensor<i32>) -> tensor<1x8xf32>
  %2 = graph.conv %0, %1 : (tensor<1x8xf32>, tensor<1x8xf32>) -> tensor<1x1xf32>
  return %2 : tensor<1x1xf32>
}

// CHECK-LABEL: @sum_could_overflow
// CHECK: graph.conv {{.*}} -> tensor<1x1xf32>
func.func @sum_could_overflow(%x: tensor<1x90000xi8>) -> tensor<1x1xf32> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<-5> : tensor<i32>
  %w = graph.constant dense<100> : tensor<1x90000xi8>
  %0 = graph.dequantize %x, %s, %z : (tensor<1x90000xi8>, tensor<f64>, tensor<i32>) -> tensor<1x90000xf32>
  %1 = graph.dequantize %w, %s, %z : (tensor<1x90000xi8>, tensor<f64>, tensor<i32>) -> tensor<1x90000xf32>
  %2 = graph.conv %0, %1 : (tensor<1x90000xf32>, tensor<1x90000xf32>) -> tensor<1x1xf32>
  return %2 : tensor<1x1xf32>
}

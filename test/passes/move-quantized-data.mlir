// RUN: qcompile-opt %s --move-quantized-data | FileCheck %s

// CHECK-LABEL: @pad_with_the_zero_point
// CHECK: graph.pad {{.*}} value = -5.000000e+00 {{.*}} -> tensor<6xi8>
// CHECK-NEXT: graph.dequantize
func.func @pad_with_the_zero_point(%x: tensor<4xi8>) -> tensor<6xf32> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<-5> : tensor<i32>
  %0 = graph.dequantize %x, %s, %z : (tensor<4xi8>, tensor<f64>, tensor<i32>) -> tensor<4xf32>
  %1 = graph.pad %0 {padding = array<i64: 1, 1>, value = 0.0} : (tensor<4xf32>) -> tensor<6xf32>
  return %1 : tensor<6xf32>
}

// CHECK-LABEL: @quantize_first
// CHECK: graph.quantize
// CHECK-NEXT: graph.transpose {{.*}} -> tensor<3x2xi8>
func.func @quantize_first(%x: tensor<2x3xf32>) -> tensor<3x2xi8> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<-5> : tensor<i32>
  %0 = graph.transpose %x {permutation = array<i64: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = graph.quantize even %0, %s, %z {min = -128, max = 127} : (tensor<3x2xf32>, tensor<f64>, tensor<i32>) -> tensor<3x2xi8>
  return %1 : tensor<3x2xi8>
}

// CHECK-LABEL: @filters_keep_their_scales
// CHECK: graph.dequantize {{.*}} (tensor<2x1x3xi8>, tensor<2x1x1xf64>, tensor<i32>)
// CHECK-NEXT: return
func.func @filters_keep_their_scales(%w: tensor<2x3x1xi8>) -> tensor<2x1x3xf32> {
  %s = graph.constant dense<[[[0.5]], [[0.25]]]> : tensor<2x1x1xf64>
  %z = graph.constant dense<0> : tensor<i32>
  %0 = graph.dequantize %w, %s, %z : (tensor<2x3x1xi8>, tensor<2x1x1xf64>, tensor<i32>) -> tensor<2x3x1xf32>
  %1 = graph.reshape %0 : (tensor<2x3x1xf32>) -> tensor<2x1x3xf32>
  return %1 : tensor<2x1x3xf32>
}

// CHECK-LABEL: @scales_differ
// CHECK: graph.concat {{.*}} -> tensor<8xf32>
func.func @scales_differ(%x: tensor<4xi8>) -> tensor<8xf32> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<-5> : tensor<i32>
  %t = graph.constant dense<0.25> : tensor<f64>
  %0 = graph.dequantize %x, %s, %z : (tensor<4xi8>, tensor<f64>, tensor<i32>) -> tensor<4xf32>
  %1 = graph.dequantize %x, %t, %z : (tensor<4xi8>, tensor<f64>, tensor<i32>) -> tensor<4xf32>
  %2 = graph.concat %0, %1 {axis = 0} : (tensor<4xf32>, tensor<4xf32>) -> tensor<8xf32>
  return %2 : tensor<8xf32>
}

// CHECK-LABEL: @picks_and_finds_codes
// CHECK: %[[PICKED:.*]] = graph.resample %arg0
// CHECK-NEXT: graph.position max %[[PICKED]]
func.func @picks_and_finds_codes(%x: tensor<4xi8>) -> tensor<1xi32> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<-5> : tensor<i32>
  %p = graph.constant dense<[[3], [0]]> : tensor<2x1xi32>
  %0 = graph.dequantize %x, %s, %z : (tensor<4xi8>, tensor<f64>, tensor<i32>) -> tensor<4xf32>
  %1 = graph.resample %0, %p {axis = 0} : (tensor<4xf32>, tensor<2x1xi32>) -> tensor<2xf32>
  %2 = graph.position max %1 {axis = 0} : (tensor<2xf32>) -> tensor<1xi32>
  return %2 : tensor<1xi32>
}

// CHECK-LABEL: @blends_floats
// CHECK: graph.dequantize
// CHECK-NEXT: graph.resample
func.func @blends_floats(%x: tensor<4xi8>) -> tensor<1xf32> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<-5> : tensor<i32>
  %p = graph.constant dense<[[3, 0]]> : tensor<1x2xi32>
  %w = graph.constant dense<0.5> : tensor<1x2xf32>
  %0 = graph.dequantize %x, %s, %z : (tensor<4xi8>, tensor<f64>, tensor<i32>) -> tensor<4xf32>
  %1 = graph.resample %0, %p, %w {axis = 0} : (tensor<4xf32>, tensor<1x2xi32>, tensor<1x2xf32>) -> tensor<1xf32>
  return %1 : tensor<1xf32>
}

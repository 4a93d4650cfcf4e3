// RUN: qcompile-opt %s --drop-float-edges | FileCheck %s

// CHECK-LABEL: @both_edges(
// CHECK-SAME: tensor<4xi8> {graph.scale = 5.000000e-01 : f64, graph.zero_point = -5 : i64})
// CHECK-SAME: -> (tensor<4xi8> {graph.scale = 5.000000e-01 : f64, graph.zero_point = -5 : i64})
// CHECK-NEXT: graph.clamp %arg0 {max = 1.270000e+02 : f64, min = -1.270000e+02 : f64}
// CHECK-NEXT: return
func.func @both_edges(%x: tensor<4xf32>) -> tensor<4xf32> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<-5> : tensor<i32>
  %0 = graph.quantize even %x, %s, %z {min = -127, max = 127} : (tensor<4xf32>, tensor<f64>, tensor<i32>) -> tensor<4xi8>
  %1 = graph.dequantize %0, %s, %z : (tensor<4xi8>, tensor<f64>, tensor<i32>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: @also_read_as_floats(%arg0: tensor<4xf32>) -> (tensor<4xi8>, tensor<4xf32>)
func.func @also_read_as_floats(%x: tensor<4xf32>) -> (tensor<4xi8>, tensor<4xf32>) {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<-5> : tensor<i32>
  %0 = graph.quantize even %x, %s, %z {min = -128, max = 127} : (tensor<4xf32>, tensor<f64>, tensor<i32>) -> tensor<4xi8>
  return %0, %x : tensor<4xi8>, tensor<4xf32>
}

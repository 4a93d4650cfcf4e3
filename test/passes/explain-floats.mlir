// RUN: qcompile-opt %s --explain-floats | FileCheck %s

// CHECK-LABEL: @reasons
// CHECK-NOT: why_float
// CHECK: graph.unary exp {{.*}} "its result is not quantized before second reads it"
// CHECK-NEXT: graph.unary tanh {{.*}} "its input comes from first in float"
// CHECK-NEXT: graph.conv {{.*}} "its weights are not quantized"
// CHECK-NEXT: graph.unary erf {{.*}} "its input is not quantized"
// CHECK-NOT: why_float
func.func @reasons(%x: tensor<4xi8>, %y: tensor<4xf32>) -> (tensor<4xf32>, tensor<1xf32>, tensor<4xi8>) {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<-5> : tensor<i32>
  %w = graph.constant dense<1.0> : tensor<1x4xf32>
  %0 = graph.dequantize %x, %s, %z : (tensor<4xi8>, tensor<f64>, tensor<i32>) -> tensor<4xf32>
  %1 = graph.unary exp %0 : (tensor<4xf32>) -> tensor<4xf32> loc("first")
  %2 = graph.unary tanh %1 : (tensor<4xf32>) -> tensor<4xf32> loc("second")
  %3 = graph.conv %0, %w : (tensor<4xf32>, tensor<1x4xf32>) -> tensor<1xf32>
  %4 = graph.unary erf %y : (tensor<4xf32>) -> tensor<4xf32>
  %5 = graph.quantize even %4, %s, %z {min = -128, max = 127} : (tensor<4xf32>, tensor<f64>, tensor<i32>) -> tensor<4xi8>
  return %2, %3, %5 : tensor<4xf32>, tensor<1xf32>, tensor<4xi8>
}

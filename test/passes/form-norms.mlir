// RUN: qcompile-opt %s --form-norms | FileCheck %s

// CHECK-LABEL: @rms
// CHECK-NEXT: graph.normalize %arg0 {epsilon = 2.5
// CHECK-NEXT: return
func.func @rms(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %count = graph.constant dense<4.0> : tensor<f32>
  %epsilon = graph.constant dense<0.25> : tensor<f32>
  %0 = graph.binary mul %x, %x : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  %1 = graph.reduce sum %0 {axes = array<i64: 1>} : (tensor<2x4xf32>) -> tensor<2x1xf32>
  %2 = graph.binary div %1, %count : (tensor<2x1xf32>, tensor<f32>) -> tensor<2x1xf32>
  %3 = graph.binary add %2, %epsilon : (tensor<2x1xf32>, tensor<f32>) -> tensor<2x1xf32>
  %4 = graph.unary sqrt %3 : (tensor<2x1xf32>) -> tensor<2x1xf32>
  %5 = graph.binary div %x, %4 : (tensor<2x4xf32>, tensor<2x1xf32>) -> tensor<2x4xf32>
  return %5 : tensor<2x4xf32>
}

// CHECK-LABEL: @not_the_mean
// CHECK-NOT: graph.normalize
func.func @not_the_mean(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %count = graph.constant dense<3.0> : tensor<f32>
  %epsilon = graph.constant dense<0.25> : tensor<f32>
  %0 = graph.binary mul %x, %x : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  %1 = graph.reduce sum %0 {axes = array<i64: 1>} : (tensor<2x4xf32>) -> tensor<2x1xf32>
  %2 = graph.binary div %1, %count : (tensor<2x1xf32>, tensor<f32>) -> tensor<2x1xf32>
  %3 = graph.binary add %2, %epsilon : (tensor<2x1xf32>, tensor<f32>) -> tensor<2x1xf32>
  %4 = graph.unary sqrt %3 : (tensor<2x1xf32>) -> tensor<2x1xf32>
  %5 = graph.binary div %x, %4 : (tensor<2x4xf32>, tensor<2x1xf32>) -> tensor<2x4xf32>
  return %5 : tensor<2x4xf32>
}

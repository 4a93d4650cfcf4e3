// RUN: qcompile-opt %s --swap-rotary-halves | FileCheck %s

// CHECK-LABEL: @rotary
// CHECK-NOT: graph.concat
// CHECK: graph.slice {{.*}} {starts = array<i64: 0, 1, 0>, steps = array<i64: 1, -1, 1>}
// CHECK-NOT: graph.concat
func.func @rotary(%x: tensor<3x4xf32>, %cos: tensor<1x4xf32>, %sin: tensor<1x4xf32>) -> tensor<3x4xf32> {
  %sign = graph.constant dense<-1.0> : tensor<f32>
  %low = graph.slice %x {starts = array<i64: 0, 0>, steps = array<i64: 1, 1>} : (tensor<3x4xf32>) -> tensor<3x2xf32>
  %high = graph.slice %x {starts = array<i64: 0, 2>, steps = array<i64: 1, 1>} : (tensor<3x4xf32>) -> tensor<3x2xf32>
  %0 = graph.binary mul %high, %sign : (tensor<3x2xf32>, tensor<f32>) -> tensor<3x2xf32>
  %1 = graph.concat %0, %low {axis = 1} : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x4xf32>
  %2 = graph.binary mul %x, %cos : (tensor<3x4xf32>, tensor<1x4xf32>) -> tensor<3x4xf32>
  %3 = graph.binary mul %1, %sin : (tensor<3x4xf32>, tensor<1x4xf32>) -> tensor<3x4xf32>
  %4 = graph.binary add %2, %3 : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  return %4 : tensor<3x4xf32>
}

// CHECK-LABEL: @other_factor
// CHECK: graph.concat
func.func @other_factor(%x: tensor<3x4xf32>, %cos: tensor<1x4xf32>, %sin: tensor<1x4xf32>) -> tensor<3x4xf32> {
  %sign = graph.constant dense<-2.0> : tensor<f32>
  %low = graph.slice %x {starts = array<i64: 0, 0>, steps = array<i64: 1, 1>} : (tensor<3x4xf32>) -> tensor<3x2xf32>
  %high = graph.slice %x {starts = array<i64: 0, 2>, steps = array<i64: 1, 1>} : (tensor<3x4xf32>) -> tensor<3x2xf32>
  %0 = graph.binary mul %high, %sign : (tensor<3x2xf32>, tensor<f32>) -> tensor<3x2xf32>
  %1 = graph.concat %0, %low {axis = 1} : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x4xf32>
  %2 = graph.binary mul %x, %cos : (tensor<3x4xf32>, tensor<1x4xf32>) -> tensor<3x4xf32>
  %3 = graph.binary mul %1, %sin : (tensor<3x4xf32>, tensor<1x4xf32>) -> tensor<3x4xf32>
  %4 = graph.binary add %2, %3 : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  return %4 : tensor<3x4xf32>
}

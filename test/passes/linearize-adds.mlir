// RUN: qcompile-opt %s --linearize-adds | FileCheck %s

// CHECK-LABEL: @no_sum_is_a_tie
// CHECK: graph.constant dense<8388608>
// CHECK: graph.constant dense<4194304>
// CHECK: graph.shift {{.*}} {bits = 24 : i64, max = 127 : i64, min = -128 : i64}
func.func @no_sum_is_a_tie(%x: tensor<4xi8>, %y: tensor<4xi8>) -> tensor<4xi8> {
  %a = graph.constant dense<0.5> : tensor<f32>
  %b = graph.constant dense<0.25> : tensor<f32>
  %c = graph.constant dense<0.125> : tensor<f32>
  %0 = graph.requantize(%x, %y) * (%a, %b) + %c {zero_point = 3, min = -128, max = 127}
      : (tensor<4xi8>, tensor<4xi8>), (tensor<f32>, tensor<f32>), tensor<f32> -> tensor<4xi8>
  return %0 : tensor<4xi8>
}

// Ties go up or down by the result's parity, which no line can follow.
// CHECK-LABEL: @ties_to_even
// CHECK: graph.requantize
func.func @ties_to_even(%x: tensor<4xi8>, %y: tensor<4xi8>) -> tensor<4xi8> {
  %a = graph.constant dense<0.5> : tensor<f32>
  %b = graph.constant dense<0.25> : tensor<f32>
  %c = graph.constant dense<0.0> : tensor<f32>
  %0 = graph.requantize(%x, %y) * (%a, %b) + %c {zero_point = 3, min = -128, max = 127}
      : (tensor<4xi8>, tensor<4xi8>), (tensor<f32>, tensor<f32>), tensor<f32> -> tensor<4xi8>
  return %0 : tensor<4xi8>
}

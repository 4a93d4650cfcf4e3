// RUN: qcompile-opt %s --merge-padding | FileCheck %s

// CHECK-LABEL: @real_zeros
// CHECK-NEXT: graph.conv %arg0, {{.*}} input_zero_point = -5 : i64, padding = array<i64: 1, 2>
func.func @real_zeros(%x: tensor<4x1xi8>, %w: tensor<1x3x1xi8>) -> tensor<5x1xi32> {
  %0 = graph.pad %x {padding = array<i64: 1, 2, 0, 0>, value = -5.0} : (tensor<4x1xi8>) -> tensor<7x1xi8>
  %1 = graph.conv %0, %w {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>, input_zero_point = -5}
      : (tensor<7x1xi8>, tensor<1x3x1xi8>) -> tensor<5x1xi32>
  return %1 : tensor<5x1xi32>
}

// CHECK-LABEL: @code_zero_is_not_real_zero
// CHECK-NEXT: graph.pad
// CHECK-NEXT: padding = array<i64: 0, 0>
func.func @code_zero_is_not_real_zero(%x: tensor<4x1xi8>, %w: tensor<1x3x1xi8>) -> tensor<5x1xi32> {
  %0 = graph.pad %x {padding = array<i64: 1, 2, 0, 0>, value = 0.0} : (tensor<4x1xi8>) -> tensor<7x1xi8>
  %1 = graph.conv %0, %w {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>, input_zero_point = -5}
      : (tensor<7x1xi8>, tensor<1x3x1xi8>) -> tensor<5x1xi32>
  return %1 : tensor<5x1xi32>
}

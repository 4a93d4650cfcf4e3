// RUN: qcompile-opt %s --split-wide-convs | FileCheck %s

// The zero point 515 is 2 * 256 + 3.
// CHECK-LABEL: @wide_input
// CHECK-DAG: %[[HIGH:.*]] = graph.shift {{.*}}bits = 8{{.*}} -> tensor<2x8xi8>
// CHECK-DAG: %[[LOW:.*]] = graph.shift {{.*}}bits = 0{{.*}} -> tensor<2x8xui8>
// CHECK-DAG: %[[TWO:.*]] = graph.constant dense<2> : tensor<i32>
// CHECK-DAG: %[[THREE:.*]] = graph.constant dense<3> : tensor<i32>
// CHECK-DAG: graph.dequantize %[[HIGH]], {{.*}}, %[[TWO]]
// CHECK-DAG: graph.dequantize %[[LOW]], {{.*}}, %[[THREE]]
// CHECK-COUNT-2: graph.conv
// CHECK: graph.binary add
func.func @wide_input(%x: tensor<2x8xi16>) -> tensor<2x1xf32> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<0> : tensor<i32>
  %xz = graph.constant dense<515> : tensor<i32>
  %w = graph.constant dense<7> : tensor<1x8xi8>
  %0 = graph.dequantize %x, %s, %xz : (tensor<2x8xi16>, tensor<f64>, tensor<i32>) -> tensor<2x8xf32>
  %1 = graph.dequantize %w, %s, %z : (tensor<1x8xi8>, tensor<f64>, tensor<i32>) -> tensor<1x8xf32>
  %2 = graph.conv %0, %1 : (tensor<2x8xf32>, tensor<1x8xf32>) -> tensor<2x1xf32>
  return %2 : tensor<2x1xf32>
}

// 1000 is 4 * 256 - 24.
// CHECK-LABEL: @wide_weights
// CHECK: graph.constant dense<{{\[\[}}-24, 5]]> : tensor<1x2xi8>
// CHECK: graph.constant dense<{{\[\[}}4, 0]]> : tensor<1x2xi8>
func.func @wide_weights(%x: tensor<2x2xi8>) -> tensor<2x1xf32> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<0> : tensor<i32>
  %w = graph.constant dense<[[1000, 5]]> : tensor<1x2xi16>
  %0 = graph.dequantize %x, %s, %z : (tensor<2x2xi8>, tensor<f64>, tensor<i32>) -> tensor<2x2xf32>
  %1 = graph.dequantize %w, %s, %z : (tensor<1x2xi16>, tensor<f64>, tensor<i32>) -> tensor<1x2xf32>
  %2 = graph.conv %0, %1 : (tensor<2x2xf32>, tensor<1x2xf32>) -> tensor<2x1xf32>
  return %2 : tensor<2x1xf32>
}

// CHECK-LABEL: @wide_type_narrow_values
// CHECK: graph.conv
// CHECK-NEXT: return
func.func @wide_type_narrow_values(%x: tensor<2x2xi8>) -> tensor<2x1xf32> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<0> : tensor<i32>
  %w = graph.constant dense<[[127, -128]]> : tensor<1x2xi16>
  %0 = graph.dequantize %x, %s, %z : (tensor<2x2xi8>, tensor<f64>, tensor<i32>) -> tensor<2x2xf32>
  %1 = graph.dequantize %w, %s, %z : (tensor<1x2xi16>, tensor<f64>, tensor<i32>) -> tensor<1x2xf32>
  %2 = graph.conv %0, %1 : (tensor<2x2xf32>, tensor<1x2xf32>) -> tensor<2x1xf32>
  return %2 : tensor<2x1xf32>
}

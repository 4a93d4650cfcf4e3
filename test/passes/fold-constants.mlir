// RUN: qcompile-opt %s --fold-constants | FileCheck %s
// RUN: qcompile-opt %s --fold-constants=dequantize=true | FileCheck %s --check-prefix=ALL

// CHECK-LABEL: @chain
// CHECK-NEXT: graph.constant dense<{{\[}}[2, 6], [4, 8]]>
// CHECK-NEXT: return
func.func @chain() -> tensor<2x2xi32> {
  %0 = graph.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %1 = graph.transpose %0 {permutation = array<i64: 1, 0>} : (tensor<2x2xi32>) -> tensor<2x2xi32>
  %2 = graph.binary add %1, %1 : (tensor<2x2xi32>, tensor<2x2xi32>) -> tensor<2x2xi32>
  return %2 : tensor<2x2xi32>
}

// CHECK-LABEL: @weights_stay_quantized
// CHECK: graph.dequantize
// ALL-LABEL: @weights_stay_quantized
// ALL-NEXT: graph.constant dense<[0.000000e+00, 1.500000e+00]>
func.func @weights_stay_quantized() -> tensor<2xf32> {
  %w = graph.constant dense<[1, 4]> : tensor<2xi8>
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<1> : tensor<i32>
  %0 = graph.dequantize %w, %s, %z : (tensor<2xi8>, tensor<f64>, tensor<i32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

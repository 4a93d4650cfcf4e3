// RUN: qcompile-opt %s --form-requantize | FileCheck %s

// CHECK-LABEL: @bias_stays_fractional
// CHECK-NEXT: %[[A:.*]] = graph.constant dense<1.000000e+00>
// CHECK-NEXT: %[[B:.*]] = graph.constant dense<-4.000000e+00>
// CHECK-NEXT: %[[C:.*]] = graph.constant dense<[-1.475000e+01, -1.300000e+01]>
// CHECK-NEXT: graph.requantize(%arg0, %arg1) * (%[[A]], %[[B]]) + %[[C]] {max = 7 : i64, min = -5 : i64, zero_point = -5 : i64}
func.func @bias_stays_fractional(%x: tensor<2xi8>, %y: tensor<2xi8>) -> tensor<2xi8> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<-5> : tensor<i32>
  %t = graph.constant dense<2.0> : tensor<f64>
  %c = graph.constant dense<[0.125, 1.0]> : tensor<2xf32>
  %0 = graph.dequantize %x, %s, %z : (tensor<2xi8>, tensor<f64>, tensor<i32>) -> tensor<2xf32>
  %1 = graph.dequantize %y, %t, %z : (tensor<2xi8>, tensor<f64>, tensor<i32>) -> tensor<2xf32>
  %2 = graph.binary sub %0, %1 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %3 = graph.binary add %2, %c : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %4 = graph.clamp %3 {min = 0.0, max = 6.0} : (tensor<2xf32>) -> tensor<2xf32>
  %5 = graph.quantize even %4, %s, %z {min = -128, max = 127} : (tensor<2xf32>, tensor<f64>, tensor<i32>) -> tensor<2xi8>
  return %5 : tensor<2xi8>
}

// CHECK-LABEL: @not_affine
// CHECK: graph.quantize
func.func @not_affine(%x: tensor<2xi8>, %y: tensor<2xi8>) -> tensor<2xi8> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<-5> : tensor<i32>
  %t = graph.constant dense<2.0> : tensor<f64>
  %c = graph.constant dense<[0.125, 1.0]> : tensor<2xf32>
  %0 = graph.dequantize %x, %s, %z : (tensor<2xi8>, tensor<f64>, tensor<i32>) -> tensor<2xf32>
  %1 = graph.dequantize %y, %t, %z : (tensor<2xi8>, tensor<f64>, tensor<i32>) -> tensor<2xf32>
  %2 = graph.binary div %0, %1 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %3 = graph.binary add %2, %c : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %4 = graph.clamp %3 {min = 0.0, max = 6.0} : (tensor<2xf32>) -> tensor<2xf32>
  %5 = graph.quantize even %4, %s, %z {min = -128, max = 127} : (tensor<2xf32>, tensor<f64>, tensor<i32>) -> tensor<2xi8>
  return %5 : tensor<2xi8>
}

// CHECK-LABEL: @ties_away
// CHECK: graph.quantize away
func.func @ties_away(%x: tensor<2xi8>, %y: tensor<2xi8>) -> tensor<2xi8> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<-5> : tensor<i32>
  %t = graph.constant dense<2.0> : tensor<f64>
  %c = graph.constant dense<[0.125, 1.0]> : tensor<2xf32>
  %0 = graph.dequantize %x, %s, %z : (tensor<2xi8>, tensor<f64>, tensor<i32>) -> tensor<2xf32>
  %1 = graph.dequantize %y, %t, %z : (tensor<2xi8>, tensor<f64>, tensor<i32>) -> tensor<2xf32>
  %2 = graph.binary sub %0, %1 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %3 = graph.binary add %2, %c : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %4 = graph.clamp %3 {min = 0.0, max = 6.0} : (tensor<2xf32>) -> tensor<2xf32>
  %5 = graph.quantize away %4, %s, %z {min = -128, max = 127} : (tensor<2xf32>, tensor<f64>, tensor<i32>) -> tensor<2xi8>
  return %5 : tensor<2xi8>
}

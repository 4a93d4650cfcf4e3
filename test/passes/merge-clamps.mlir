// RUN: qcompile-opt %s --merge-clamps | FileCheck %s

// CHECK-LABEL: @narrows_the_range
// CHECK: graph.quantize {{.*}} {max = 7 : i64, min = -5 : i64}
// CHECK-NEXT: return
func.func @narrows_the_range(%x: tensor<4xf32>) -> tensor<4xi8> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<-5> : tensor<i32>
  %0 = graph.quantize even %x, %s, %z {min = -128, max = 127} : (tensor<4xf32>, tensor<f64>, tensor<i32>) -> tensor<4xi8>
  %1 = graph.clamp %0 {min = -5.0, max = 7.0} : (tensor<4xi8>) -> tensor<4xi8>
  return %1 : tensor<4xi8>
}

// CHECK-LABEL: @also_read_unclamped
// CHECK: graph.quantize {{.*}} {max = 127 : i64, min = -128 : i64}
// CHECK-NEXT: graph.clamp
func.func @also_read_unclamped(%x: tensor<4xf32>) -> (tensor<4xi8>, tensor<4xi8>) {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<-5> : tensor<i32>
  %0 = graph.quantize even %x, %s, %z {min = -128, max = 127} : (tensor<4xf32>, tensor<f64>, tensor<i32>) -> tensor<4xi8>
  %1 = graph.clamp %0 {min = -5.0, max = 7.0} : (tensor<4xi8>) -> tensor<4xi8>
  return %0, %1 : tensor<4xi8>, tensor<4xi8>
}

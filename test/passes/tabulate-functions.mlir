// RUN: qcompile-opt %s --tabulate-functions | FileCheck %s

// CHECK-LABEL: @uses_its_input_twice
// CHECK-NEXT: graph.lookup %arg0
// CHECK-NEXT: return
func.func @uses_its_input_twice(%x: tensor<4xi8>) -> tensor<4xi8> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<-5> : tensor<i32>
  %0 = graph.dequantize %x, %s, %z : (tensor<4xi8>, tensor<f64>, tensor<i32>) -> tensor<4xf32>
  %1 = graph.unary tanh %0 : (tensor<4xf32>) -> tensor<4xf32>
  %2 = graph.binary mul %0, %1 : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %3 = graph.quantize even %2, %s, %z {min = -128, max = 127} : (tensor<4xf32>, tensor<f64>, tensor<i32>) -> tensor<4xi8>
  return %3 : tensor<4xi8>
}

// CHECK-LABEL: @only_clamps
// CHECK-NEXT: graph.clamp %arg0 {max = 7.000000e+00 : f64, min = -5.000000e+00 : f64}
func.func @only_clamps(%x: tensor<4xi8>) -> tensor<4xi8> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<-5> : tensor<i32>
  %0 = graph.dequantize %x, %s, %z : (tensor<4xi8>, tensor<f64>, tensor<i32>) -> tensor<4xf32>
  %1 = graph.clamp %0 {min = 0.0, max = 6.0} : (tensor<4xf32>) -> tensor<4xf32>
  %2 = graph.quantize even %1, %s, %z {min = -128, max = 127} : (tensor<4xf32>, tensor<f64>, tensor<i32>) -> tensor<4xi8>
  return %2 : tensor<4xi8>
}

// CHECK-LABEL: @identity
// CHECK-NEXT: return %arg0
func.func @identity(%x: tensor<4xi8>) -> tensor<4xi8> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<-5> : tensor<i32>
  %0 = graph.dequantize %x, %s, %z : (tensor<4xi8>, tensor<f64>, tensor<i32>) -> tensor<4xf32>
  %1 = graph.quantize even %0, %s, %z {min = -128, max = 127} : (tensor<4xf32>, tensor<f64>, tensor<i32>) -> tensor<4xi8>
  return %1 : tensor<4xi8>
}

// CHECK-LABEL: @depends_on_the_position
// CHECK: graph.quantize
func.func @depends_on_the_position(%x: tensor<2xi8>) -> tensor<2xi8> {
  %s = graph.constant dense<0.5> : tensor<f64>
  %z = graph.constant dense<-5> : tensor<i32>
  %c = graph.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %0 = graph.dequantize %x, %s, %z : (tensor<2xi8>, tensor<f64>, tensor<i32>) -> tensor<2xf32>
  %1 = graph.binary mul %0, %c : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %2 = graph.quantize even %1, %s, %z {min = -128, max = 127} : (tensor<2xf32>, tensor<f64>, tensor<i32>) -> tensor<2xi8>
  return %2 : tensor<2xi8>
}

// CHECK-LABEL: @two_integer_steps
// CHECK-NEXT: graph.lookup %arg0
// CHECK-NEXT: return
func.func @two_integer_steps(%x: tensor<4xi8>) -> tensor<4xi8> {
  %m = graph.constant dense<1500000000> : tensor<i32>
  %s = graph.constant dense<-1> : tensor<i32>
  %0 = graph.rescale %x, %m, %s {zero_point = 3, min = -128, max = 127} : (tensor<4xi8>, tensor<i32>, tensor<i32>) -> tensor<4xi8>
  %1 = graph.rescale %0, %m, %s {zero_point = 5, min = -128, max = 127} : (tensor<4xi8>, tensor<i32>, tensor<i32>) -> tensor<4xi8>
  return %1 : tensor<4xi8>
}

// CHECK-LABEL: @only_flips_the_sign_bit
// CHECK-NOT: graph.lookup
func.func @only_flips_the_sign_bit(%x: tensor<4xui8>) -> tensor<4xi8> {
  %m = graph.constant dense<1073741824> : tensor<i32>
  %s = graph.constant dense<1> : tensor<i32>
  %0 = graph.rescale %x, %m, %s {zero_point = -128, min = -128, max = 127} : (tensor<4xui8>, tensor<i32>, tensor<i32>) -> tensor<4xi8>
  return %0 : tensor<4xi8>
}

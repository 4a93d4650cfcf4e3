// RUN: qcompile-opt %s --place-results | FileCheck %s

// CHECK-LABEL: @each_result_has_a_buffer
// CHECK-COUNT-2: graph.slice %arg0
func.func @each_result_has_a_buffer(%x: tensor<4xi8>) -> (tensor<4xi8>, tensor<4xi8>) {
  return %x, %x : tensor<4xi8>, tensor<4xi8>
}

// CHECK-LABEL: @cache
// CHECK-NEXT: graph.update {{.*}} in_place
// CHECK-NEXT: graph.unary
// CHECK-NEXT: return
func.func @cache(%i: tensor<1xi32>, %x: tensor<1xf32>, %s: tensor<4xf32> {graph.state = dense<0.0> : tensor<4xf32>}) -> (tensor<4xf32>, tensor<4xf32>) {
  %0 = graph.update %s, %i, %x {axis = 0} : (tensor<4xf32>, tensor<1xi32>, tensor<1xf32>) -> tensor<4xf32>
  %1 = graph.unary exp %0 : (tensor<4xf32>) -> tensor<4xf32>
  return %1, %0 : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @old_state_is_read
// CHECK-NEXT: graph.update {{.*}} {axis = 0 : i64}
// CHECK: graph.slice %0
func.func @old_state_is_read(%i: tensor<1xi32>, %x: tensor<1xf32>, %s: tensor<4xf32> {graph.state = dense<0.0> : tensor<4xf32>}) -> (tensor<4xf32>, tensor<4xf32>) {
  %0 = graph.update %s, %i, %x {axis = 0} : (tensor<4xf32>, tensor<1xi32>, tensor<1xf32>) -> tensor<4xf32>
  %1 = graph.unary exp %s : (tensor<4xf32>) -> tensor<4xf32>
  return %1, %0 : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @output_before_a_check
// CHECK: graph.slice %0
func.func @output_before_a_check(%x: tensor<1xi32>) -> (tensor<1xi32>, tensor<1xi32>) {
  %0 = graph.binary add %x, %x : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
  %1 = graph.check %0 {min = 0, max = 3} : (tensor<1xi32>) -> tensor<1xi32>
  return %0, %1 : tensor<1xi32>, tensor<1xi32>
}

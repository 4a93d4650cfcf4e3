// RUN: qcompile-opt %s --order-effects | FileCheck %s

// CHECK-LABEL: @checks_first_and_state_last
// CHECK-NEXT: graph.binary add
// CHECK-NEXT: graph.check
// CHECK-NEXT: graph.binary mul
// CHECK-NEXT: graph.slice
func.func @checks_first_and_state_last(%x: tensor<1xi32>, %s: tensor<1xi32> {graph.state = dense<0> : tensor<1xi32>}) -> (tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) {
  %0 = graph.slice %x {starts = array<i64: 0>, steps = array<i64: 1>} : (tensor<1xi32>) -> tensor<1xi32>
  %1 = graph.binary mul %x, %s : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
  %2 = graph.binary add %x, %x : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
  %3 = graph.check %2 {min = 0, max = 3} : (tensor<1xi32>) -> tensor<1xi32>
  return %1, %3, %0 : tensor<1xi32>, tensor<1xi32>, tensor<1xi32>
}

// CHECK-LABEL: @no_effects
// CHECK-NEXT: graph.slice
// CHECK-NEXT: graph.binary mul
func.func @no_effects(%x: tensor<1xi32>) -> (tensor<1xi32>, tensor<1xi32>) {
  %0 = graph.slice %x {starts = array<i64: 0>, steps = array<i64: 1>} : (tensor<1xi32>) -> tensor<1xi32>
  %1 = graph.binary mul %x, %x : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
  return %1, %0 : tensor<1xi32>, tensor<1xi32>
}

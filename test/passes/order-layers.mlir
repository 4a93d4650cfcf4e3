// RUN: qcompile-opt %s --fuse-layers --order-layers | FileCheck %s

// CHECK-LABEL: @one_branch_at_a_time
// CHECK: graph.pad
// CHECK-NOT: graph.pad
// CHECK: graph.reduce
// CHECK: graph.pad
func.func @one_branch_at_a_time(%x: tensor<1xi8>) -> tensor<2xi8> {
  %0 = graph.pad %x {padding = array<i64: 0, 99>, value = 0.0} : (tensor<1xi8>) -> tensor<100xi8>
  %1 = graph.pad %x {padding = array<i64: 0, 49>, value = 0.0} : (tensor<1xi8>) -> tensor<50xi8>
  %2 = graph.reduce max %0 {axes = array<i64: 0>} : (tensor<100xi8>) -> tensor<1xi8>
  %3 = graph.reduce max %1 {axes = array<i64: 0>} : (tensor<50xi8>) -> tensor<1xi8>
  %4 = graph.concat %2, %3 {axis = 0} : (tensor<1xi8>, tensor<1xi8>) -> tensor<2xi8>
  return %4 : tensor<2xi8>
}

// CHECK-LABEL: @already_as_good
// CHECK: graph.pad {{.*}} tensor<100xi8>
// CHECK: graph.pad {{.*}} tensor<50xi8>
func.func @already_as_good(%x: tensor<1xi8>) -> tensor<2xi8> {
  %0 = graph.pad %x {padding = array<i64: 0, 99>, value = 0.0} : (tensor<1xi8>) -> tensor<100xi8>
  %2 = graph.reduce max %0 {axes = array<i64: 0>} : (tensor<100xi8>) -> tensor<1xi8>
  %1 = graph.pad %x {padding = array<i64: 0, 49>, value = 0.0} : (tensor<1xi8>) -> tensor<50xi8>
  %3 = graph.reduce max %1 {axes = array<i64: 0>} : (tensor<50xi8>) -> tensor<1xi8>
  %4 = graph.concat %2, %3 {axis = 0} : (tensor<1xi8>, tensor<1xi8>) -> tensor<2xi8>
  return %4 : tensor<2xi8>
}

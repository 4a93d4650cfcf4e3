// RUN: qcompile-opt %s --merge-kernels | FileCheck %s

// CHECK: func.func private @ones
// CHECK-NOT: @ones_again
// CHECK: func.func private @twos
// CHECK-COUNT-2: kernel.launch @ones(
// CHECK: kernel.launch @twos(
func.func private @ones(%to: !kernel.ptr<i8> {kernel.written}, %first: index, %last: index) {
  kernel.fill %to, %last {value = 1.0} : (!kernel.ptr<i8>, index) -> ()
  return
}
func.func private @ones_again(%to: !kernel.ptr<i8> {kernel.written}, %first: index, %last: index) {
  kernel.fill %to, %last {value = 1.0} : (!kernel.ptr<i8>, index) -> ()
  return
}
func.func private @twos(%to: !kernel.ptr<i8> {kernel.written}, %first: index, %last: index) {
  kernel.fill %to, %last {value = 2.0} : (!kernel.ptr<i8>, index) -> ()
  return
}
func.func @model(%out: !kernel.ptr<i8>) {
  kernel.launch @ones(%out) {work = 1, output_bytes = 1, summary = "", method = ""} : !kernel.ptr<i8>
  kernel.launch @ones_again(%out) {work = 1, output_bytes = 1, summary = "", method = ""} : !kernel.ptr<i8>
  kernel.launch @twos(%out) {work = 1, output_bytes = 1, summary = "", method = ""} : !kernel.ptr<i8>
  return
}

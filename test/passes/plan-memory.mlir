// RUN: qcompile-opt %s --split-input-file --plan-memory=alignment=16 | FileCheck %s

func.func private @step(!kernel.ptr<i8>, !kernel.ptr<i8>, index, index)

// The third buffer takes the first's place. The second meets both, if only for one launch.
// CHECK: kernel.arena_bytes = 160
// CHECK-NEXT: kernel.buffer 100 at 48
// CHECK-NEXT: kernel.buffer 40 at 0
// CHECK-NEXT: kernel.buffer 64 at 48
func.func @model(%in: !kernel.ptr<i8>, %out: !kernel.ptr<i8>) {
  %a = kernel.buffer 100 : !kernel.ptr<i8>
  %b = kernel.buffer 40 : !kernel.ptr<i8>
  %c = kernel.buffer 64 : !kernel.ptr<i8>
  kernel.launch @step(%a, %in) {work = 1, output_bytes = 1, summary = "", method = ""} : !kernel.ptr<i8>, !kernel.ptr<i8>
  kernel.launch @step(%b, %a) {work = 1, output_bytes = 1, summary = "", method = ""} : !kernel.ptr<i8>, !kernel.ptr<i8>
  kernel.launch @step(%c, %b) {work = 1, output_bytes = 1, summary = "", method = ""} : !kernel.ptr<i8>, !kernel.ptr<i8>
  kernel.launch @step(%out, %c) {work = 1, output_bytes = 1, summary = "", method = ""} : !kernel.ptr<i8>, !kernel.ptr<i8>
  return
}

// -----

func.func private @step(!kernel.ptr<i8>, !kernel.ptr<i8>, index, index)

// Each row of the second buffer is written once the row of the first below it is finished with.
// CHECK: kernel.arena_bytes = 80
// CHECK-NEXT: kernel.buffer 64 at 16
// CHECK-NEXT: kernel.buffer 64 at 0
func.func @model(%in: !kernel.ptr<i8>, %out: !kernel.ptr<i8>) {
  %a = kernel.buffer 64 : !kernel.ptr<i8>
  %b = kernel.buffer 64 : !kernel.ptr<i8>
  kernel.launch @step(%a, %in) {work = 4, output_bytes = 16, summary = "", method = ""} : !kernel.ptr<i8>, !kernel.ptr<i8>
  kernel.stream [0, 0, 0, 0] {
    kernel.launch @step(%b, %a) {work = 4, output_bytes = 16, summary = "", method = "", rows = array<i64: 0, 16, 16, 0, 16, 16>} : !kernel.ptr<i8>, !kernel.ptr<i8>
  }
  kernel.launch @step(%out, %b) {work = 4, output_bytes = 16, summary = "", method = ""} : !kernel.ptr<i8>, !kernel.ptr<i8>
  return
}

// RUN: qcompile-opt %s --split-input-file --verify-diagnostics

func.func @buffer_c1() {
  // expected-error @below {{needs a positive size}}
  %0 = kernel.buffer 0 : !kernel.ptr<i8>
  return
}

// -----

func.func @weights_c1() {
  // expected-error @below {{must point to the type of its elements}}
  %0 = kernel.weights dense<1> : tensor<2xi8> -> !kernel.ptr<i32>
  return
}

// -----

func.func @launch_c1(%p: !kernel.ptr<i8>) {
  // expected-error @below {{needs a kernel that takes}}
  kernel.launch @launch_c1(%p) {work = 1, output_bytes = 1, summary = "", method = ""} : !kernel.ptr<i8>
  return
}

// -----

func.func @load_c1(%p: !kernel.ptr<i8>) {
  // expected-error @below {{moves 9 elements, but has 8 lanes}}
  %0 = kernel.load %p {count = 9} : (!kernel.ptr<i8>) -> vector<8xi32>
  return
}

// -----

func.func @broadcast_c1(%p: !kernel.ptr<i8>) {
  // expected-error @below {{cannot convert between floats and integers}}
  %0 = kernel.broadcast %p : (!kernel.ptr<i8>) -> vector<8xf32>
  return
}

// -----

func.func @store_c1(%p: !kernel.ptr<i8>, %v: vector<8xi32>) {
  // expected-error @below {{moves 0 elements}}
  kernel.store %p, %v {count = 0} : (!kernel.ptr<i8>, vector<8xi32>) -> ()
  return
}

// -----

func.func @narrow_c1(%p: !kernel.ptr<i16>, %v: vector<8xi32>) {
  // expected-error @below {{writes 1 to 4 vectors as bytes}}
  kernel.narrow %p, %v {count = 8, zero_point = 0, min = 0, max = 1} : (!kernel.ptr<i16>, vector<8xi32>) -> ()
  return
}

// -----

func.func @stage_c1(%p: !kernel.ptr<i8>, %n: index) {
  // expected-error @below {{needs rows of bytes}}
  kernel.stage %p, %n : (!kernel.ptr<i8>, index) -> ()
  return
}

// -----

func.func @dot_run_c1(%s: !kernel.sums, %p: !kernel.ptr<i16>) {
  // expected-error @below {{needs at least one dot}}
  %0 = kernel.dot_run %s, %p, %p {count = 0} : (!kernel.sums, !kernel.ptr<i16>, !kernel.ptr<i16>) -> !kernel.sums
  return
}

// -----

func.func private @k(!kernel.ptr<i8>, index, index)
func.func @launch_c2(%p: !kernel.ptr<i8>) {
  // expected-error @below {{needs a start, a step and a length}}
  kernel.launch @k(%p) {work = 1, output_bytes = 1, summary = "", method = "", rows = array<i64: 0>} : !kernel.ptr<i8>
  return
}

// -----

func.func private @k(!kernel.ptr<i8>, index, index)
func.func @stream_c1(%p: !kernel.ptr<i8>) {
  // expected-error @below {{a step for each of their items}}
  kernel.stream [0, 0] {
    kernel.launch @k(%p) {work = 1, output_bytes = 1, summary = "", method = ""} : !kernel.ptr<i8>
  }
  return
}

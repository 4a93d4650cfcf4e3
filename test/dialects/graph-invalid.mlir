// RUN: qcompile-opt %s --split-input-file --verify-diagnostics

func.func @broadcast(%x: tensor<4xf32>, %y: tensor<3xf32>) {
  // expected-error @below {{float32[3] does not broadcast to [4]}}
  %0 = graph.binary add %x, %y : (tensor<4xf32>, tensor<3xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @constant_c1() {
  // expected-error @below {{a constant must be dense}}
  %0 = graph.constant sparse<[[0]], [1]> : tensor<4xi8>
  return
}

// -----

func.func @quantize_c1(%x: tensor<4xf32>) {
  %s = graph.constant dense<0.0> : tensor<f64>
  %z = graph.constant dense<0> : tensor<i32>
  // expected-error @below {{the scale is 0; it must be positive and finite}}
  %0 = graph.quantize even %x, %s, %z {min = 0, max = 127} : (tensor<4xf32>, tensor<f64>, tensor<i32>) -> tensor<4xi8>
  return
}

// -----

func.func @quantize_c1_zero_point(%x: tensor<4xf32>) {
  %s = graph.constant dense<1.0> : tensor<f64>
  %z = graph.constant dense<300> : tensor<i32>
  // expected-error @below {{the zero point is 300}}
  %0 = graph.quantize even %x, %s, %z {min = 0, max = 127} : (tensor<4xf32>, tensor<f64>, tensor<i32>) -> tensor<4xi8>
  return
}

// -----

func.func @quantize_c2(%x: tensor<4xf32>) {
  %s = graph.constant dense<1.0> : tensor<f64>
  %z = graph.constant dense<0> : tensor<i32>
  // expected-error @below {{the range -200..127 is empty or does not fit int8}}
  %0 = graph.quantize even %x, %s, %z {min = -200, max = 127} : (tensor<4xf32>, tensor<f64>, tensor<i32>) -> tensor<4xi8>
  return
}

// -----

func.func @dequantize_c1(%x: tensor<4xi8>, %s: tensor<f64>) {
  %z = graph.constant dense<0> : tensor<i32>
  // expected-error @below {{the scale must be constant}}
  %0 = graph.dequantize %x, %s, %z : (tensor<4xi8>, tensor<f64>, tensor<i32>) -> tensor<4xf32>
  return
}

// -----

func.func @requantize_c1(%x: tensor<4xi8>) {
  %c = graph.constant dense<0x7F800000> : tensor<f32>
  // expected-error @below {{the scale or bias is inf}}
  %0 = graph.requantize(%x) * (%c) + %c {zero_point = 0, min = 0, max = 5} : (tensor<4xi8>), (tensor<f32>), tensor<f32> -> tensor<4xi8>
  return
}

// -----

func.func @requantize_c2(%x: tensor<4xi8>) {
  %c = graph.constant dense<1.0> : tensor<f32>
  // expected-error @below {{the range 6..5 is empty}}
  %0 = graph.requantize(%x) * (%c) + %c {zero_point = 0, min = 6, max = 5} : (tensor<4xi8>), (tensor<f32>), tensor<f32> -> tensor<4xi8>
  return
}

// -----

func.func @rescale_c1(%x: tensor<4xi8>) {
  %z = graph.constant dense<40> : tensor<i32>
  // expected-error @below {{is 40; it must be within 31 bits}}
  %0 = graph.rescale %x, %z, %z {zero_point = 0, min = 0, max = 5} : (tensor<4xi8>, tensor<i32>, tensor<i32>) -> tensor<4xi8>
  return
}

// -----

func.func @rescale_c2(%x: tensor<4xi8>) {
  %z = graph.constant dense<1> : tensor<i32>
  // expected-error @below {{the zero point 128 does not fit int8}}
  %0 = graph.rescale %x, %z, %z {zero_point = 128, min = 0, max = 5} : (tensor<4xi8>, tensor<i32>, tensor<i32>) -> tensor<4xi8>
  return
}

// -----

func.func @shift_c1(%x: tensor<4xi32>) {
  // expected-error @below {{cannot shift by 32 bits}}
  %0 = graph.shift %x {bits = 32, min = 0, max = 1} : (tensor<4xi32>) -> tensor<4xi8>
  return
}

// -----

func.func @shift_c2(%x: tensor<4xi32>) {
  // expected-error @below {{the range 0..200}}
  %0 = graph.shift %x {bits = 1, min = 0, max = 200} : (tensor<4xi32>) -> tensor<4xi8>
  return
}

// -----

func.func @lookup_c1(%x: tensor<4xi8>) {
  // expected-error @below {{the table must be int8[256]}}
  %0 = graph.lookup %x {table = dense<0> : tensor<255xi8>} : (tensor<4xi8>) -> tensor<4xi8>
  return
}

// -----

func.func @clamp_c1(%x: tensor<4xi8>) {
  // expected-error @below {{the range 0.5..2}}
  %0 = graph.clamp %x {min = 0.5, max = 2.0} : (tensor<4xi8>) -> tensor<4xi8>
  return
}

// -----

func.func @binary_c1(%x: tensor<4xf32>) {
  // expected-error @below {{it works on the bits of integers, not on float32[4]}}
  %0 = graph.binary mul_high %x, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @attention_c3(%q: tensor<1x1x1x8xf32>, %k: tensor<1x1x5x8xi8>, %reach: tensor<1x1x1x1xi32>) {
  // expected-error @below {{bytes with parameters for each row}}
  %0 = graph.attention %q, %k, %k, %reach {scale = 1.0}
      : (tensor<1x1x1x8xf32>, tensor<1x1x5x8xi8>, tensor<1x1x5x8xi8>, tensor<1x1x1x1xi32>) -> tensor<1x1x1x8xf32>
  return
}

// -----

func.func @top_k_c1(%x: tensor<2x4xf32>) {
  // expected-error @below {{int32[2, 5] cannot rank the rows of float32[2, 4]}}
  %0 = graph.top_k %x : (tensor<2x4xf32>) -> tensor<2x5xi32>
  return
}

// -----

func.func @suppress_c1(%scores: tensor<2x5xf32>, %boxes: tensor<4x4xf32>) {
  // expected-error @below {{the scores float32[2, 5] do not suit the boxes float32[4, 4]}}
  %0 = graph.suppress %scores, %boxes {least_score = 0.0, greatest_overlap = 0.5}
      : (tensor<2x5xf32>, tensor<4x4xf32>) -> tensor<2x3xi32>
  return
}

// -----

func.func @conv_c1(%x: tensor<5x2xi16>, %w: tensor<3x2x2xi8>) {
  // expected-error @below {{cannot multiply int16[5, 2] by weights int8[3, 2, 2]}}
  %0 = graph.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (tensor<5x2xi16>, tensor<3x2x2xi8>) -> tensor<4x3xi32>
  return
}

// -----

func.func @conv_c2(%x: tensor<5x2xi8>, %w: tensor<3x2x2xi8>) {
  // expected-error @below {{a window of [2] with strides [0]}}
  %0 = graph.conv %x, %w {strides = array<i64: 0>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (tensor<5x2xi8>, tensor<3x2x2xi8>) -> tensor<4x3xi32>
  return
}

// -----

func.func @conv_c3(%x: tensor<5x2xi8>, %w: tensor<3x2x1xi8>) {
  // expected-error @below {{weights int8[3, 2, 1] in 1 group(s) do not match 2 input channels}}
  %0 = graph.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (tensor<5x2xi8>, tensor<3x2x1xi8>) -> tensor<4x3xi32>
  return
}

// -----

func.func @conv_c4(%x: tensor<5x2xi8>, %w: tensor<3x2x2xi8>) {
  // expected-error @below {{the result is int32[5, 3], but the operands give int32[4, 3]}}
  %0 = graph.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (tensor<5x2xi8>, tensor<3x2x2xi8>) -> tensor<5x3xi32>
  return
}

// -----

func.func @conv_c5(%x: tensor<5x2xi8>, %w: tensor<3x2x2xi8>) {
  // expected-error @below {{the zero point 200 does not fit int8}}
  %0 = graph.conv %x, %w {strides = array<i64: 1>, input_zero_point = 200, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (tensor<5x2xi8>, tensor<3x2x2xi8>) -> tensor<4x3xi32>
  return
}

// -----

func.func @pool_c1(%x: tensor<4x1xi8>) {
  // expected-error @below {{reducing int8[4, 1] gives int32}}
  %0 = graph.pool sum %x {sizes = array<i64: 2>, strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (tensor<4x1xi8>) -> tensor<3x1xi8>
  return
}

// -----

func.func @pool_c2(%x: tensor<4x1xi8>) {
  // expected-error @below {{a window of [5]}}
  %0 = graph.pool sum %x {sizes = array<i64: 5>, strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (tensor<4x1xi8>) -> tensor<1x1xi32>
  return
}

// -----

func.func @pool_c3(%x: tensor<4x1xi8>) {
  // expected-error @below {{the operands give int32[3, 1]}}
  %0 = graph.pool sum %x {sizes = array<i64: 2>, strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (tensor<4x1xi8>) -> tensor<2x1xi32>
  return
}

// -----

func.func @reduce_c1(%x: tensor<4xi8>) {
  // expected-error @below {{reducing int8[4] gives int8}}
  %0 = graph.reduce max %x {axes = array<i64: 0>} : (tensor<4xi8>) -> tensor<1xi32>
  return
}

// -----

func.func @reduce_c2(%x: tensor<4xi8>) {
  // expected-error @below {{axes [1] do not ascend within int8[4]}}
  %0 = graph.reduce max %x {axes = array<i64: 1>} : (tensor<4xi8>) -> tensor<1xi8>
  return
}

// -----

func.func @softmax_c1(%x: tensor<f32>) {
  // expected-error @below {{a softmax needs an axis}}
  %0 = graph.softmax %x : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @fixed_softmax_c1(%x: tensor<4xi8>) {
  // expected-error @below {{there must be 256 exponentials}}
  %0 = graph.fixed_softmax %x {exponentials = array<i32: 1>} : (tensor<4xi8>) -> tensor<4xi8>
  return
}

// -----

func.func @fixed_softmax_c2(%x: tensor<8192xi8>) {
  // expected-error @below {{rows of 1 to 8191 values}}
  %0 = graph.fixed_softmax %x {exponentials = array<i32: 2147483647, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0>} : (tensor<8192xi8>) -> tensor<8192xi8>
  return
}

// -----

func.func @reshape_c1(%x: tensor<4xi8>) {
  // expected-error @below {{cannot reshape int8[4] to int8[5]}}
  %0 = graph.reshape %x : (tensor<4xi8>) -> tensor<5xi8>
  return
}

// -----

func.func @transpose_c1(%x: tensor<4xi8>) {
  // expected-error @below {{[1] is no order of the axes of int8[4]}}
  %0 = graph.transpose %x {permutation = array<i64: 1>} : (tensor<4xi8>) -> tensor<4xi8>
  return
}

// -----

func.func @slice_c1(%x: tensor<4xi8>) {
  // expected-error @below {{leaves int8[4]}}
  %0 = graph.slice %x {starts = array<i64: 1>, steps = array<i64: -1>} : (tensor<4xi8>) -> tensor<3xi8>
  return
}

// -----

func.func @pad_c1(%x: tensor<4xi8>) {
  // expected-error @below {{padding [-1, 1] does not suit}}
  %0 = graph.pad %x {padding = array<i64: -1, 1>, value = 0.0} : (tensor<4xi8>) -> tensor<4xi8>
  return
}

// -----

func.func @pad_c2(%x: tensor<4xi8>) {
  // expected-error @below {{cannot pad int8[4] with 128}}
  %0 = graph.pad %x {padding = array<i64: 0, 1>, value = 128.0} : (tensor<4xi8>) -> tensor<5xi8>
  return
}

// -----

func.func @concat_c1(%x: tensor<4xi8>) {
  // expected-error @below {{the operands give int8[8]}}
  %0 = graph.concat %x, %x {axis = 0} : (tensor<4xi8>, tensor<4xi8>) -> tensor<9xi8>
  return
}

// -----

func.func @layer_c1(%x: tensor<4xi8>) {
  // expected-error @below {{a layer must yield its last op}}
  %0 = graph.layer : tensor<4xi8> { graph.yield %x : tensor<4xi8> }
  return
}

// -----

func.func @layer_c2(%x: tensor<4xi8>) {
  // expected-error @below {{cannot run by rows}}
  %0 = graph.layer attributes {streamed} : tensor<4xi8> {
    %1 = graph.clamp %x {min = 0.0, max = 1.0} : (tensor<4xi8>) -> tensor<4xi8>
    graph.yield %1 : tensor<4xi8>
  }
  return
}

// -----

func.func @update_c1(%x: tensor<4x2xf32>, %i: tensor<3xi32>, %s: tensor<2x2xf32>) {
  // expected-error @below {{cannot put float32[2, 2] into float32[4, 2]}}
  %0 = graph.update %x, %i, %s {axis = 0} : (tensor<4x2xf32>, tensor<3xi32>, tensor<2x2xf32>) -> tensor<4x2xf32>
  return
}

// -----

func.func @check_c1(%x: tensor<4xi64>) {
  // expected-error @below {{the range 3..2 is empty}}
  %0 = graph.check %x {min = 3, max = 2} : (tensor<4xi64>) -> tensor<4xi32>
  return
}

// -----

func.func @sized_c1(%x: tensor<4xf32>, %n: tensor<i32> {graph.size = array<i64: 1, 3>}) {
  // expected-error @below {{has no room for the model's size}}
  %0 = graph.sized mark %x, %n {stride = 1} : (tensor<4xf32>, tensor<i32>) -> tensor<4xf32>
  return
}

// -----

func.func @attention_c2(%x: tensor<1x1x2x4xf32>, %reach: tensor<1x1x3x1xi32>) {
  // expected-error @below {{the reach int32[1, 1, 3, 1] does not suit}}
  %0 = graph.attention %x, %x, %x, %reach {scale = 1.0} : (tensor<1x1x2x4xf32>, tensor<1x1x2x4xf32>, tensor<1x1x2x4xf32>, tensor<1x1x3x1xi32>) -> tensor<1x1x2x4xf32>
  return
}

// -----

func.func @resample_c1(%x: tensor<4xf32>) {
  %p = graph.constant dense<4> : tensor<1x1xi32>
  // expected-error @below {{do not suit axis 1}}
  %0 = graph.resample %x, %p {axis = 1} : (tensor<4xf32>, tensor<1x1xi32>) -> tensor<1xf32>
  return
}

// -----

func.func @resample_c2(%x: tensor<4xf32>) {
  %p = graph.constant dense<0> : tensor<1x2xi32>
  // expected-error @below {{the weights do not suit}}
  %0 = graph.resample %x, %p {axis = 0} : (tensor<4xf32>, tensor<1x2xi32>) -> tensor<1xf32>
  return
}

// -----

func.func @position_c1(%x: tensor<4xf32>) {
  // expected-error @below {{there is no position of a sum}}
  %0 = graph.position sum %x {axis = 0} : (tensor<4xf32>) -> tensor<1xi32>
  return
}

// The brightest 2x2 patch of a picture, as the sum of its pixels.
func.func @light(%picture: tensor<1x8x8x1xi8>) -> tensor<1x1x1x1xi32> {
  %sums = graph.pool sum %picture {sizes = array<i64: 2, 2>, strides = array<i64: 1, 1>,
      dilations = array<i64: 1, 1>, padding = array<i64: 0, 0, 0, 0>}
      : (tensor<1x8x8x1xi8>) -> tensor<1x7x7x1xi32>
  %most = graph.reduce max %sums {axes = array<i64: 1, 2>}
      : (tensor<1x7x7x1xi32>) -> tensor<1x1x1x1xi32>
  return %most : tensor<1x1x1x1xi32>
}

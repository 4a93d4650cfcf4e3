#include "compiler/import/compose/TransposedConv.h"

using mlir::Value;
using namespace qc::graph;

namespace qc::compose {

TransposedConv::TransposedConv(GraphBuilder &g, Value x, Value weights, const Sliding &transposed,
                               llvm::ArrayRef<int64_t> extra, int64_t groups)
    : g(g), original(weights), transposed(transposed), groups(groups),
      filters(shapeOf(weights)[resolveAxis(0, rankOf(weights))]) {
  size_t axes = extra.size();
  if (rankOf(x) <= std::ssize(extra) || shapeOf(weights).size() != axes + 2 ||
      transposed.strides.size() != axes || transposed.dilations.size() != axes ||
      transposed.padding.size() != 2 * axes || groups < 1 || filters % groups != 0)
    fail("its weights, {}, do not suit {} in {} groups", describe(weights), describe(x), groups);
  checkShape(transposed.strides);
  checkShape(transposed.dilations);
  for (auto [i, stride] : llvm::enumerate(transposed.strides)) {
    int64_t input = shapeOf(x).take_back(axes + 1)[i], before = transposed.padding[2 * i];
    auto isModest = [](int64_t amount) {
      return -maxTensorElements <= amount && amount <= maxTensorElements;
    };
    if (before < 0 || !isModest(before) || !isModest(transposed.padding[2 * i + 1]) ||
        !isModest(extra[i]))
      fail("its padding [{}] is not supported", fmt::join(transposed.padding, ", "));
    int64_t reach = (shapeOf(weights)[1 + i] - 1) * transposed.dilations[i], more = reach / stride;
    outputs.push_back((input - 1) * stride + reach + 1 + extra[i] - before -
                      transposed.padding[2 * i + 1]);
    checkShape(outputs);
    int64_t first = std::min(before / stride, more), last = (before + outputs[i] - 1) / stride;
    taps.push_back(more + 1);
    crops.push_back(before - first * stride);
    ordinary.padding.append({more - first, std::max<int64_t>(last + 1 - input, 0)});
  }
  ordinary.strides = ordinary.dilations = Shape(axes, 1);
}

/// The filters are in the order group, position within the strides, filter.
int64_t TransposedConv::originalFilter(int64_t filter) const {
  int64_t inGroup = filters / groups;
  return filter / (inGroup * elementCount(transposed.strides)) * inGroup + filter % inGroup;
}

Tensor TransposedConv::perFilter(const Tensor &values) const {
  if (values.size() == 1)
    return values;
  if (values.size() != filters)
    fail("{} values do not suit its {} filters", values.size(), filters);
  checkShape(filters * elementCount(transposed.strides));
  return Tensor::generate(values.type(), {filters * elementCount(transposed.strides)},
                          [&](int64_t filter) { return values[originalFilter(filter)]; });
}

Tensor TransposedConv::rearranged(const Tensor &values) const {
  Shape shape = {filters * elementCount(transposed.strides)};
  shape.append(taps);
  shape.push_back(values.shape().back());
  checkShape(shape);
  Shape from = rowMajorStrides(values.shape()), to = rowMajorStrides(shape),
        phases = rowMajorStrides(transposed.strides);
  return Tensor::generate(values.type(), shape, [&](int64_t i) {
    int64_t filter = i / to[0], source = originalFilter(filter) * from[0] + i % shape.back();
    for (auto [axis, stride] : llvm::enumerate(transposed.strides)) {
      int64_t tap = i / to[1 + axis] % taps[axis], dilation = transposed.dilations[axis],
              reach = filter / (filters / groups) / phases[axis] % stride +
                      (taps[axis] - 1 - tap) * stride;
      if (reach % dilation != 0 || reach / dilation >= values.shape()[1 + axis])
        return 0.0;
      source += reach / dilation * from[1 + axis];
    }
    return values[source];
  });
}

Value TransposedConv::weights() const {
  auto dequantize = original.getDefiningOp<DequantizeOp>();
  Tensor scale = dequantize ? constantOf(dequantize.getScale()) : Tensor();
  if (!dequantize || (scale.rank() > 0 && scale.size() != scale.shape().front()))
    return g.constant(rearranged(g.elementsOf(original, "weights")));
  Tensor codes = rearranged(combine(DType::I32, g.elementsOf(dequantize.getInput(), "weights"),
                                    constantOf(dequantize.getZeroPoint()), std::minus<>()));
  scale = perFilter(scale);
  Shape shape(codes.rank(), 1);
  shape.front() = scale.size();
  return g.dequantize(g.constant(codes), scale.reshaped(shape), Tensor::scalar(DType::I32, 0));
}

Value TransposedConv::shuffled(Value sums) const {
  int64_t axes = std::ssize(outputs);
  Shape whole(shapeOf(sums).drop_back(axes + 1)), order = {0}, split = {elementCount(whole)};
  llvm::append_range(split, shapeOf(sums).take_back(axes + 1).drop_back());
  split.push_back(groups);
  split.append(transposed.strides);
  split.push_back(filters / groups);
  for (int64_t i = 0; i < axes; ++i) {
    order.append({1 + i, 2 + axes + i});
    whole.push_back(split[1 + i] * transposed.strides[i]);
  }
  order.append({1 + axes, 2 + 2 * axes});
  whole.push_back(filters);
  sums = g.reshape(g.transpose(g.reshape(sums, split), order), whole);
  for (int64_t i = 0; i < axes; ++i)
    sums = g.slice(sums, i - axes - 1, crops[i], outputs[i]);
  return sums;
}

Value TransposedConv::build(Value x, Value bias) const {
  Value sums = g.conv(x, weights(), ordinary, groups);
  return shuffled(bias ? g.add(sums, g.constant(perFilter(g.elementsOf(bias, "bias")))) : sums);
}

Value filtersFirst(GraphBuilder &g, Value weights, int64_t groups) {
  if (rankOf(weights) < 3 || groups < 1 || shapeOf(weights).front() % groups != 0)
    fail("its weights, {}, do not suit {} groups", describe(weights), groups);
  auto moved = [&](const Tensor &values) {
    Shape split(values.shape()), order = llvm::to_vector(llvm::seq(values.rank() + 1));
    split.front() /= groups;
    split.insert(split.begin(), groups);
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    Tensor result = values.reshaped(split).transposed(order);
    Shape joined(result.shape().drop_front());
    joined.front() *= groups;
    return result.reshaped(joined);
  };
  auto dequantize = weights.getDefiningOp<DequantizeOp>();
  if (!dequantize)
    return g.constant(moved(g.elementsOf(weights, "weights")));
  auto parameter = [&](Value value) {
    Tensor values = constantOf(value);
    if (values.rank() == 0)
      return values;
    Shape shape(values.shape());
    shape[0] = shape[0] == 1 ? groups : shape[0];
    shape[1] = shapeOf(weights)[1];
    return moved(values.broadcast(shape));
  };
  return g.dequantize(g.constant(moved(g.elementsOf(dequantize.getInput(), "weights"))),
                      parameter(dequantize.getScale()), parameter(dequantize.getZeroPoint()));
}

} // namespace qc::compose

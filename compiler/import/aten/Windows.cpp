// Contractions, pools and reductions. PyTorch keeps channels before the spatial axes, so each
// window stands between two transposes, which sink-layout-changes cancels.

#include "compiler/import/Indexing.h"
#include "compiler/import/TransposedConv.h"
#include "compiler/import/aten/Operators.h"

using mlir::Value;
using namespace qc::graph;

namespace qc::aten {
namespace {

Value channelsLast(const Node &n, Value x, int64_t axes) { return n.g.moveAxis(x, -axes - 1, -1); }
Value channelsFirst(const Node &n, Value x, int64_t axes) { return n.g.moveAxis(x, -1, -axes - 1); }

Value withBias(const Node &n, Value sums) {
  return n.has("bias") ? n.g.add(sums, n.tensor("bias")) : sums;
}

Sliding slidingOf(const Node &n, llvm::ArrayRef<int64_t> sizes,
                  llvm::ArrayRef<int64_t> defaultStrides) {
  int64_t axes = std::ssize(sizes);
  Sliding sliding{n.perAxis("stride", axes, defaultStrides), n.perAxis("dilation", axes, 1), {}};
  std::string mode = n.text("padding");
  Shape amounts = mode.empty() ? n.perAxis("padding", axes, {0L}) : Shape(axes, 0);
  for (auto [size, dilation, amount] : llvm::zip_equal(sizes, sliding.dilations, amounts)) {
    int64_t total = mode == "same" ? (size - 1) * dilation : 2 * amount;
    sliding.padding.append({total / 2, total - total / 2});
  }
  return sliding;
}

int64_t spatialAxes(Value weights) {
  if (rankOf(weights) != 3 && rankOf(weights) != 4)
    fail("only 1-D and 2-D convolutions are supported, and its weights are {}", describe(weights));
  return rankOf(weights) - 2;
}

Value transposedConv(const Node &n) {
  Value weights = n.tensor("weight");
  int64_t axes = spatialAxes(weights), groups = n.integer("groups", 1);
  Value x = channelsLast(n, n.self(), axes);
  TransposedConv conv(n.g, x, filtersFirst(n.g, weights, groups),
                      slidingOf(n, shapeOf(weights).drop_front(2), 1),
                      llvm::ArrayRef(n.resultShape).take_back(axes), groups);
  return channelsFirst(n, conv.build(x, n.has("bias") ? n.tensor("bias") : nullptr), axes);
}

Value conv(const Node &n) {
  if (n.integer("transposed", 0))
    return transposedConv(n);
  Value weights = n.tensor("weight");
  int64_t axes = spatialAxes(weights);
  Sliding sliding = slidingOf(n, shapeOf(weights).drop_front(2), 1);
  weights = channelsLast(n, weights, axes);
  Value sums = n.g.conv(channelsLast(n, n.self(), axes), weights, sliding, n.integer("groups", 1));
  return channelsFirst(n, withBias(n, sums), axes);
}

Value linear(const Node &n, Value x, Value weights) {
  if (rankOf(weights) != 2)
    fail("its weights must be a matrix, not {}", describe(weights));
  return n.g.conv(x, weights);
}

Value matmul(const Node &n, Value lhs, Value rhs) {
  if (n.g.isKnown(rhs) && rankOf(rhs) == 2)
    return linear(n, lhs, n.g.moveAxis(rhs, 0, -1));
  if (rankOf(lhs) == 0 || rankOf(rhs) == 0)
    fail("cannot multiply {} by {}", describe(lhs), describe(rhs));
  if (rankOf(rhs) == 1)
    rhs = n.g.reshape(rhs, {sizeOf(rhs), 1});
  if (rankOf(lhs) == 1 || rankOf(rhs) == 2)
    lhs = n.g.reshape(lhs, {sizeOf(lhs) / shapeOf(lhs).back(), shapeOf(lhs).back()});

  int64_t rank = std::max(rankOf(lhs), rankOf(rhs));
  auto batchOf = [&](Value matrices) {
    Shape batch(rank - rankOf(matrices), 1);
    llvm::append_range(batch, shapeOf(matrices).drop_back(2));
    return batch;
  };
  Shape batch = broadcastShapes(batchOf(lhs), batchOf(rhs));
  for (Value *matrices : {&lhs, &rhs}) {
    Shape shape = batch;
    llvm::append_range(shape, shapeOf(*matrices).take_back(2));
    *matrices = n.g.expand(*matrices, shape);
  }
  lhs = n.g.filled(lhs, n.g.sized().along(lhs, rank - 1), 0);
  rhs = n.g.filled(rhs, n.g.sized().along(rhs, rank - 2), 0);
  Shape shape(shapeOf(lhs));
  shape.back() = shapeOf(rhs).back();
  return n.g.reshape(n.g.create<MatmulOp>(DType::F32, shape, lhs, rhs), n.resultShape);
}

Value addmm(const Node &n) {
  if (n.number("alpha", 1) != 1 || n.number("beta", 1) != 1)
    fail("only an alpha and a beta of 1 are supported");
  return n.g.add(matmul(n, n.tensor("mat1"), n.tensor("mat2")), n.self());
}

/// A pool's arguments. `ceil_mode` adds trailing padding that never counts towards an average.
struct Pooling {
  Pooling(const Node &n, int64_t axes)
      : x(channelsLast(n, n.self(), axes)), sizes(n.perAxis("kernel_size", axes, {})),
        sliding(slidingOf(n, sizes, sizes)), overhang(axes, 0) {
    if (!n.integer("ceil_mode", 0))
      return;
    for (int64_t i = 0; i < axes; ++i) {
      WindowAxis axis{shapeOf(x).take_back(axes + 1)[i],
                      sizes[i],
                      std::max<int64_t>(sliding.strides[i], 1),
                      sliding.dilations[i],
                      sliding.padding[2 * i],
                      sliding.padding[2 * i + 1]};
      int64_t padded = axis.before + axis.input + axis.after;
      int64_t outputs = llvm::divideCeilSigned(padded - axis.span(), axis.stride) + 1;
      // The last window must start inside the input.
      outputs -= (outputs - 1) * axis.stride >= axis.before + axis.input;
      overhang[i] = std::max<int64_t>(axis.reach(outputs) - padded, 0);
      sliding.padding[2 * i + 1] += overhang[i];
    }
  }

  Tensor divisors(bool countPadding) const {
    Window window = windowOver(shapeOf(x), sizes, sliding);
    if (countPadding)
      for (auto [axis, extra] : llvm::zip_equal(window.axes, overhang)) {
        axis.input += std::exchange(axis.before, 0) + axis.after - extra;
        axis.after = extra;
      }
    return window.tapCounts().converted(DType::F32);
  }

  Value x;
  Shape sizes;
  Sliding sliding;
  Shape overhang;
};

auto maxPool(int64_t axes) {
  return [=](const Node &n) {
    Pooling pooling(n, axes);
    return channelsFirst(n, n.g.pool(Reduction::Max, pooling.x, pooling.sizes, pooling.sliding),
                         axes);
  };
}

auto averagePool(int64_t axes) {
  return [=](const Node &n) {
    Pooling pooling(n, axes);
    Value sums = n.g.pool(Reduction::Sum, pooling.x, pooling.sizes, pooling.sliding);
    Value divisors = n.has("divisor_override")
                         ? n.tensor("divisor_override")
                         : n.g.constant(pooling.divisors(n.integer("count_include_pad", 1)));
    return channelsFirst(n, n.g.div(sums, divisors), axes);
  };
}

auto adaptiveAveragePool(int64_t axes) {
  return [=](const Node &n) {
    Value x = channelsLast(n, n.self(), axes);
    Shape sizes;
    Sliding sliding{{}, Shape(axes, 1), Shape(2 * axes, 0)};
    for (auto [input, output] :
         llvm::zip(shapeOf(x).take_back(axes + 1), llvm::ArrayRef(n.resultShape).take_back(axes))) {
      int64_t size = llvm::divideCeilSigned(input, output), stride = input / output;
      // Window i covers floor(i * input / output) up to ceil((i + 1) * input / output).
      if (stride == 0 || input % output > 1)
        fail("pooling {} positions into {} needs windows of uneven sizes or strides", input,
             output);
      sizes.push_back(size);
      sliding.strides.push_back(stride);
    }
    Value sums = n.g.pool(Reduction::Sum, x, sizes, sliding);
    return channelsFirst(n, n.g.div(sums, n.g.real(static_cast<double>(elementCount(sizes)))),
                         axes);
  };
}

auto reduction(Reduction kind) {
  return [=](const Node &n) {
    Value x = n.promoted("self");
    if (kind == Reduction::Sum && dtypeOf(x) == DType::I32)
      x = narrowed(n.g, x, INT32_MAX / (sizeOf(x) / elementCount(n.resultShape)));
    return n.g.reshape(reduceOverDim(n, kind, x), n.resultShape);
  };
}

Value mean(const Node &n) {
  Value sums = reduceOverDim(n, Reduction::Sum, n.promoted("self"));
  int64_t terms = sizeOf(n.self()) / sizeOf(sums);
  Value count = n.g.real(static_cast<double>(terms));
  if (size_t crossed = n.g.sized().of(n.self()).size() - n.g.sized().of(sums).size(); crossed > 0)
    count = n.g.toFloat(functionOfSize(n.g, [&](int64_t size) {
      int64_t live = terms;
      for (size_t i = 0; i < crossed; ++i)
        live = live / n.g.sized().bound() * size;
      return live;
    }));
  return n.g.reshape(n.g.div(sums, count), n.resultShape);
}

} // namespace

Value reduceOverDim(const Node &n, Reduction kind, Value x) {
  Shape axes = n.integers("dim");
  if (axes.empty())
    axes = llvm::to_vector(llvm::seq(rankOf(x)));
  return n.g.reduce(kind, x, axes);
}

void addWindowOperators(OperatorTable &table) {
  table.add({"aten.conv1d", "aten.conv2d", "aten.convolution"}, conv);
  table.add({"aten.conv_transpose1d", "aten.conv_transpose2d"}, transposedConv);
  table.add({"aten.linear"},
            [](const Node &n) { return withBias(n, linear(n, n.self(), n.tensor("weight"))); });
  table.add({"aten.mm", "aten.bmm"},
            [](const Node &n) { return matmul(n, n.self(), n.tensor("mat2")); });
  table.add({"aten.matmul"}, [](const Node &n) { return matmul(n, n.self(), n.tensor("other")); });
  table.add({"aten.addmm"}, addmm);

  table.add({"aten.max_pool1d"}, maxPool(1));
  table.add({"aten.max_pool2d", "aten.max_pool2d_with_indices"}, maxPool(2));
  table.add({"aten.avg_pool1d"}, averagePool(1));
  table.add({"aten.avg_pool2d"}, averagePool(2));
  table.add({"aten.adaptive_avg_pool1d"}, adaptiveAveragePool(1));
  table.add({"aten.adaptive_avg_pool2d", "aten._adaptive_avg_pool2d"}, adaptiveAveragePool(2));

  table.add({"aten.mean"}, mean);
  table.add({"aten.sum"}, reduction(Reduction::Sum));
  table.add({"aten.amax"}, reduction(Reduction::Max));
  table.add({"aten.amin"}, reduction(Reduction::Min));
  table.add({"aten.softmax", "aten._softmax"},
            [](const Node &n) { return n.g.softmax(n.self(), n.integer("dim"), /*log=*/false); });
  table.add({"aten.log_softmax", "aten._log_softmax"},
            [](const Node &n) { return n.g.softmax(n.self(), n.integer("dim"), /*log=*/true); });
}

} // namespace qc::aten

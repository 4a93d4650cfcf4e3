#include "compiler/interpreter/Evaluate.h"

#include <gemmlowp/fixedpoint/fixedpoint.h>
#include <llvm/ADT/TypeSwitch.h>

#include <bit>
#include <cmath>
#include <numeric>

using namespace mlir;
using namespace qc::graph;

namespace qc::interpreter {
namespace {

/// A place in a window that is not padding.
struct Tap {
  int64_t inputPixel;
  int64_t windowPixel;
};

/// Calls `body` for each output pixel, in order, with the taps of its window.
void forEachWindow(const Window &window, function_ref<void(ArrayRef<Tap>)> body) {
  WindowAxis rows = window.rows(), columns = window.columns();
  Shape outputs = {elementCount(window.batch), rows.output(), columns.output()}, at(3);
  do {
    SmallVector<Tap> taps;
    for (int64_t i = 0; i < rows.size; ++i)
      for (int64_t j = 0; j < columns.size; ++j) {
        int64_t y = at[1] * rows.stride + i * rows.dilation - rows.before;
        int64_t x = at[2] * columns.stride + j * columns.dilation - columns.before;
        if (0 <= y && y < rows.input && 0 <= x && x < columns.input)
          taps.push_back({(at[0] * rows.input + y) * columns.input + x, i * columns.size + j});
      }
    body(taps);
  } while (advance(at, outputs));
}

/// Sums of integers are exact in a double, and wrap when they are stored.
double wrapped(double sum, DType type) {
  return type == DType::I32 ? static_cast<int32_t>(static_cast<int64_t>(sum)) : sum;
}

template <typename Factor, typename Sum>
Tensor conv(ConvOp op, const Tensor &inputTensor, const Tensor &weightTensor) {
  auto input = elementsOf<Factor>(inputTensor, static_cast<double>(op.getInputZeroPoint()));
  auto weights = elementsOf<Factor>(weightTensor);
  Window window = op.getWindow();
  int64_t filters = weightTensor.shape().front(), depth = weightTensor.shape().back();
  int64_t filterSize = weightTensor.size() / filters, filtersPerGroup = filters / op.getGroups();
  Tensor result(dtypeOf(op), shapeOf(op));
  int64_t next = 0;
  forEachWindow(window, [&](ArrayRef<Tap> taps) {
    for (int64_t filter = 0; filter < filters; ++filter) {
      Sum sum = 0;
      for (Tap tap : taps) {
        const Factor *x =
            &input[tap.inputPixel * window.channels + filter / filtersPerGroup * depth];
        const Factor *w = &weights[filter * filterSize + tap.windowPixel * depth];
        for (int64_t c = 0; c < depth; ++c)
          sum += x[c] * w[c];
      }
      result.set(next++, wrapped(sum, result.type()));
    }
  });
  return result;
}

template <typename Factor, typename Sum>
Tensor scaledLinear(ConvOp op, ArrayRef<Tensor> operands) {
  auto input = elementsOf<Factor>(operands[0], static_cast<double>(op.getInputZeroPoint()));
  auto weights = elementsOf<Factor>(operands[1]);
  auto scales = elementsOf<float>(operands[2]);
  int64_t filters = shapeOf(op).back(), depth = operands[1].shape().back(), spans = op.getSpans();
  return Tensor::generate(DType::F32, shapeOf(op), [&](int64_t i) {
    const Factor *x = &input[i / filters * depth], *w = &weights[i % filters * depth];
    float total = 0;
    for (float scale : ArrayRef(scales).slice(i % filters * spans, spans)) {
      Sum sum = 0;
      for (const Factor *end = x + depth / spans; x != end; ++x, ++w)
        sum += *x * *w;
      total += static_cast<float>(sum) * scale;
    }
    return total;
  });
}

Tensor embedding(EmbeddingOp op, ArrayRef<Tensor> operands) {
  const Tensor &indices = operands[0], &table = operands[1];
  int64_t rows = table.shape().front(), width = table.shape().back();
  Tensor scales = op.getScales() ? operands[2] : Tensor::scalar(DType::F32, 1);
  int64_t perScale = table.size() / scales.size();
  return Tensor::generate(dtypeOf(op), shapeOf(op), [&](int64_t i) {
    int64_t place =
        std::clamp<int64_t>(static_cast<int64_t>(indices[i / width]), 0, rows - 1) * width +
        i % width;
    return table[place] * scales[place / perScale];
  });
}

Tensor resample(ResampleOp op, ArrayRef<Tensor> operands) {
  const Tensor &input = operands[0], &positions = operands[1];
  int64_t width = elementCount(shapeOf(op).drop_front(op.getAxis() + 1)),
          extent = input.shape()[op.getAxis()], count = positions.shape().front(),
          taps = positions.shape().back();
  DType type = dtypeOf(op);
  auto stored = [&](double x) {
    return type == DType::F32 ? static_cast<float>(x) : wrapped(x, type);
  };
  return Tensor::generate(type, shapeOf(op), [&](int64_t i) {
    double sum = -0.0;
    for (int64_t first = i / width % count * taps; int64_t tap : llvm::seq(first, first + taps)) {
      double x = input[(i / width / count * extent +
                        std::clamp<int64_t>(static_cast<int64_t>(positions[tap]), 0, extent - 1)) *
                           width +
                       i % width],
             weight = operands.size() > 2 ? operands[2][tap] : 1;
      sum = stored(sum + (type == DType::F32 ? stored(x * weight)
                                             : static_cast<int32_t>(static_cast<int64_t>(x) *
                                                                    static_cast<int64_t>(weight))));
    }
    return sum;
  });
}

Tensor matmul(MatmulOp op, const Tensor &lhsTensor, const Tensor &rhsTensor) {
  auto lhs = elementsOf<float>(lhsTensor), rhs = elementsOf<float>(rhsTensor);
  int64_t rows = shapeOf(op).end()[-2], columns = shapeOf(op).back(),
          depth = lhsTensor.shape().back();
  return Tensor::generate(DType::F32, shapeOf(op), [&](int64_t i) {
    int64_t row = i / columns;
    float sum = 0;
    for (int64_t k = 0; k < depth; ++k)
      sum += lhs[row * depth + k] * rhs[(row / rows * depth + k) * columns + i % columns];
    return sum;
  });
}

/// The keys, or the values, in float and by head.
Tensor rowsOf(AttentionOp op, ArrayRef<Tensor> operands, size_t which) {
  Tensor rows = operands[1 + which];
  if (!op.getParameters().empty()) {
    ArrayRef<Tensor> parameters = operands.take_back(4).drop_front(2 * which);
    rows = combine(DType::F32, combine(DType::F32, rows, parameters[1], std::minus<>()),
                   parameters[0], std::multiplies<>());
  }
  return op.getByPosition() ? rows.transposed({0, 2, 1, 3}) : rows;
}

Tensor attention(AttentionOp op, ArrayRef<Tensor> operands) {
  Tensor keyRows = rowsOf(op, operands, 0);
  auto queries = elementsOf<double>(operands[0]), keys = elementsOf<double>(keyRows),
       values = elementsOf<double>(rowsOf(op, operands, 1));
  ArrayRef<int64_t> shape = shapeOf(op), keyShape = keyRows.shape();
  int64_t length = shape[2], width = shape[3], positions = keyShape[2], depth = keyShape[3];
  Tensor reach = operands[3].broadcast({shape[0], shape[1], length, 1});
  Tensor mask = (op.getMask() ? operands[4] : Tensor::scalar(DType::F32, 0))
                    .broadcast({shape[0], shape[1], length, positions});
  Tensor result(DType::F32, shape);
  double scale = op.getScale();
  for (int64_t row = 0; row < sizeOf(op) / width; ++row) {
    int64_t head = row / length / (shape[1] / keyShape[1]),
            seen = std::clamp<int64_t>(static_cast<int64_t>(reach[row]), 0, positions);
    std::vector<double> shares(seen);
    for (int64_t s = 0; s < seen; ++s) {
      for (int64_t d = 0; d < depth; ++d)
        shares[s] += queries[row * depth + d] * keys[(head * positions + s) * depth + d];
      shares[s] = static_cast<float>(shares[s] * scale + mask[row * positions + s]);
    }
    double peak = shares.empty() ? -infinity : *llvm::max_element(shares), total = 0;
    if (peak == -infinity)
      continue;
    for (double &share : shares)
      total += share = std::exp(share - peak);
    for (int64_t e = 0; e < width; ++e) {
      double sum = 0;
      for (int64_t s = 0; s < seen; ++s)
        sum += shares[s] * values[(head * positions + s) * width + e];
      result.set(row * width + e, sum / total);
    }
  }
  return result;
}

double accumulate(Reduction kind, double total, double value) {
  if (kind == Reduction::Sum)
    return total + value;
  return (kind == Reduction::Max ? total > value : total < value) ? total : value;
}

Tensor pool(PoolOp op, const Tensor &input) {
  Window window = op.getWindow();
  Tensor result(dtypeOf(op), shapeOf(op));
  int64_t next = 0;
  forEachWindow(window, [&, kind = op.getKind()](ArrayRef<Tap> taps) {
    for (int64_t channel = 0; channel < window.channels; ++channel) {
      double total = neutralOf(kind, input.type());
      for (Tap tap : taps) {
        total = accumulate(kind, total, input[tap.inputPixel * window.channels + channel]);
        total = result.type() == DType::F32 ? static_cast<float>(total) : total;
      }
      result.set(next++, wrapped(total, result.type()));
    }
  });
  return result;
}

Tensor reduce(ReduceOp op, const Tensor &input) {
  Shape strides = rowMajorStrides(shapeOf(op)), index(input.rank());
  for (int64_t axis : op.getAxes())
    strides[axis] = 0;
  Reduction kind = op.getKind();
  std::vector<double> totals(sizeOf(op), neutralOf(kind, input.type()));
  int64_t from = 0;
  do {
    int64_t to = 0;
    for (auto [position, stride] : llvm::zip_equal(index, strides))
      to += position * stride;
    totals[to] = accumulate(kind, totals[to], input[from++]);
  } while (advance(index, input.shape()));
  DType type = dtypeOf(op);
  return Tensor::generate(type, shapeOf(op), [&](int64_t i) { return wrapped(totals[i], type); });
}

Tensor position(PositionOp op, const Tensor &input) {
  int64_t width = elementCount(shapeOf(op).drop_front(op.getAxis() + 1)),
          extent = input.shape()[op.getAxis()];
  double sign = op.getKind() == Reduction::Max ? 1 : -1;
  return Tensor::generate(DType::I32, shapeOf(op), [&](int64_t i) {
    auto at = [&](int64_t k) { return sign * input[(i / width * extent + k) * width + i % width]; };
    int64_t best = 0;
    for (int64_t k = 1; k < extent; ++k)
      best = at(k) > at(best) ? k : best;
    return static_cast<double>(best);
  });
}

/// `function` rewrites one row in place.
Tensor mapRows(const Tensor &input, DType type,
               function_ref<void(MutableArrayRef<double>)> function) {
  std::vector<double> elements = elementsOf<double>(input);
  size_t width = input.shape().back();
  for (size_t start = 0; start < elements.size(); start += width)
    function({&elements[start], width});
  return Tensor::generate(type, input.shape(), [&](int64_t i) { return elements[i]; });
}

void subtract(MutableArrayRef<double> row, double amount) {
  for (double &x : row)
    x -= amount;
}

Tensor normalize(NormalizeOp op, const Tensor &input) {
  return mapRows(input, DType::F32, [&](MutableArrayRef<double> row) {
    auto width = static_cast<double>(row.size());
    if (op.getCentred())
      subtract(row, llvm::sum_of(row) / width);
    double squares = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
    double deviation = std::sqrt(squares / width + op.getEpsilon());
    for (double &x : row)
      x /= deviation;
  });
}

Tensor softmax(SoftmaxOp op, const Tensor &input) {
  return mapRows(input, DType::F32, [log = op.getLog()](MutableArrayRef<double> row) {
    subtract(row, *llvm::max_element(row));
    double sum = 0;
    for (double x : row)
      sum += std::exp(x);
    for (double &x : row)
      x = log ? x - std::log(sum) : std::exp(x) / sum;
  });
}

Tensor fixedSoftmax(FixedSoftmaxOp op, const Tensor &input) {
  using Fraction = gemmlowp::FixedPoint<int32_t, 0>;
  constexpr int sumIntegerBits = 12;
  auto exponential = [table = op.getExponentials()](double x) {
    return Fraction::FromRaw(table[static_cast<size_t>(-x)]);
  };
  double lowest = facts(dtypeOf(op)).lowest;
  return mapRows(input, dtypeOf(op), [&](MutableArrayRef<double> row) {
    subtract(row, *llvm::max_element(row));
    uint32_t sum = 0;
    for (double x : row)
      sum += gemmlowp::RoundingDivideByPOT(exponential(x).raw(), sumIntegerBits);
    int zeros = std::countl_zero(sum), shift = sumIntegerBits - zeros + 23;
    Fraction inverse = gemmlowp::one_over_one_plus_x_for_x_in_0_1(
        Fraction::FromRaw(static_cast<int32_t>((sum << zeros) - (1U << 31))));
    for (double &x : row) {
      // TFLite Micro aborts past 31 bits, where every share is under half a step.
      int32_t share =
          shift > 31 ? 0 : gemmlowp::RoundingDivideByPOT((inverse * exponential(x)).raw(), shift);
      x = lowest + std::min(share, 255);
    }
  });
}

} // namespace

Tensor evaluateReduction(Operation *op, ArrayRef<Tensor> operands) {
  return TypeSwitch<Operation *, Tensor>(op)
      .Case([&](ConvOp op) {
        if (op.getScales())
          return isFloat(op.getInput()) ? scaledLinear<float, float>(op, operands)
                                        : scaledLinear<int16_t, int64_t>(op, operands);
        return isFloat(op) ? conv<float, float>(op, operands[0], operands[1])
                           : conv<int16_t, uint32_t>(op, operands[0], operands[1]);
      })
      .Case([&](EmbeddingOp op) { return embedding(op, operands); })
      .Case([&](ResampleOp op) { return resample(op, operands); })
      .Case([&](PositionOp op) { return position(op, operands[0]); })
      .Case([&](MatmulOp op) { return matmul(op, operands[0], operands[1]); })
      .Case([&](AttentionOp op) { return attention(op, operands); })
      .Case([&](NormalizeOp op) { return normalize(op, operands[0]); })
      .Case([&](PoolOp op) { return pool(op, operands[0]); })
      .Case([&](ReduceOp op) { return reduce(op, operands[0]); })
      .Case([&](SoftmaxOp op) { return softmax(op, operands[0]); })
      .Case([&](FixedSoftmaxOp op) { return fixedSoftmax(op, operands[0]); });
}

} // namespace qc::interpreter

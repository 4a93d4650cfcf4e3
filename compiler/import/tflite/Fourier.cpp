#include "compiler/import/tflite/Fourier.h"

#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Math.h"
#include "compiler/import/tflite/Fractions.h"

#include <numbers>

using mlir::Value;
using namespace qc::compose;

namespace qc::tflite {
namespace {

/// A matrix product.
Value transformInFloat(GraphBuilder &g, Value x, int64_t length, bool isInverse) {
  Shape shape = isInverse ? Shape{length, length + 2} : Shape{length + 2, length};
  checkShape(shape);
  return g.conv(x, g.constant(Tensor::generate(DType::F32, shape, [&](int64_t i) {
    int64_t time = isInverse ? i / shape[1] : i % shape[1],
            part = isInverse ? i % shape[1] : i / shape[1];
    double angle = -2 * std::numbers::pi * static_cast<double>(part / 2 * time % length) /
                   static_cast<double>(length),
           share = !isInverse ? 1 : (part / 2 % (length / 2) ? 2 : 1) / static_cast<double>(length);
    return share * (part % 2 ? std::sin(angle) : std::cos(angle));
  })));
}

/// Rounds as KISS FFT does: each stage divides by its radix first, and numbers wrap. Pairs of reals
/// are taken as `size` complex numbers, whose parts lie along axis 1.
class FixedTransform {
public:
  FixedTransform(GraphBuilder &g, Value x, int64_t length, bool isInverse)
      : g(g), type(dtypeOf(x)), bits(static_cast<int>(8 * facts(type).bytes - 1)),
        rows(sizeOf(x) / extentOf(x, -1)), size(length / 2), isInverse(isInverse),
        step((isInverse ? 2 : -2) * std::numbers::pi / static_cast<double>(length)) {}

  Value of(Value x) const {
    Value z = g.transpose(g.reshape(x, {rows, extentOf(x, -1) / 2, 2}), {0, 2, 1});
    z = isInverse ? inStages(tangled(z)) : untangled(inStages(z));
    return g.reshape(g.transpose(z, {0, 2, 1}), withLastExtent(x, 2 * extentOf(z, -1)));
  }

private:
  Expr wrapped(Expr x) const { return bits == 31 ? x : x * 0x1p16 >> 16; }
  Value stored(Expr x) const { return saturate(x, type); }
  Expr part(Value z, int64_t which, int64_t at) const {
    return {g, g.slice(g.slice(z, 2, at, 1), 1, which, 1)};
  }
  Expr complex(double real, double imaginary) const {
    return {g, g.constant(Tensor::generate(DType::I32, {1, 2, 1},
                                           [&](int64_t i) { return i ? imaginary : real; }))};
  }

  Expr share(Expr x, int64_t parts) const {
    int64_t factor = ((int64_t{1} << bits) - 1) / parts;
    return times(x, std::ldexp(factor, 31 - bits));
  }

  /// `z * exp(i * angleAt(n))`, where `n` counts through `shape`. No angle means exactly -1.
  Expr turned(Value z, Shape shape,
              llvm::function_ref<std::optional<double>(int64_t)> angleAt) const {
    int64_t count = elementCount(shape);
    auto fraction = [&](double x) { return std::floor(0.5 + (std::exp2(bits) - 1) * x); };
    Expr own(g, z), other(g, flip(g, z, 1));
    Expr cosines = own.with(Tensor::generate(DType::I32, shape, [&](int64_t i) {
      std::optional<double> angle = angleAt(i);
      return angle ? fraction(std::cos(*angle)) : -std::exp2(bits);
    }));
    shape.insert(shape.begin(), 2);
    Expr sines = own.with(Tensor::generate(DType::I32, shape, [&](int64_t i) {
      return fraction(std::sin(angleAt(i % count).value_or(0))) * (i < count ? -1 : 1);
    }));
    if (bits < 31)
      return (own * cosines + other * sines + std::exp2(bits - 1)) * 2 >> 16;
    // Each product is rounded, and their low words say how the sum would have been.
    Expr lost = (own * cosines * 2 >> 1) + (other * sines * 2 >> 1);
    return times(own, cosines) + times(other, sines) + (((lost >> 30) + 1) >> 1);
  }

  /// Along axis 2, where the first input may have the wrong sign.
  Expr butterflies(Value z, int64_t radix, bool negatesFirst) const {
    Tensor positions(DType::I32, {2 * radix, radix}), signs(DType::I32, {2 * radix, radix});
    for (int64_t i : llvm::seq(positions.size())) {
      int64_t input = i % radix, output = i / radix % radix, part = i / (radix * radix),
              quarters = ((isInverse ? 1 : 3) * input * output * (4 / radix) + 3 * part) % 4;
      positions.set(i, static_cast<double>(quarters % 2 * radix + input));
      signs.set(i, (quarters % 3 != 0) != (negatesFirst && input == 0) ? -1 : 1);
    }
    return wrapped(
        {g, resample(g, g.reshape(z, {rows, 2 * radix, size / radix}), 1, positions, signs)});
  }

  /// Stockham's order: stages of radix 4, after at most one of radix 2, join the transforms of
  /// `span` numbers that lie along the last axis.
  Value inStages(Value z) const {
    int64_t radix = llvm::Log2_64(size) % 2 ? 2 : 4;
    z = stored(share({g, z}, radix));
    for (int64_t span = 1; span < size; span *= std::exchange(radix, 4)) {
      int64_t others = size / (radix * span);
      Shape shape = {rows, 2, radix, others, span};
      z = g.reshape(z, shape);
      if (span > 1)
        z = stored(turned(z, {radix, 1, span}, [&](int64_t i) -> std::optional<double> {
          int64_t turns = i / span * (i % span) * others;
          return i < span ? std::nullopt : std::optional(static_cast<double>(turns) * (2 * step));
        }));
      Expr sums = butterflies(z, radix, /*negatesFirst=*/span > 1);
      z = g.transpose(g.reshape(stored(others > 1 ? share(sums, 4) : sums), shape),
                      {0, 1, 3, 2, 4});
    }
    return g.reshape(z, {rows, 2, size});
  }

  /// Elements 1 to `size - 1` of either direction's result, each from itself and its mirror image.
  Values mirrored(Value z) const {
    int64_t half = size / 2;
    Expr conjugating = complex(1, -1), low = share({g, g.slice(z, 2, 1, half)}, 2),
         high = share(wrapped(Expr(g, g.slice(z, 2, size - 1, half, -1)) * conjugating), 2),
         even = low + high,
         odd = turned(stored(low - high), {half}, [&](int64_t i) {
           return step * (1 + static_cast<double>(half)) + static_cast<double>(i) * step;
         });
    auto finished = [&](Expr x) { return stored(isInverse ? wrapped(x) : x >> 1); };
    Values parts = {flip(g, finished((even - odd) * conjugating), 2)};
    if (half > 1)
      parts.insert(parts.begin(), g.slice(finished(even + odd), 2, 0, half - 1));
    return parts;
  }

  Value untangled(Value z) const {
    Expr real = share(part(z, 0, 0), 2), imaginary = share(part(z, 1, 0), 2);
    Values parts = mirrored(z);
    parts.insert(parts.begin(), stored((real + imaginary) * complex(1, 0)));
    parts.push_back(stored((real - imaginary) * complex(1, 0)));
    return g.concat(parts, 2);
  }

  Value tangled(Value z) const {
    Expr first = part(z, 0, 0), last = part(z, 0, size);
    Values parts = mirrored(z);
    parts.insert(parts.begin(), stored(share(wrapped(first + last * complex(1, -1)), 2)));
    return g.concat(parts, 2);
  }

  GraphBuilder &g;
  DType type;
  /// Of a number's fraction.
  int bits;
  int64_t rows;
  int64_t size;
  bool isInverse;
  double step;
};

} // namespace

Value realTransform(GraphBuilder &g, Value x, int64_t length, bool isInverse) {
  if (isFloat(x))
    return transformInFloat(g, x, length, isInverse);
  if (dtypeOf(x) != DType::I16 && dtypeOf(x) != DType::I32)
    fail("it transforms int16, int32 or float32, not {}", describe(x));
  return FixedTransform(g, x, length, isInverse).of(x);
}

} // namespace qc::tflite

#include "compiler/import/compose/Products.h"

#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Reductions.h"

using llvm::ArrayRef;
using mlir::Value;
using namespace qc::graph;

namespace qc::compose {
namespace {

/// For each tap along one axis, the inputs that it meets.
Values tapsAlong(GraphBuilder &g, Value x, int64_t axis, const WindowAxis &window) {
  Shape amounts(2 * rankOf(x), 0);
  axis = resolveAxis(axis, rankOf(x));
  amounts[2 * axis] = window.before;
  amounts[2 * axis + 1] = window.after;
  x = g.pad(x, amounts, 0);
  return llvm::map_to_vector(llvm::seq(window.size), [&](int64_t tap) {
    return g.slice(x, axis, tap * window.dilation, window.output(), window.stride);
  });
}

/// As a product with a matrix that has each window in a row.
Value convByPatches(GraphBuilder &g, Value x, Value weights, const Sliding &sliding,
                    int64_t groups) {
  Window window = windowOver(shapeOf(x), shapeOf(weights).drop_front().drop_back(), sliding);
  int64_t filters = extentOf(weights, 0), depth = extentOf(weights, -1),
          axes = std::ssize(window.axes);
  checkShape(groups);
  if (window.channels != groups * depth || filters % groups != 0)
    fail("its weights, {}, do not suit {} in {} groups", describe(weights), describe(x), groups);
  Shape grouped(shapeOf(x).drop_back());
  grouped.append({groups, depth});
  x = g.reshape(x, grouped);
  for (int64_t i = axes; i-- > 0;)
    x = g.concat(tapsAlong(g, x, i - axes - 2, window.axes[i]), -1);
  int64_t terms = extentOf(x, -1);
  Value rows = g.moveAxis(g.reshape(x, completed({-1, groups, terms}, sizeOf(x))), 1, 0),
        columns = g.moveAxis(g.reshape(weights, {groups, filters / groups, terms}), 1, 2);
  Value sums = isFloat(x) ? matmul(g, rows, columns) : integerMatmul(g, rows, columns);
  return g.reshape(g.moveAxis(sums, 0, 1), window.resultShape(filters));
}

/// As a sum of 2-D convs.
Value convInDepth(GraphBuilder &g, Value x, Value weights, const Sliding &sliding, int64_t groups) {
  auto [depth, rest] = sliding.splitFirst();
  Window window = windowOver({extentOf(x, -4), 1}, extentOf(weights, 1), depth);
  Value total;
  for (auto [inputs, filters] :
       llvm::zip(tapsAlong(g, x, -4, window.axes[0]), unstack(g, weights, 1))) {
    Value sums = conv(g, inputs, filters, rest, groups);
    total = total ? g.add(total, sums) : sums;
  }
  return total;
}

/// A tensor with a letter for each axis.
struct Labelled {
  Value value;
  std::string letters;

  /// With exactly these axes, of which it lacks some and sums over none.
  Value arranged(GraphBuilder &g, llvm::StringRef wanted) const {
    Shape order, shape;
    for (char letter : wanted) {
      size_t axis = letters.find(letter);
      if (axis != std::string::npos)
        order.push_back(static_cast<int64_t>(axis));
      shape.push_back(axis == std::string::npos ? 1 : shapeOf(value)[axis]);
    }
    return g.reshape(g.transpose(value, order), shape);
  }

  std::string lettersWhere(llvm::function_ref<bool(char)> passes) const {
    std::string found;
    llvm::copy_if(letters, std::back_inserter(found), passes);
    return found;
  }

  Labelled summedExcept(GraphBuilder &g, llvm::StringRef kept) const {
    Shape axes = llvm::filter_to_vector<6>(
        allAxes(value), [&](int64_t axis) { return !kept.contains(letters[axis]); });
    return {g.reshape(sum(Expr(g, value), axes), withoutAxes(shapeOf(value), axes)),
            lettersWhere([&](char letter) { return kept.contains(letter); })};
  }
};

Labelled contracted(GraphBuilder &g, Labelled lhs, Labelled rhs, const std::string &kept) {
  lhs = lhs.summedExcept(g, kept + rhs.letters);
  rhs = rhs.summedExcept(g, kept + lhs.letters);
  auto isIn = [](const std::string &letters, char letter) {
    return letters.find(letter) != std::string::npos;
  };
  std::string batch =
                  lhs.lettersWhere([&](char c) { return isIn(rhs.letters, c) && isIn(kept, c); }),
              inner = lhs.lettersWhere([&](char c) { return !isIn(kept, c); }),
              rows = lhs.lettersWhere([&](char c) { return !isIn(rhs.letters, c); }),
              columns = rhs.lettersWhere([&](char c) { return !isIn(lhs.letters, c); });
  Shape extents;
  auto matrices = [&](const Labelled &operand, const std::string &first, const std::string &second,
                      bool isLeft) {
    Value x = operand.arranged(g, batch + first + second);
    ArrayRef<int64_t> down = shapeOf(x).slice(batch.size(), first.size()),
                      across = shapeOf(x).take_back(second.size());
    Shape shape(shapeOf(x).take_front(batch.size()));
    shape.append({elementCount(down), elementCount(across)});
    llvm::append_range(extents, isLeft ? down : across);
    return g.reshape(x, shape);
  };
  Value left = matrices(lhs, rows, inner, true),
        result = matmul(g, left, matrices(rhs, inner, columns, false));
  extents.insert(extents.begin(), shapeOf(result).begin(), shapeOf(result).end() - 2);
  return {g.reshape(result, extents), batch + rows + columns};
}

/// Digits stand for the axes of an ellipsis, counted from the last.
std::string withoutEllipsis(llvm::StringRef term, int64_t axes) {
  auto [before, after] = term.split("...");
  std::string digits =
      std::string("76543210").substr(maxRank - std::clamp<int64_t>(axes, 0, maxRank));
  return term.contains("...") ? before.str() + digits + after.str() : term.str();
}

} // namespace

Value linear(GraphBuilder &g, Value x, Value weights, Value bias) {
  if (rankOf(weights) != 2)
    fail("its weights must be a matrix, not {}", describe(weights));
  Value sums = g.isKnown(weights) ? g.conv(x, weights) : matmul(g, x, g.moveAxis(weights, 0, 1));
  return bias ? g.add(sums, bias) : sums;
}

Value matmul(GraphBuilder &g, Value lhs, Value rhs) {
  if (g.isKnown(rhs) && rankOf(rhs) == 2)
    return g.conv(lhs, g.moveAxis(rhs, 0, -1));
  if (rankOf(lhs) == 0 || rankOf(rhs) == 0)
    fail("cannot multiply {} by {}", describe(lhs), describe(rhs));
  if (rankOf(rhs) == 1)
    return g.reshape(matmul(g, lhs, g.reshape(rhs, {sizeOf(rhs), 1})),
                     withoutAxes(shapeOf(lhs), -1));
  if (rankOf(lhs) != 2 && rankOf(rhs) == 2) {
    Shape shape(shapeOf(lhs));
    int64_t terms = std::exchange(shape.back(), extentOf(rhs, 1));
    return g.reshape(matmul(g, g.reshape(lhs, {sizeOf(lhs) / terms, terms}), rhs), shape);
  }
  if (rankOf(lhs) == 1)
    return g.reshape(matmul(g, g.reshape(lhs, {1, sizeOf(lhs)}), rhs),
                     withoutAxes(shapeOf(rhs), -2));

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
    *matrices = g.expand(*matrices, shape);
  }
  lhs = g.filled(lhs, g.sized().along(lhs, rank - 1), 0);
  rhs = g.filled(rhs, g.sized().along(rhs, rank - 2), 0);
  Shape shape(shapeOf(lhs));
  shape.back() = shapeOf(rhs).back();
  return g.create<MatmulOp>(DType::F32, shape, lhs, rhs);
}

/// In float, over stretches that are too short for any rounding.
Value integerMatmul(GraphBuilder &g, Value lhs, Value rhs, double largest) {
  constexpr int64_t exact = 1 << 23;
  int64_t terms = extentOf(lhs, -1), axis = rankOf(rhs) > 1 ? -2 : -1,
          stretch = exact / static_cast<int64_t>(largest * largest);
  if (terms != extentOf(rhs, axis))
    fail("cannot multiply {} by {}", describe(lhs), describe(rhs));
  Value total;
  for (int64_t start = 0; start < terms; start += stretch) {
    int64_t count = std::min(stretch, terms - start);
    Value left = g.toFloat(g.slice(lhs, -1, start, count)),
          right = g.toFloat(g.slice(rhs, axis, start, count));
    Value sums = g.rounded(matmul(g, left, right), DType::I32, -exact, exact);
    total = total ? g.add(total, sums) : sums;
  }
  return total;
}

Value einsum(GraphBuilder &g, llvm::StringRef equation, ArrayRef<Value> operands) {
  std::string text = equation.str();
  llvm::erase(text, ' ');
  auto [inputs, output] = llvm::StringRef(text).split("->");
  llvm::SmallVector<llvm::StringRef> terms;
  inputs.split(terms, ',');
  std::vector<Labelled> labelled;
  std::string all;
  int64_t spread = 0;
  auto expect = [&](bool isRight) {
    if (!isRight)
      fail("its equation does not suit its operands, or takes a diagonal");
  };
  auto isSet = [](const std::string &letters) {
    return llvm::all_of(letters, [&](char letter) { return llvm::count(letters, letter) == 1; });
  };
  expect(terms.size() == operands.size());
  for (auto [term, operand] : llvm::zip(terms, operands)) {
    int64_t own = rankOf(operand) - std::ssize(term) + 3;
    std::string letters =
        labelled.emplace_back(Labelled{operand, withoutEllipsis(term, own)}).letters;
    expect(std::ssize(letters) == rankOf(operand) && isSet(letters));
    spread = std::max(spread, term.contains("...") ? own : 0);
    all += letters;
  }
  bool isExplicit = inputs.size() < text.size();
  std::string result = withoutEllipsis(isExplicit ? output : "...", spread);
  for (char letter = 'A'; !isExplicit && letter <= 'z'; ++letter)
    if (llvm::count(all, letter) == 1)
      result += letter;
  expect(isSet(result));
  Labelled total = labelled.front();
  for (size_t i = 1; i < labelled.size(); ++i) {
    std::string kept = result;
    for (const Labelled &later : llvm::drop_begin(labelled, i + 1))
      kept += later.letters;
    total = contracted(g, total, labelled[i], kept);
  }
  return total.summedExcept(g, result).arranged(g, result);
}

Value conv(GraphBuilder &g, Value x, Value weights, const Sliding &sliding, int64_t groups) {
  if (rankOf(weights) < 3 || rankOf(weights) > 5)
    fail("a convolution has 1 to 3 axes, and its weights are {}", describe(weights));
  if (rankOf(weights) == 5)
    return convInDepth(g, x, weights, sliding, groups);
  return g.isKnown(weights) && isFloat(x) ? g.conv(x, weights, sliding, groups)
                                          : convByPatches(g, x, weights, sliding, groups);
}

Value convChannelsFirst(GraphBuilder &g, Value x, Value weights, Value bias, const Sliding &sliding,
                        int64_t groups) {
  int64_t axes = rankOf(weights) - 2;
  weights = channelsLast(g, weights, axes);
  Value sums = conv(g, channelsLast(g, x, axes), weights, sliding, groups);
  return channelsFirst(g, bias ? g.add(sums, bias) : sums, axes);
}

Shape samePadding(Value x, ArrayRef<int64_t> sizes, const Sliding &sliding, bool isOddFirst) {
  Shape padding;
  for (ArrayRef<int64_t> list : {sizes, ArrayRef(sliding.strides), ArrayRef(sliding.dilations)})
    checkShape(list);
  int64_t place = -1 - std::ssize(sizes);
  for (auto [size, stride, dilation] : llvm::zip(sizes, sliding.strides, sliding.dilations)) {
    WindowAxis axis{extentOf(x, place++), size, stride, dilation};
    int64_t total = std::max<int64_t>(
                axis.reach(llvm::divideCeilSigned(axis.input, stride)) - axis.input, 0),
            before = (total + isOddFirst) / 2;
    padding.append({before, total - before});
  }
  return padding;
}

} // namespace qc::compose

// The constraints that Graph.td numbers. Importers rely on these messages to refuse a bad file,
// so they speak of the model and not of the IR.

#include "dialects/graph/Graph.h"
#include "dialects/graph/Rows.h"
#include "dialects/graph/Sizes.h"
#include "support/Error.h"
#include "support/Text.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>

#include <cmath>
#include <numeric>

using namespace mlir;

namespace qc::graph {
namespace {

template <typename... Args>
LogicalResult refuse(Operation *op, fmt::format_string<Args...> format, Args &&...args) {
  return emitError(op->getLoc(), fmt::format(format, std::forward<Args>(args)...));
}

LogicalResult verifyResultShape(Operation *op, ArrayRef<int64_t> expected) {
  Value result = op->getResult(0);
  if (shapeOf(result) == expected)
    return success();
  return refuse(op, "the result is {}, but the operands give {}", describe(result),
                describe(dtypeOf(result), expected));
}

LogicalResult verifyRange(Operation *op, double min, double max) {
  DType type = dtypeOf(op->getResult(0));
  if (min <= max && facts(type).holds(min) && facts(type).holds(max))
    return success();
  return refuse(op, "the range {}..{} is empty or does not fit {}", min, max,
                facts(type).name.data());
}

/// Refuses `value` unless it is a constant whose elements all satisfy `isGood`.
LogicalResult verifyConstant(Operation *op, Value value, StringRef what, StringRef rule = "",
                             function_ref<bool(double)> isGood = nullptr) {
  if (!isConstant(value))
    return refuse(op, "the {} must be constant, not computed at run time", what);
  if (!isGood)
    return success();
  Tensor elements = constantOf(value);
  for (int64_t i = 0, count = elements.size(); i < count; ++i)
    if (!isGood(elements[i]))
      return refuse(op, "the {} is {}; it must be {}", what, elements[i], rule);
  return success();
}

bool isFinite(double value) { return std::isfinite(value); }

LogicalResult verifyZeroPoint(Operation *op, int64_t zeroPoint, DType type) {
  if (facts(type).holds(static_cast<double>(zeroPoint)) &&
      (zeroPoint == 0 || !facts(type).isFloat()))
    return success();
  return refuse(op, "the zero point {} does not fit {}", zeroPoint, facts(type).name.data());
}

template <typename Op>
LogicalResult verifyOutputCodes(Op op) {
  return success(succeeded(verifyRange(op, op.getMin(), op.getMax())) &&
                 succeeded(verifyZeroPoint(op, op.getZeroPoint(), dtypeOf(op))));
}

template <typename Op>
LogicalResult verifyWindow(Op op, ArrayRef<int64_t> sizes) {
  if (Window::get(shapeOf(op.getInput()), sizes, op.getStrides(), op.getDilations(),
                  op.getPadding()))
    return success();
  return refuse(op, "{}",
                describeBadWindow(shapeOf(op.getInput()), sizes, op.getStrides(), op.getDilations(),
                                  op.getPadding()));
}

LogicalResult verifySpans(Operation *op, Value weights, Value scales) {
  if (!scales)
    return success();
  ArrayRef<int64_t> shape = shapeOf(scales), matrix = shapeOf(weights);
  if (matrix.size() == 2 && shape.size() == 2 && isConstant(scales) && shape[0] == matrix[0] &&
      (shape[1] == 1 || matrix[1] % (shape[1] * ConvOp::spanUnit) == 0))
    return success();
  return refuse(op, "scales {} do not suit weights {}", describe(scales), describe(weights));
}

template <typename Op>
LogicalResult verifyReducedType(Op op) {
  DType expected = reducedType(op.getKind(), dtypeOf(op.getInput()));
  if (dtypeOf(op) == expected)
    return success();
  return refuse(op, "reducing {} gives {}", describe(op.getInput()), facts(expected).name.data());
}

} // namespace

LogicalResult verifyBroadcast(Operation *op) {
  Shape shape = broadcastShape(op->getOperands());
  for (Value operand : op->getOperands()) {
    bool fits = shapeOf(operand).size() == shape.size() || rankOf(operand) == 0;
    for (auto [own, extent] : llvm::zip(shapeOf(operand), shape))
      fits &= own == extent || own == 1;
    if (!fits)
      return refuse(op, "{} does not broadcast to [{}]", describe(operand), fmt::join(shape, ", "));
  }
  return verifyResultShape(op, shape);
}

LogicalResult ConstantOp::verify() {
  // constant C1
  return holdsElements(getValue()) ? success() : refuse(*this, "a constant must be dense");
}

LogicalResult QuantizeOp::verify() {
  // quantize C1
  auto isNormal = [](double scale) {
    return scale > 0 && std::isnormal(static_cast<float>(scale));
  };
  auto fits = [&](double zeroPoint) { return facts(dtypeOf(*this)).holds(zeroPoint); };
  if (failed(verifyConstant(*this, getScale(), "scale", "positive and finite", isNormal)) ||
      failed(verifyConstant(*this, getZeroPoint(), "zero point", "within the result's type", fits)))
    return failure();
  // quantize C2
  return verifyRange(*this, static_cast<double>(getMin()), static_cast<double>(getMax()));
}

LogicalResult DequantizeOp::verify() {
  // dequantize C1
  bool mayBeAny = isConstant(skipReshapes(getInput())) || dtypeOf(getInput()) == DType::I32;
  auto isGood = [&](double scale) { return (mayBeAny || scale > 0) && std::isfinite(scale); };
  return success(
      succeeded(verifyConstant(*this, getScale(), "scale", "positive and finite", isGood)) &&
      succeeded(verifyConstant(*this, getZeroPoint(), "zero point")));
}

LogicalResult RequantizeOp::verify() {
  // requantize C1
  if (getInputs().empty() || getNumOperands() % 2 == 0)
    return refuse(*this, "there must be at least one input, and one scale for each");
  for (Value operand : getOperands().drop_front(getInputs().size()))
    if (failed(verifyConstant(*this, operand, "scale or bias", "finite", isFinite)))
      return failure();
  // requantize C2
  return verifyOutputCodes(*this);
}

LogicalResult RescaleOp::verify() {
  // rescale C1
  auto headroom = static_cast<double>(getHeadroom());
  auto isShift = [&](double shift) {
    return headroom >= 0 && headroom <= 31 && -31 <= shift && shift <= 31 - headroom;
  };
  if (failed(verifyConstant(*this, getMultiplier(), "multiplier", "at least 0",
                            [](double multiplier) { return multiplier >= 0; })) ||
      failed(verifyConstant(*this, getShift(), "exponent of the ratio of scales", "within 31 bits",
                            isShift)) ||
      failed(verifyZeroPoint(*this, getInputZeroPoint(), dtypeOf(getInput()))))
    return failure();
  // rescale C2
  return verifyOutputCodes(*this);
}

LogicalResult ShiftOp::verify() {
  // shift C1
  if (getBits() < 0 || getBits() > 31)
    return refuse(*this, "cannot shift by {} bits", getBits());
  // shift C2
  return verifyRange(*this, static_cast<double>(getMin()), static_cast<double>(getMax()));
}

LogicalResult LookupOp::verify() {
  // lookup C1
  if (getTable().getType() != withShape(*this, {256}))
    return refuse(*this, "the table must be {}", describe(dtypeOf(*this), {256}));
  return success();
}

LogicalResult ClampOp::verify() {
  // clamp C1
  return verifyRange(*this, getMin(), getMax());
}

LogicalResult BinaryOp::verify() {
  // binary C1
  if (getKind() > BinaryKind::Div && isFloat(*this))
    return refuse(*this, "it works on the bits of integers, not on {}", describe(*this));
  return success();
}

LogicalResult CallOp::verify() {
  // call C1
  if (!isIdentifier(getCallee()))
    return refuse(*this, "\"{}\" is no name for a C function", toPrintable(getCallee()));
  double total = 0;
  ArrayRef<int64_t> rest = getOutputs();
  for (; !rest.empty() && rest[0] >= 0 && rest[0] < std::ssize(rest);
       rest = rest.drop_front(1 + rest[0]))
    total += std::accumulate(&rest[0] + 1, &rest[0] + 1 + rest[0], 1.0,
                             [](double count, int64_t extent) {
                               return extent > 0 ? count * static_cast<double>(extent) : infinity;
                             });
  if (!rest.empty() || total != static_cast<double>(sizeOf(*this)) || getInputs().empty())
    return refuse(*this, "it needs an input, and outputs that fill {}", describe(*this));
  return success();
}

LogicalResult ConvOp::verify() {
  // conv C1
  bool hasBytes = dtypeOf(getWeights()) == DType::I8;
  bool integer = isByte(getInput()) && hasBytes && dtypeOf(*this) == DType::I32;
  bool real = isFloat(getInput()) && (isFloat(getWeights()) || hasBytes) && isFloat(*this);
  bool scaled = (isByte(getInput()) || isFloat(getInput())) && hasBytes && isFloat(*this);
  if (!(getScales() ? scaled : integer || real) || rankOf(getWeights()) < 2)
    return refuse(*this, "cannot multiply {} by weights {} into {}", describe(getInput()),
                  describe(getWeights()), facts(dtypeOf(*this)).name.data());
  // conv C2
  ArrayRef<int64_t> weights = shapeOf(getWeights());
  if (failed(verifyWindow(*this, weights.drop_front().drop_back())))
    return failure();
  // conv C3
  Window window = getWindow();
  if (getGroups() < 1 || weights.front() % getGroups() != 0 ||
      weights.back() * getGroups() != window.channels)
    return refuse(*this, "weights {} in {} group(s) do not match {} input channels",
                  describe(getWeights()), getGroups(), window.channels);
  // conv C6
  if (getScales() && getGroups() != 1)
    return refuse(*this, "a conv in groups cannot have scales");
  if (failed(verifySpans(*this, getWeights(), getScales())))
    return failure();
  // conv C4, C5
  return success(succeeded(verifyResultShape(*this, window.resultShape(weights.front()))) &&
                 succeeded(verifyZeroPoint(*this, getInputZeroPoint(), dtypeOf(getInput()))));
}

LogicalResult EmbeddingOp::verify() {
  // embedding C1, C2
  bool hasRightTypes = getScales() ? dtypeOf(getTable()) == DType::I8 && isFloat(*this)
                                   : dtypeOf(getTable()) == dtypeOf(*this);
  if (rankOf(getTable()) != 2 || !hasRightTypes)
    return refuse(*this, "{} is no table of embeddings", describe(getTable()));
  Shape shape(shapeOf(getIndices()));
  shape.push_back(shapeOf(getTable()).back());
  return success(succeeded(verifyResultShape(*this, shape)) &&
                 succeeded(verifySpans(*this, getTable(), getScales())));
}

LogicalResult ResampleOp::verify() {
  // resample C1
  Shape shape(shapeOf(getInput()));
  if (getAxis() < 0 || getAxis() >= std::ssize(shape) || rankOf(getPositions()) != 2)
    return refuse(*this, "positions {} do not suit axis {} of {}", describe(getPositions()),
                  getAxis(), describe(getInput()));
  // resample C2
  Value weights = getWeights();
  if (weights ? shapeOf(weights) != shapeOf(getPositions()) || dtypeOf(weights) != dtypeOf(*this) ||
                    isFloat(weights) != isFloat(getInput())
              : shapeOf(getPositions()).back() != 1 || dtypeOf(getInput()) != dtypeOf(*this))
    return refuse(*this, "the weights do not suit the positions and the types");
  shape[getAxis()] = shapeOf(getPositions()).front();
  return verifyResultShape(*this, shape);
}

LogicalResult MatmulOp::verify() {
  // matmul C1
  Shape shape(shapeOf(getLhs()));
  ArrayRef<int64_t> rhs = shapeOf(getRhs());
  if (shape.size() < 2 || shape.size() != rhs.size() ||
      ArrayRef(shape).drop_back(2) != rhs.drop_back(2) || shape.back() != rhs.end()[-2])
    return refuse(*this, "cannot multiply {} by {}", describe(getLhs()), describe(getRhs()));
  shape.back() = rhs.back();
  return verifyResultShape(*this, shape);
}

LogicalResult AttentionOp::verify() {
  // attention C1
  ArrayRef<int64_t> q = shapeOf(getQueries()), k = shapeOf(getKeys()), v = shapeOf(getValues());
  if (q.size() != 4 || k.size() != 4 || v.size() != 4 || k[0] != q[0] ||
      q[1] % getKeyHeads() != 0 || k[3] != q[3] || v.take_front(3) != k.take_front(3))
    return refuse(*this, "queries {}, keys {} and values {} do not match", describe(getQueries()),
                  describe(getKeys()), describe(getValues()));
  // attention C2
  for (auto [operand, what, width] : {std::tuple<Value, StringRef, int64_t>(getReach(), "reach", 1),
                                      {getMask(), "mask", getPositions()}}) {
    ArrayRef<int64_t> m = operand ? shapeOf(operand) : ArrayRef<int64_t>();
    auto broadcasts = [&](int axis) { return m[axis] == 1 || m[axis] == q[axis]; };
    if (operand && (m.size() != 4 || m[3] != width || !llvm::all_of(llvm::seq(3), broadcasts)))
      return refuse(*this, "the {} {} does not suit queries {} and {} keys", what,
                    describe(operand), describe(getQueries()), getPositions());
  }
  // attention C3
  ValueRange parameters = getParameters();
  auto isSound = [&](Value rows, size_t first) {
    if (parameters.size() != 4)
      return parameters.empty() && isFloat(rows);
    Value scale = parameters[first], zeroPoint = parameters[first + 1];
    return isByte(rows) && isFloat(scale) && dtypeOf(zeroPoint) == dtypeOf(rows) &&
           shapeOf(scale) == shapeOf(zeroPoint) &&
           shapeOf(scale) == ArrayRef(Shape{k[0], k[1], k[2], 1});
  };
  if (!isSound(getKeys(), 0) || !isSound(getValues(), 2) || (getMask() && !isFloat(getMask())))
    return refuse(*this,
                  "it takes floats, or keys and values in bytes with parameters for each row");
  return verifyResultShape(*this, {q[0], q[1], q[2], v[3]});
}

LogicalResult PoolOp::verify() {
  // pool C1, C2
  if (failed(verifyReducedType(*this)) || failed(verifyWindow(*this, getSizes())))
    return failure();
  // pool C3
  return verifyResultShape(*this, getWindow().resultShape(getWindow().channels));
}

LogicalResult ReduceOp::verify() {
  // reduce C1
  if (failed(verifyReducedType(*this)))
    return failure();
  // reduce C2
  Shape shape(shapeOf(getInput()));
  int64_t previous = -1;
  for (int64_t axis : getAxes()) {
    if (axis <= previous || axis >= std::ssize(shape))
      return refuse(*this, "axes [{}] do not ascend within {}", fmt::join(getAxes(), ", "),
                    describe(getInput()));
    shape[previous = axis] = 1;
  }
  return verifyResultShape(*this, shape);
}

LogicalResult PositionOp::verify() {
  // position C1
  Shape shape(shapeOf(getInput()));
  if (getKind() == Reduction::Sum || getAxis() < 0 || getAxis() >= std::ssize(shape))
    return refuse(*this, "there is no position of a {} along axis {} of {}",
                  stringifyEnum(getKind()), getAxis(), describe(getInput()));
  shape[getAxis()] = 1;
  return verifyResultShape(*this, shape);
}

LogicalResult TopKOp::verify() {
  // top_k C1
  ArrayRef<int64_t> input = shapeOf(getInput()), result = shapeOf(*this);
  if (input.empty() || result.empty() || input.drop_back() != result.drop_back() ||
      input.back() < result.back())
    return refuse(*this, "{} cannot rank the rows of {}", describe(*this), describe(getInput()));
  return success();
}

LogicalResult SuppressOp::verify() {
  // suppress C1
  ArrayRef<int64_t> scores = shapeOf(getScores());
  if (scores.size() != 2 || rankOf(*this) != 2 ||
      shapeOf(getBoxes()) != ArrayRef(Shape{scores[1], 4}))
    return refuse(*this, "the scores {} do not suit the boxes {}", describe(getScores()),
                  describe(getBoxes()));
  return verifyResultShape(*this, Shape{scores[0], shapeOf(*this)[1]});
}

LogicalResult SoftmaxOp::verify() {
  // softmax C1
  return rankOf(*this) > 0 ? success() : refuse(*this, "a softmax needs an axis");
}

LogicalResult NormalizeOp::verify() {
  // normalize C1
  return rankOf(*this) > 0 ? success() : refuse(*this, "a norm needs an axis");
}

LogicalResult FixedSoftmaxOp::verify() {
  // fixed_softmax C1
  ArrayRef<int32_t> table = getExponentials();
  if (table.size() != 256 || table.front() < 1 << 30 || *llvm::min_element(table) < 0)
    return refuse(*this, "there must be 256 exponentials in Q0.31, starting near 1");
  // fixed_softmax C2
  if (rankOf(*this) == 0 || shapeOf(*this).back() > 8191)
    return refuse(*this, "an integer softmax takes rows of 1 to 8191 values, not {}",
                  describe(getInput()));
  return success();
}

LogicalResult ReshapeOp::verify() {
  // reshape C1
  if (sizeOf(getInput()) != sizeOf(*this))
    return refuse(*this, "cannot reshape {} to {}", describe(getInput()), describe(*this));
  return success();
}

LogicalResult TransposeOp::verify() {
  // transpose C1
  if (std::ssize(getPermutation()) != rankOf(getInput()) || !isPermutationVector(getPermutation()))
    return refuse(*this, "[{}] is no order of the axes of {}", fmt::join(getPermutation(), ", "),
                  describe(getInput()));
  return verifyResultShape(*this, applyPermutation(shapeOf(getInput()), getPermutation()));
}

LogicalResult SliceOp::verify() {
  // slice C1
  int64_t rank = rankOf(getInput());
  bool inside =
      rankOf(*this) == rank && std::ssize(getStarts()) == rank && std::ssize(getSteps()) == rank;
  for (auto [start, step, count, extent] :
       llvm::zip(getStarts(), getSteps(), shapeOf(*this), shapeOf(getInput())))
    inside = inside && 0 <= start && start < extent && -extent <= step && step <= extent &&
             0 <= start + (count - 1) * step && start + (count - 1) * step < extent;
  if (!inside)
    return refuse(*this, "a slice of [{}] from [{}] in steps of [{}] leaves {}",
                  fmt::join(shapeOf(*this), ", "), fmt::join(getStarts(), ", "),
                  fmt::join(getSteps(), ", "), describe(getInput()));
  return success();
}

LogicalResult PadOp::verify() {
  // pad C1
  Shape shape(shapeOf(getInput()));
  if (getPadding().size() != 2 * shape.size() || llvm::any_of(getPadding(), [](int64_t amount) {
        return amount < 0 || amount > maxTensorElements;
      }))
    return refuse(*this, "padding [{}] does not suit {}", fmt::join(getPadding(), ", "),
                  describe(getInput()));
  for (auto [i, amount] : llvm::enumerate(getPadding()))
    shape[i / 2] += amount;
  // pad C2
  if (!facts(dtypeOf(*this)).holds(getValue()))
    return refuse(*this, "cannot pad {} with {}", describe(getInput()), getValue());
  return verifyResultShape(*this, shape);
}

LogicalResult ConcatOp::verify() {
  // concat C1
  Shape shape(shapeOf(*this));
  if (getAxis() < 0 || getAxis() >= std::ssize(shape))
    return refuse(*this, "{} has no axis {}", describe(*this), getAxis());
  int64_t total = 0;
  for (Value input : getInputs()) {
    if (rankOf(input) == rankOf(*this))
      total += shape[getAxis()] = shapeOf(input)[getAxis()];
    if (shapeOf(input) != ArrayRef(shape))
      return refuse(*this, "cannot join {} into {} along axis {}", describe(input), describe(*this),
                    getAxis());
  }
  shape[getAxis()] = total;
  return verifyResultShape(*this, shape);
}

LogicalResult UpdateOp::verify() {
  // update C1
  Shape shape(shapeOf(*this));
  bool hasAxis = 0 <= getAxis() && getAxis() < std::ssize(shape);
  if (hasAxis)
    shape[getAxis()] = sizeOf(getIndices());
  if (!hasAxis || rankOf(getIndices()) != 1 || shapeOf(getSource()) != ArrayRef(shape))
    return refuse(*this, "cannot put {} into {} at indices {} along axis {}", describe(getSource()),
                  describe(*this), describe(getIndices()), getAxis());
  return success();
}

// check C1
LogicalResult CheckOp::verify() {
  return verifyRange(*this, static_cast<double>(getMin()), static_cast<double>(getMax()));
}

LogicalResult SizedOp::verify() {
  // sized C1
  std::optional<SizeRange> range = rangeOfSize(getSize());
  if (!range || getStride() < 1 || getStride() > sizeOf(*this) ||
      sizeOf(*this) % (getStride() * range->bound) != 0)
    return refuse(*this, "{} has no room for the model's size at a stride of {}", describe(*this),
                  getStride());
  // sized C2
  if (!facts(dtypeOf(*this)).holds(getValue()))
    return refuse(*this, "cannot fill {} with {}", describe(*this), getValue());
  return success();
}

LogicalResult LayerOp::verifyRegions() {
  // layer C1
  auto yield = dyn_cast<YieldOp>(getBody()->back());
  if (!yield || !getRoot() || yield.getValue().getDefiningOp() != getRoot() ||
      yield.getValue().getType() != getType())
    return refuse(*this, "a layer must yield its last op");
  for (Operation &op : llvm::drop_begin(getBody()->without_terminator()))
    if (!isElementwise(&op))
      return refuse(&op, "only the first op of a layer may be other than elementwise");
  if (Operation *anchor = getAnchor(); anchor && anchor != getRoot() && !takesEpilogue(anchor))
    return refuse(anchor, "this op must be alone in its layer");
  // layer C2
  if (getStreamed() ? !rowsOf(*this) || getKeptRows() < 0 : getSteps() || getKeptRows() != 0)
    return refuse(*this, "this layer cannot run by rows as its attributes say");
  return success();
}

} // namespace qc::graph

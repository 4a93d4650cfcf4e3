#include "compiler/interpreter/Evaluate.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_FOLDDEADCHANNELS
#include "passes/Passes.h.inc"

namespace {

/// For each channel of a tensor, the one value that it has everywhere, if it does.
using Constants = SmallVector<std::optional<double>>;

int64_t channelsOf(Value tensor) { return rankOf(tensor) ? shapeOf(tensor).back() : 1; }

bool isPadded(const Window &window) {
  return window.rows().isPadded() || window.columns().isPadded();
}

bool isIntegerConv(Operation *op) {
  auto conv = dyn_cast_if_present<ConvOp>(op);
  return conv && !isFloat(conv) && isConstant(conv.getWeights());
}

bool mixesChannels(Operation *op) { return isIntegerConv(op) && cast<ConvOp>(op).getGroups() == 1; }

/// Whether each channel of the result comes from that channel of the first operand alone.
bool keepsChannelsApart(Operation *op) {
  if (op->getNumResults() != 1 || op->getNumOperands() == 0 || rankOf(op->getResult(0)) == 0 ||
      rankOf(op->getOperand(0)) == 0 ||
      channelsOf(op->getResult(0)) != channelsOf(op->getOperand(0)))
    return false;
  if (isIntegerConv(op))
    return cast<ConvOp>(op).isDepthwise();
  return isa<PoolOp, ReduceOp, ReshapeOp>(op) ||
         (isElementwise(op) && llvm::all_of(op->getOperands().drop_front(), [](Value operand) {
            return isConstant(operand) && sizeOf(operand) == channelsOf(operand);
          }));
}

/// The weights as `[filters, taps, channels]`.
Tensor weightsOf(ConvOp conv) {
  ArrayRef<int64_t> shape = shapeOf(conv.getWeights());
  return constantOf(conv.getWeights())
      .reshaped({shape.front(), elementCount(shape.drop_front().drop_back()), shape.back()});
}

/// What a channel with `weights` adds to a sum, if that is the same at every position.
std::optional<double> contribution(ConvOp conv, const Tensor &weights,
                                   std::optional<double> input) {
  double sum = 0, centred = input.value_or(NAN) - static_cast<double>(conv.getInputZeroPoint());
  if (centred == 0 || weights.all([](double weight) { return weight == 0; }))
    return 0;
  if (!input || isPadded(conv.getWindow()))
    return std::nullopt;
  for (int64_t i = 0; i < weights.size(); ++i)
    sum += weights[i] * centred;
  return sum;
}

/// The constant channels of a conv's result, where each filter sees one channel or unknown ones.
Constants constantsOf(ConvOp conv, const Constants &inputs) {
  Tensor weights = weightsOf(conv);
  int64_t size = weights.size() / channelsOf(conv);
  Constants results;
  for (auto [filter, input] : llvm::enumerate(inputs))
    results.push_back(contribution(
        conv, weights.gathered({size}, {1}, static_cast<int64_t>(filter) * size), input));
  return results;
}

Constants constantsAfter(Operation *op, Constants channels) {
  if (auto conv = dyn_cast<ConvOp>(op))
    return constantsOf(conv, channels);
  if (isElementwise(op)) {
    int64_t count = std::ssize(channels);
    SmallVector<Tensor> operands = {Tensor::generate(
        dtypeOf(op->getOperand(0)), {count}, [&](int64_t i) { return channels[i].value_or(0); })};
    for (Value operand : op->getOperands().drop_front())
      operands.push_back(constantOf(operand).reshaped({sizeOf(operand)}));
    Tensor results = evaluate(op, operands);
    for (auto [i, channel] : llvm::enumerate(channels))
      channel = channel ? std::optional(results[static_cast<int64_t>(i)]) : std::nullopt;
  } else if (!isa<ReshapeOp>(op)) {
    auto pool = dyn_cast<PoolOp>(op);
    bool sums = op->getAttrOfType<ReductionAttr>("kind").getValue() == Reduction::Sum;
    bool isExact = !isFloat(op->getResult(0)) && largestSum(op) <= INT32_MAX &&
                   !(pool && isPadded(pool.getWindow()));
    for (std::optional<double> &channel : channels)
      channel = channel && isExact
                    ? std::optional(*channel * static_cast<double>(sums ? windowSize(op) : 1))
                    : std::nullopt;
  }
  return channels;
}

/// `constant` with only the `kept` positions of its first or last axis.
Value selected(Value constant, bool lastAxis, ArrayRef<int64_t> kept) {
  Tensor all = constantOf(constant);
  Shape shape(all.shape());
  int64_t count = std::ssize(kept),
          extent = std::exchange(lastAxis ? shape.back() : shape.front(), count);
  int64_t inner = lastAxis ? 1 : all.size() / extent;
  OpBuilder builder(constant.getDefiningOp());
  return makeConstant(
      builder, constant.getLoc(), Tensor::generate(all.type(), shape, [&](int64_t i) {
        return all[(i / inner / count * extent + kept[i / inner % count]) * inner + i % inner];
      }));
}

void keepChannels(Operation *op, ArrayRef<int64_t> kept) {
  auto conv = dyn_cast<ConvOp>(op);
  if (conv && conv.isDepthwise())
    conv.setGroups(std::ssize(kept));
  for (OpOperand &operand : op->getOpOperands().drop_front())
    if (conv || channelsOf(operand.get()) > 1)
      operand.set(selected(operand.get(), /*lastAxis=*/!conv, kept));
  Shape shape(shapeOf(op->getResult(0)));
  shape.back() = std::ssize(kept);
  op->getResult(0).setType(withShape(op->getResult(0), shape));
}

/// Adds to a conv's sums, within its bias if it has one.
void addToSums(ConvOp conv, Tensor amounts) {
  OpBuilder builder(conv->getNextNode());
  auto bias = conv->hasOneUse() ? dyn_cast<BinaryOp>(*conv->user_begin()) : BinaryOp();
  if (bias && bias.getKind() == BinaryKind::Add && isConstant(bias.getRhs())) {
    amounts = combine(DType::I32, amounts, constantOf(bias.getRhs()), [](double lhs, double rhs) {
      return static_cast<int32_t>(static_cast<int64_t>(lhs + rhs));
    });
    return bias.getRhsMutable().assign(makeConstant(builder, conv.getLoc(), amounts));
  }
  auto sum = BinaryOp::create(builder, conv.getLoc(), conv.getType(), conv,
                              makeConstant(builder, conv.getLoc(), amounts), BinaryKind::Add);
  conv.getResult().replaceAllUsesExcept(sum, sum);
}

/// Removes the channels that `reader` does not need from the ops that lead to it.
void foldInto(ConvOp reader) {
  SmallVector<Operation *> chain;
  for (Operation *op = reader.getInput().getDefiningOp();
       chain.empty() || !mixesChannels(chain.back()); op = op->getOperand(0).getDefiningOp()) {
    if (!op || !op->hasOneUse() || !(mixesChannels(op) || keepsChannelsApart(op)))
      return;
    chain.push_back(op);
  }
  int64_t channels = channelsOf(reader.getInput()), filters = channelsOf(reader);
  Constants constants(channels);
  for (Operation *op : llvm::reverse(chain))
    constants = constantsAfter(op, constants);

  Tensor weights = weightsOf(reader);
  int64_t taps = weights.shape()[1];
  auto added = [&](int64_t channel, int64_t filter) {
    return contribution(reader,
                        weights.gathered({taps}, {channels}, filter * taps * channels + channel),
                        constants[channel]);
  };
  Shape kept, dead;
  for (int64_t channel = 0; channel < channels; ++channel)
    (llvm::all_of(llvm::seq(filters), [&](int64_t filter) { return added(channel, filter); })
         ? dead
         : kept)
        .push_back(channel);
  // Kernels read whole words, and a conv of one channel is no longer depthwise.
  constexpr size_t word = 4;
  while (!dead.empty() && (kept.empty() || kept.size() % word != 0))
    kept.push_back(dead.pop_back_val());
  if (dead.empty() || largestSum(reader) > INT32_MAX)
    return;
  llvm::sort(kept);

  Tensor amounts = Tensor::generate(DType::I32, {filters}, [&](int64_t filter) {
    return llvm::sum_of(
        llvm::map_range(dead, [&](int64_t channel) { return *added(channel, filter); }), 0.0);
  });
  for (Operation *op : chain)
    keepChannels(op, kept);
  reader.getWeightsMutable().assign(selected(reader.getWeights(), /*lastAxis=*/true, kept));
  if (!amounts.all([](double amount) { return amount == 0; }))
    addToSums(reader, alongLastAxis(amounts, rankOf(reader)));
}

struct FoldDeadChannels : impl::FoldDeadChannelsBase<FoldDeadChannels> {
  void runOnOperation() override {
    auto convs = llvm::filter_to_vector(getOperation().getOps<ConvOp>(), mixesChannels);
    // Forwards, constant channels make more of them; backwards, unread ones do.
    llvm::for_each(convs, foldInto);
    llvm::for_each(llvm::reverse(convs), foldInto);
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace qc

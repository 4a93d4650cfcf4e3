#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/Tabulator.h"
#include "support/LinearForm.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_LINEARIZEADDS
#include "passes/Passes.h.inc"

namespace {

/// By how many steps `value` moves for each step of the byte tensor `source`, but for rounding.
double slopeOf(Value value, Value source, bool isRoot = false) {
  if (isByte(value) && !isRoot)
    return value == source;
  if (auto op = value.getDefiningOp<RescaleOp>())
    return slopeOf(op.getInput(), source) * constantOf(op.getMultiplier())[0] *
           std::exp2(constantOf(op.getShift())[0] + static_cast<double>(op.getHeadroom() - 31));
  if (auto op = value.getDefiningOp<BinaryOp>())
    return slopeOf(op.getLhs(), source) +
           (op.getKind() == BinaryKind::Sub ? -1 : 1) * slopeOf(op.getRhs(), source);
  double slope = 0;
  if (auto op = value.getDefiningOp<RequantizeOp>())
    for (auto [input, scale] : llvm::zip(op.getInputs(), op.getScales()))
      slope += slopeOf(input, source) * constantOf(scale)[0];
  return slope;
}

template <typename Op>
Value linearize(Op op) {
  Tabulator tabulator(2);
  std::optional<Tensor> table = isByte(op) ? tabulator.tabulate(op) : std::nullopt;
  if (!table)
    return {};
  ArrayRef<Value> sources = tabulator.getSources();
  auto codes = llvm::map_to_vector(llvm::seq(table->size()),
                                   [&](int64_t i) { return static_cast<int16_t>((*table)[i]); });
  std::array slopes = {slopeOf(op, sources[0], true), slopeOf(op, sources[1], true)};
  constexpr int mostBits = 24, fewestBits = 20;
  std::optional<LinearForm> form;
  for (int bits = mostBits; !form && bits >= fewestBits; --bits)
    form = findLinearForm(codes, slopes, bits, op.getMin(), op.getMax());
  if (!form)
    return {};

  ImplicitLocOpBuilder builder(op.getLoc(), op);
  auto binary = [&](BinaryKind kind, Value lhs, Value rhs) -> Value {
    return makeBinary(builder, op.getLoc(), kind, lhs, rhs);
  };
  auto word = [&](int64_t number) {
    return makeConstant(builder, op.getLoc(),
                        Tensor::scalar(DType::I32, static_cast<int32_t>(number)));
  };
  SmallVector<Value> terms;
  for (auto [source, factor] : llvm::zip_equal(sources, form->factors)) {
    Value wide = WidenOp::create(builder, withType(source, DType::I32), source, 0);
    terms.push_back(binary(BinaryKind::Mul, wide, word(factor)));
    form->offset -= factor * static_cast<int64_t>(facts(dtypeOf(source)).lowest);
  }
  Value sum = binary(BinaryKind::Add, terms[0], terms[1]);
  return ShiftOp::create(builder, op.getType(), binary(BinaryKind::Add, sum, word(form->offset)),
                         form->bits, op.getMin(), op.getMax());
}

struct LinearizeAdds : impl::LinearizeAddsBase<LinearizeAdds> {
  void runOnOperation() override {
    for (Operation &op : getOperation().front()) {
      Value linear;
      if (auto rescale = dyn_cast<RescaleOp>(op))
        linear = linearize(rescale);
      else if (auto requantize = dyn_cast<RequantizeOp>(op))
        linear = linearize(requantize);
      if (linear)
        op.getResult(0).replaceAllUsesWith(linear);
    }
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace qc

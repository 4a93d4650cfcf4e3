#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/Tabulator.h"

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

/// `(factors[0] * i + factors[1] * j + offset) >> bits`, for the place `(i, j)` in a table.
struct LinearForm {
  std::array<int64_t, 2> factors;
  int64_t offset;
  int bits;
};

/// Sets an offset with which `form`, clamped, gives every entry, if there is one that cannot
/// overflow.
bool solveOffset(LinearForm &form, ArrayRef<int16_t> table, int64_t min, int64_t max) {
  int64_t reach = 255 * (std::abs(form.factors[0]) + std::abs(form.factors[1]));
  int64_t middle = 255 * (form.factors[0] + form.factors[1]) / 2;
  int64_t least = INT32_MIN + reach / 2 + 1 - middle, most = INT32_MAX - reach / 2 - 1 - middle;
  for (int64_t place = 0; place < std::ssize(table) && least <= most; ++place) {
    int64_t code = table[place],
            sum = form.factors[0] * (place >> 8) + form.factors[1] * (place & 255);
    if (code > min)
      least = std::max(least, (code << form.bits) - sum);
    if (code < max)
      most = std::min(most, ((code + 1) << form.bits) - 1 - sum);
  }
  form.offset = least;
  return least <= most;
}

std::optional<LinearForm> findLinearForm(const Tensor &table, std::array<double, 2> slopes,
                                         int64_t min, int64_t max) {
  constexpr int mostBits = 24, fewestBits = 20;
  if (!(std::abs(slopes[0]) + std::abs(slopes[1]) < 64))
    return std::nullopt;
  auto codes = llvm::map_to_vector(llvm::seq(table.size()),
                                   [&](int64_t i) { return static_cast<int16_t>(table[i]); });
  // The nearest factors can put a sum on the wrong side of a tie, where their neighbours do not.
  for (int bits = mostBits; bits >= fewestBits; --bits)
    for (int first : {0, -1, 1, -2, 2})
      for (int second : {0, -1, 1, -2, 2}) {
        LinearForm form{{std::llround(std::ldexp(slopes[0], bits)) + first,
                         std::llround(std::ldexp(slopes[1], bits)) + second},
                        0,
                        bits};
        if (solveOffset(form, codes, min, max))
          return form;
      }
  return std::nullopt;
}

template <typename Op>
Value linearize(Op op) {
  Tabulator tabulator(2);
  std::optional<Tensor> table = isByte(op) ? tabulator.tabulate(op) : std::nullopt;
  if (!table)
    return {};
  ArrayRef<Value> sources = tabulator.getSources();
  std::optional<LinearForm> form =
      findLinearForm(*table, {slopeOf(op, sources[0], true), slopeOf(op, sources[1], true)},
                     op.getMin(), op.getMax());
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

// A workgroup serves one query. Its invocations score one key each, and then weigh those keys'
// values a vector each. Whenever the largest score grows, the sums so far are scaled down to match.

#include "codegen/kernels/AttentionOperands.h"
#include "codegen/kernels/Epilogue.h"
#include "codegen/kernels/gpu/Kernels.h"

#include <mlir/Dialect/Math/IR/Math.h>

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen::gpu {

std::string buildAttention(KernelBuilder &b, LayerOp layer, AttentionOp op) {
  int64_t length = shapeOf(op)[2], width = shapeOf(op)[3], group = b.target().groupSize,
          lanes = b.target().lanes;
  int64_t count = std::min(width, lanes), vectors = llvm::divideCeilSigned(width, group * lanes);
  AttentionOperands operands(b, op);
  Epilogue epilogue(b, layer, {3, 1});
  auto attend = [&](Index row) {
    Index head = row / length, query = row % length, reach = operands.reachOf(head, query);
    Pointer shares = b.shared(DType::F32, group);
    Matrix values = operands.values(head);
    auto start = [&](int64_t vector) { return (b.invocation() + vector * group) * lanes; };
    // The last vector may overlap the one before it.
    auto column = [&](int64_t vector) { return min(start(vector), width - count); };
    // The sums, then their total and the largest score.
    Values running(vectors + 1, b.real(0));
    running.push_back(b.real(std::numeric_limits<float>::lowest()));
    running = b.loop("first_key", 0, reach, group, running, [&](Index first, Values sums) {
      Index key = min(first + b.invocation(), reach - 1);
      Value score = operands.score(head, query, key), before = sums.pop_back_val();
      if (op.getMask())
        score = b.add(score, b.broadcast(operands.maskRow(head, query) + key));
      Value peak = b.max(before, b.acrossGroup(Reduction::Max, score));
      b.store(shares + b.invocation(), math::ExpOp::create(b, b.sub(score, peak)), 1);
      b.barrier();
      Value shrinking = math::ExpOp::create(b, b.sub(before, peak));
      for (Value &sum : sums)
        sum = b.mul(sum, shrinking);
      sums = b.loop("key", 0, min(reach - first, group), 1, sums, [&](Index next, Values sums) {
        Value share = b.broadcast(shares + next);
        Matrix::Row weighed = values.row(b, first + next, "value");
        for (int64_t i = 0; i < vectors; ++i)
          sums[i] =
              kernel::MultiplyAddOp::create(b, sums[i], share, weighed.load(b, column(i), count));
        sums.back() = b.add(sums.back(), share);
        return sums;
      });
      b.barrier();
      sums.push_back(peak);
      return sums;
    });
    Value one = b.real(1), inverse = b.div(one, b.max(one, running[vectors]));
    for (int64_t i = 0; i < vectors; ++i)
      b.when(b.compare(arith::CmpIPredicate::slt, start(i), width), [&] {
        epilogue.emit({row, column(i)}, {Piece{{0, 0}, count, b.mul(running[i], inverse)}});
      });
  };
  b.forParts("query", sizeOf(op) / width, attend, {.byGroup = true});
  return "a workgroup for each query";
}

} // namespace qc::codegen::gpu

// The last stage of an SSD detector: boxes from anchors, and non-maximum suppression.

#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Reductions.h"
#include "compiler/import/tflite/Operators.h"

using mlir::Value;

namespace qc::tflite {
namespace {

class Detector {
public:
  explicit Detector(const Node &n)
      : n(n), g(n.g), count(extentOf(n.value(0), 1)), classes(option("num_classes")),
        most(option("max_detections")) {
    Value all = g.reshape(n.real(1), {count, extentOf(n.value(1), -1)});
    scores = g.slice(all, 1, extentOf(all, 1) - classes, classes);
    Value codes = g.reshape(n.real(0), {count, extentOf(n.value(0), -1)}),
          anchors = g.reshape(n.real(2), {count, 4});
    auto pair = [&](Value x, int64_t first) { return Expr(g, g.slice(x, 1, first, 2)); };
    auto scales = [&](const char *first, const char *second) {
      return Expr(g, g.constant(Tensor::generate(DType::F32, {2}, [&](int64_t i) {
        return n.customOption(i ? second : first);
      })));
    };
    Expr sizes = pair(anchors, 2),
         centres = pair(codes, 0) / scales("y_scale", "x_scale") * sizes + pair(anchors, 0),
         halves = exp(pair(codes, 2) / scales("h_scale", "w_scale")) * sizes * 0.5;
    boxes = g.concat({centres - halves, centres + halves}, 1);
  }

  /// Each box takes part with its best class, and then reports its best few.
  Values byBestClass() const {
    Expr kept(g,
              suppressed(g.reshape(g.reduce(graph::Reduction::Max, scores, 1), {1, count}), most));
    kept = kept.with(g.reshape(kept, {most, 1}));
    Values best = topK(g, gather(g, scores, 0, g.reshape(kept.clamped(0, infinity), most)),
                       std::min(option("max_classes_per_detection"), classes), 1);
    return results(g.expand(kept, shapeOf(best[0])), best[1], best[0]);
  }

  Values byEachClass() const {
    int64_t each = std::min({option("detections_per_class", 100), count, most});
    Value rows = g.moveAxis(scores, 1, 0);
    Expr kept(g, suppressed(rows, each)),
        found(g, gatherElements(g, rows, 1, kept.clamped(0, infinity)));
    auto flat = [&](Value x, double filler) {
      return g.pad(g.reshape(x, classes * each), {0, std::max<int64_t>(most - classes * each, 0)},
                   filler);
    };
    Values best = topK(g, flat((kept < 0).choose(-infinity, found), -infinity), most, 0);
    return results(gather(g, flat(kept, -1), 0, best[1]),
                   Expr(g, best[1]) / static_cast<double>(each), best[0]);
  }

private:
  int64_t option(const char *name, std::optional<double> otherwise = {}) const {
    auto value = static_cast<int64_t>(n.customOption(name, otherwise));
    checkShape(value);
    return value;
  }

  Value suppressed(Value rows, int64_t limit) const {
    return g.create<graph::SuppressOp>(DType::I32, {extentOf(rows, 0), limit}, rows, boxes,
                                       n.customOption("nms_score_threshold"),
                                       n.customOption("nms_iou_threshold"));
  }

  /// Where a box is -1, all is zero.
  Values results(Value chosen, Value labels, Value confidences) const {
    auto row = [&](Value x) { return Expr(g, g.reshape(x, {1, sizeOf(x)})); };
    Expr places = row(chosen), isFound = (places >= 0).truth(),
         corners(g, gather(g, boxes, 0, Value(places.clamped(0, infinity))));
    return {
        where(isFound.with(g.reshape(isFound, {1, sizeOf(chosen), 1})), corners, corners.like(0)),
        row(labels).real() * isFound, where(isFound, row(confidences), isFound),
        g.reshape(sum(isFound, 1), 1)};
  }

  const Node &n;
  GraphBuilder &g;
  int64_t count;
  int64_t classes;
  int64_t most;
  Value scores;
  Value boxes;
};

} // namespace

void addDetectionOperators(Table &table) {
  table.family = Family::Other;
  table.add({"TFLite_Detection_PostProcess"}, [](const Node &n) {
    return n.customOption("use_regular_nms", 0) != 0 ? Detector(n).byEachClass()
                                                     : Detector(n).byBestClass();
  });
}

} // namespace qc::tflite

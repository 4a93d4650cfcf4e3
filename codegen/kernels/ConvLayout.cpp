#include "codegen/kernels/ConvLayout.h"

#include "codegen/kernels/Nibbles.h"

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {
namespace {

DotTile dotFor(const Target &target, ConvOp op) {
  if (isFloat(op.getInput()))
    return target.floatDot;
  if (op.isDepthwise())
    return target.depthwiseDot;
  if (target.pairDot && !op.getScales() && sizeOf(op) > shapeOf(op).back() &&
      !fitNibbles(constantOf(op.getWeights())))
    return *target.pairDot;
  bool widensTooMany = target.dot.inputType == DType::I16 && rankOf(op.getWeights()) == 2 &&
                       shapeOf(op.getInput()).back() > target.mostWidenedInputs;
  return widensTooMany ? plainDot(6, 2) : target.dot;
}

} // namespace

ConvShape::ConvShape(ConvOp op, bool isStreamed)
    : filters(shapeOf(op).back()), groups(op.getGroups()), isDepthwise(op.isDepthwise()),
      isStreamed(isStreamed) {
  Window window = op.getWindow();
  images = elementCount(window.batch);
  rows = window.rows();
  columns = window.columns();
  channels = window.channels;
  if (isStreamed && window.axes.empty()) {
    rows.input = window.batch[1];
    columns.input = window.batch[2];
    images = 1;
  } else if (!isStreamed && rows.isPointwise() && columns.isPointwise()) {
    rows.input *= std::exchange(images, 1) * std::exchange(columns.input, 1);
  } else if (!isStreamed && rows.isPointwise()) {
    images *= rows.input;
    rows = std::exchange(columns, {});
  }
}

ConvLayout::ConvLayout(const Target &target, ConvOp op, bool isStreamed)
    : shape(op, isStreamed), dot(dotFor(target, op)),
      bandColumns(shape.columns.output() < 2 * target.bandColumns ? shape.columns.output()
                                                                  : target.bandColumns),
      spans(op.getScales() ? op.getSpans() : 0), weightBytes(facts(dtypeOf(op.getWeights())).bytes),
      zero(op.getInputZeroPoint()) {
  DType source = dtypeOf(op.getInput());
  if (dot.kind == DotTile::Kind::Plain)
    dot.inputType = source;
  if (facts(dot.inputType).bytes == 1)
    zero += static_cast<int64_t>(facts(dot.inputType).lowest - facts(source).lowest);
  if (shape.isDepthwise && dot.depth > 1)
    lines = Lines::Interleaved;
  pixelStride = shape.channels * (lines == Lines::Interleaved ? dot.depth : 1);
  const WindowAxis &columns = shape.columns;
  lineStride = pixelStride * columns.reach(bandColumns);
  // Whole lines of the input can be copied at once, or read in place.
  if (bandColumns == columns.output())
    lineStride = std::max(lineStride, pixelStride * (columns.before + columns.input));
  inLines.columnStride = columns.stride * pixelStride;
  inLines.groupStride = pixelStride / shape.groups;
  if (lines == Lines::Interleaved)
    planInterleaved();
  else
    planRuns(target, op);
  bool isLinear = rankOf(op.getWeights()) == 2;
  hasNibbles = op.getGroups() == 1 &&
               (isLinear ? shape.channels : std::ssize(filterOrder)) % ConvOp::spanUnit == 0 &&
               fitNibbles(constantOf(op.getWeights()));
  loadsNibbles = hasNibbles && isLinear && target.loadsNibbles;
}

/// Dots run along the longest stretch of a window that is contiguous in memory, so that a first
/// layer's three channels share a dot with the next pixel's.
void ConvLayout::planRuns(const Target &target, ConvOp op) {
  inLines.rowStride = shape.rows.stride * lineStride;
  run = shape.channels / shape.groups;
  for (TapLoop loop : {TapLoop{shape.columns.size, shape.columns.dilation * pixelStride},
                       TapLoop{shape.rows.size, shape.rows.dilation * lineStride}}) {
    if (inLines.loops.empty() && loop.stride == run)
      run *= loop.count;
    else if (loop.count > 1)
      inLines.loops.insert(inLines.loops.begin(), loop);
  }
  inLines.loops.push_back({llvm::divideCeilSigned(run, dot.depth), dot.depth});

  int64_t filterSize = sizeOf(op.getWeights()) / shape.filters, stretch = run;
  if (shouldGather(target, filterSize)) {
    stretch = filterSize;
    int64_t dots = llvm::divideCeilSigned(filterSize, dot.depth), patch = dots * dot.depth;
    patches = {
        bandColumns * shape.groups * patch, shape.groups * patch, patch, {{dots, dot.depth}}};
  }
  for (int64_t start = 0; start < filterSize; start += stretch)
    for (int64_t i = 0; i < windows().loops.back().count * dot.depth; ++i)
      filterOrder.push_back(i < stretch ? start + i : -1);

  // A tensor of the model may lie anywhere and has no slack, and a stream's rows lie apart.
  bool readsLoosely =
      !patches && (run % dot.depth != 0 || dot.readAhead > 0 || dot.inputAlignment > 1);
  if (dtypeOf(op.getInput()) == dot.inputType && !readsLoosely && !shape.rows.isPadded() &&
      !shape.columns.isPadded() && (!shape.isStreamed || shape.rows.size == 1) &&
      lineStride == shape.inputRow())
    lines = Lines::InPlace;
}

bool ConvLayout::shouldGather(const Target &target, int64_t filterSize) const {
  if (shape.isDepthwise || dot.depth == 1)
    return false;
  Shape strides = {inLines.rowStride, inLines.columnStride,
                   shape.groups > 1 ? inLines.groupStride : 0};
  for (TapLoop loop : inLines.loops)
    strides.push_back(loop.stride);
  if (llvm::any_of(strides, [&](int64_t stride) { return stride % dot.inputAlignment != 0; }))
    return true;
  // A copy costs a superscalar core more than its instructions: later loads span several stores.
  if (target.isSuperscalar)
    return false;
  int64_t runs = filterSize / run,
          vectors = llvm::divideCeilSigned(shape.filtersPerBlock(), target.lanes);
  int64_t fewerDots =
      runs * inLines.loops.back().count - llvm::divideCeilSigned(filterSize, dot.depth);
  double saved = static_cast<double>(fewerDots) * (dot.cycles + dot.weightCycles / 2) +
                 static_cast<double>(runs - 1) * dot.runCycles;
  int64_t copying = runs * (2 + run * facts(dot.inputType).bytes / 2);
  // Patches take RAM, which only short filters are worth.
  constexpr int64_t longestPatch = 64;
  return filterSize <= longestPatch &&
         saved * static_cast<double>(vectors) > 1.5 * static_cast<double>(copying);
}

void ConvLayout::planInterleaved() {
  int64_t count = llvm::divideCeilSigned(shape.rows.size, dot.depth);
  inLines.rowStride = count * lineStride;
  inLines.loops = {{count, lineStride}, {shape.columns.size, shape.columns.dilation * pixelStride}};
  for (int64_t line = 0; line < count; ++line)
    for (int64_t column = 0; column < shape.columns.size; ++column)
      for (int64_t row = line * dot.depth; row < (line + 1) * dot.depth; ++row)
        filterOrder.push_back(row < shape.rows.size ? row * shape.columns.size + column : -1);
}

int64_t ConvLayout::lineElements(int64_t bandRows) const {
  if (lines == Lines::InPlace)
    return 0;
  return lines == Lines::Interleaved ? bandRows * inLines.rowStride
                                     : shape.rows.reach(bandRows) * lineStride;
}

int64_t ConvLayout::bandBytes(int64_t bandRows) const {
  return (lineElements(bandRows) + patchElements(bandRows)) * facts(dot.inputType).bytes;
}

} // namespace qc::codegen

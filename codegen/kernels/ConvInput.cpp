#include "codegen/kernels/ConvInput.h"

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {

ConvShape::ConvShape(ConvOp op)
    : filters(shapeOf(op).back()), groups(op.getGroups()), isDepthwise(op.isDepthwise()) {
  Window window = op.getWindow();
  images = elementCount(window.batch);
  rows = window.rows();
  columns = window.columns();
  channels = window.channels;
  if (rows.isPointwise() && columns.isPointwise()) {
    rows.input *= std::exchange(images, 1) * std::exchange(columns.input, 1);
  } else if (rows.isPointwise()) {
    images *= rows.input;
    rows = std::exchange(columns, {});
  }
}

ConvInput::ConvInput(KernelBuilder &b, ConvOp op, const ConvShape &shape, const DotTile &dot)
    : b(b), op(op), shape(shape), dot(dot), interleaved(shape.isDepthwise && dot.depth > 1),
      stagedZero(op.getInputZeroPoint()),
      pixelStride(shape.channels * (interleaved ? dot.depth : 1)), input(b.input(op.getInput())) {
  if (facts(dot.inputType).bytes == 1)
    stagedZero += static_cast<int64_t>(facts(dot.inputType).lowest - facts(input.type()).lowest);
  const WindowAxis &columns = shape.columns;
  lineStride =
      pixelStride * std::max(columns.before + columns.input, columns.reach(columns.output()));
  if (interleaved)
    planInterleaved();
  else
    planRuns();
}

/// Dots run along the longest stretch of a window that is contiguous in memory, so that a first
/// layer's three channels share a dot with the next pixel's.
void ConvInput::planRuns() {
  outputRowStride = shape.rows.stride * lineStride;
  int64_t run = shape.channels / shape.groups;
  for (TapLoop loop : {TapLoop{shape.columns.size, shape.columns.dilation * pixelStride},
                       TapLoop{shape.rows.size, shape.rows.dilation * lineStride}}) {
    if (loops.empty() && loop.stride == run)
      run *= loop.count;
    else if (loop.count > 1)
      loops.insert(loops.begin(), loop);
  }
  int64_t dots = llvm::divideCeilSigned(run, dot.depth);
  loops.push_back({dots, dot.depth});

  int64_t filterSize = sizeOf(op.getWeights()) / shape.filters;
  for (int64_t start = 0; start < filterSize; start += run)
    for (int64_t i = 0; i < dots * dot.depth; ++i)
      order.push_back(i < run ? start + i : -1);
  staged = input.type() != dot.inputType || run % dot.depth != 0 || shape.rows.isPadded() ||
           shape.columns.isPadded();
}

void ConvInput::planInterleaved() {
  int64_t lines = llvm::divideCeilSigned(shape.rows.size, dot.depth);
  outputRowStride = lines * lineStride;
  loops = {{lines, lineStride}, {shape.columns.size, shape.columns.dilation * pixelStride}};
  for (int64_t line = 0; line < lines; ++line)
    for (int64_t column = 0; column < shape.columns.size; ++column)
      for (int64_t row = line * dot.depth; row < (line + 1) * dot.depth; ++row)
        order.push_back(row < shape.rows.size ? row * shape.columns.size + column : -1);
}

int64_t ConvInput::bandElements(int64_t rows) const {
  return interleaved ? rows * outputRowStride : shape.rows.reach(rows) * lineStride;
}

void ConvInput::prepare(int64_t rows) {
  if (!staged)
    return;
  // The last dot may read past its run or its channels; those factors meet zero weights.
  int64_t slack = (interleaved ? b.target().lanes : 1) * dot.depth - 1;
  buffer = b.scratch(dot.inputType, bandElements(rows) + slack, "band");
  if (shape.columns.isPadded())
    b.fill(buffer, bandElements(rows), static_cast<double>(stagedZero));
  if (interleaved && shape.rows.isPadded()) {
    int64_t width = shape.columns.input * shape.channels;
    blankRow = b.scratch(input.type(), width, "blank_row");
    b.fill(blankRow, width, static_cast<double>(op.getInputZeroPoint()));
  }
}

Pointer ConvInput::band(Index image, Index firstRow, Index rows) {
  Pointer source = input + image * (shape.rows.input * shape.columns.input * shape.channels);
  if (!staged)
    return source.at(firstRow * outputRowStride, "band");
  if (interleaved)
    interleaveRows(source, firstRow, rows);
  else
    stageRows(source, firstRow, rows);
  return buffer;
}

void ConvInput::convert(Pointer to, Index count, ArrayRef<Pointer> rows) {
  if (rows.size() == 1 && to.type() == input.type())
    return b.copy(to, rows.front(), count);
  Values operands = {to.materialize(), count.materialize(b)};
  for (Pointer row : rows)
    operands.push_back(row.materialize());
  kernel::StageOp::create(b, TypeRange(), operands);
}

void ConvInput::stageRows(Pointer image, Index firstRow, Index rows) {
  const WindowAxis &axis = shape.rows;
  int64_t width = shape.columns.input * shape.channels;
  Index top = (firstRow * axis.stride - axis.before).named("top");
  Index lines = ((rows - 1) * axis.stride + axis.span()).named("lines"), begin = 0, end = lines;
  if (axis.isPadded()) {
    begin = min(max(0 - top, 0), lines).named("begin");
    end = min(max(axis.input - top, begin), lines).named("end");
    b.fill(buffer, begin * lineStride, static_cast<double>(stagedZero));
    b.fill(buffer + end * lineStride, (lines - end) * lineStride, static_cast<double>(stagedZero));
  }
  if (lineStride == width)
    return convert(buffer + begin * width, (end - begin) * width, {image + (top + begin) * width});
  b.loop("line", begin, end, 1, [&](Index line) {
    convert(buffer + (line * lineStride + shape.columns.before * pixelStride), width,
            {image + (top + line) * width});
  });
}

void ConvInput::interleaveRows(Pointer image, Index firstRow, Index rows) {
  const WindowAxis &axis = shape.rows;
  int64_t width = shape.columns.input * shape.channels;
  b.loop("y", 0, rows, 1, [&](Index y) {
    Index top = ((firstRow + y) * axis.stride - axis.before).named("top");
    SmallVector<Pointer> sources;
    for (int64_t tap = 0; tap < axis.size; ++tap) {
      Index row = top + tap * axis.dilation;
      Value source = (image + row * width).materialize();
      if (blankRow)
        source = arith::SelectOp::create(b, b.compare(arith::CmpIPredicate::ult, row, axis.input),
                                         source, blankRow.materialize());
      sources.emplace_back(b, named(source, "row"));
    }
    // Any row will do for the factors whose weights are zero.
    sources.resize(llvm::alignTo(sources.size(), dot.depth), sources.back());
    Pointer to = buffer + (y * outputRowStride + shape.columns.before * pixelStride);
    for (int64_t line = 0; line < loops.front().count; ++line)
      convert(to + line * lineStride, width, ArrayRef(sources).slice(line * dot.depth, dot.depth));
  });
}

} // namespace qc::codegen

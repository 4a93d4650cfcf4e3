#include "codegen/kernels/ConvStager.h"

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {

using Lines = ConvLayout::Lines;

ConvStager::ConvStager(KernelBuilder &b, ConvOp op, const ConvLayout &layout, int64_t bandRows)
    : b(b), op(op), layout(layout), shape(layout.shape), input(b.input(op.getInput())) {
  const DotTile &dot = layout.dot;
  // The last dot may read past its run or its channels; those factors meet zero weights.
  int64_t slack = (shape.isDepthwise ? b.target().lanes : 1) * dot.depth - 1 + dot.readAhead;
  if (layout.lines != Lines::InPlace)
    lines = b.scratch(dot.inputType, layout.lineElements(bandRows) + slack, "band");
  if (layout.patches)
    patches = b.scratch(dot.inputType, layout.patchElements(bandRows) + dot.readAhead, "patches");
  if (layout.lines == Lines::Interleaved && shape.rows.isPadded())
    blankRow = b.scratch(input.type(), shape.inputRow(), "blank_row");
}

Pointer ConvStager::band(Index imageIndex, Index firstRow, Index rows, Index firstColumn,
                         int64_t columns) {
  int64_t pixels = layout.lineStride / layout.pixelStride;
  left = (firstColumn * shape.columns.stride - shape.columns.before).named("left");
  inside[0] = shape.columns.before == 0 ? 0 : min(max(0 - left, 0), pixels).named("from_pixel");
  inside[1] = min(max(shape.columns.input - left, inside[0]), pixels).named("to_pixel");
  image = input + imageIndex * (shape.rows.input * shape.inputRow());
  if (layout.lines == Lines::Interleaved)
    interleaveLines(firstRow, rows);
  else if (layout.lines == Lines::Copied)
    copyLines(firstRow, rows);
  Pointer start = lines ? lines : inputRow(firstRow * shape.rows.stride);
  if (!patches)
    return start;
  gatherPatches(start, rows, columns);
  return patches;
}

void ConvStager::prefetchBorders(Index begin, Index end) {
  const WindowAxis &axis = shape.rows;
  int64_t rowBytes = shape.inputRow() * facts(input.type()).bytes;
  auto prefetch = [&](Index first, Index last) {
    b.loop("byte", max(first, 0) * rowBytes, min(last, axis.input) * rowBytes, b.cacheLine,
           [&](Index byte) { b.prefetch(input, byte, 1); });
  };
  if (b.target().prefetchBytes == 0)
    return;
  prefetch(begin * axis.stride - axis.before, begin * axis.stride);
  prefetch(end * axis.stride, (end - 1) * axis.stride - axis.before + axis.span());
}

Pointer ConvStager::inputRow(Index row) {
  return shape.isStreamed ? b.row(op.getInput(), input, row) : image + row * shape.inputRow();
}

void ConvStager::convert(Pointer to, Index count, ArrayRef<Pointer> rows) {
  if (rows.size() == 1 && to.type() == input.type())
    return b.copy(to, rows.front(), count);
  Values operands = {to.materialize(), count.materialize(b)};
  for (Pointer row : rows)
    operands.push_back(row.materialize());
  kernel::StageOp::create(b, TypeRange(), operands);
}

void ConvStager::stageLine(Pointer line, ArrayRef<Pointer> rows) {
  auto [begin, end] = inside;
  if (shape.columns.isPadded()) {
    b.fill(line, begin * layout.pixelStride, static_cast<double>(layout.zero));
    b.fill(line + end * layout.pixelStride, layout.lineStride - end * layout.pixelStride,
           static_cast<double>(layout.zero));
  }
  // Where a line is all padding, nothing is read, and the pointer stays inside its row.
  Index skipped = min(max(left, 0), shape.columns.input) * shape.channels;
  convert(line + begin * layout.pixelStride, (end - begin) * shape.channels,
          llvm::map_to_vector(rows, [&](Pointer row) { return row + skipped; }));
}

void ConvStager::copyLines(Index firstRow, Index rows) {
  const WindowAxis &axis = shape.rows;
  int64_t width = shape.inputRow(), stride = layout.lineStride;
  Index top = (firstRow * axis.stride - axis.before).named("top");
  Index count = ((rows - 1) * axis.stride + axis.span()).named("lines"), begin = 0, end = count;
  if (axis.isPadded()) {
    begin = min(max(0 - top, 0), count).named("begin");
    end = min(max(axis.input - top, begin), count).named("end");
    b.fill(lines, begin * stride, static_cast<double>(layout.zero));
    b.fill(lines + end * stride, (count - end) * stride, static_cast<double>(layout.zero));
  }
  if (stride == width && left.isConstant() && left.constantPart() == 0 && !shape.isStreamed)
    return convert(lines + begin * width, (end - begin) * width, {inputRow(top + begin)});
  b.loop("line", begin, end, 1, [&](Index index) {
    Pointer line = lines.at(index * stride, "to");
    stageLine(line, {inputRow(top + index)});
  });
}

void ConvStager::interleaveLines(Index firstRow, Index rows) {
  const WindowAxis &axis = shape.rows;
  int64_t depth = layout.dot.depth;
  if (blankRow) {
    Index top = firstRow * axis.stride - axis.before;
    Index bottom = top + (rows - 1) * axis.stride + axis.span();
    b.when(b.compare(arith::CmpIPredicate::slt, min(top, axis.input - bottom), 0), [&] {
      b.fill(blankRow, shape.inputRow(), static_cast<double>(op.getInputZeroPoint()));
    });
  }
  b.loop("y", 0, rows, 1, [&](Index y) {
    Index top = ((firstRow + y) * axis.stride - axis.before).named("top");
    SmallVector<Pointer> sources;
    for (int64_t tap = 0; tap < axis.size; ++tap) {
      Index row = top + tap * axis.dilation;
      Value source = inputRow(blankRow ? min(max(row, 0), axis.input - 1) : row).materialize();
      if (blankRow)
        source = b.choose(b.compare(arith::CmpIPredicate::ult, row, axis.input), source,
                          blankRow.materialize());
      sources.emplace_back(b, named(source, "row"));
    }
    // Any row will do for the factors whose weights are zero.
    sources.resize(llvm::alignTo(sources.size(), depth), sources.back());
    Pointer line = lines.at(y * layout.inLines.rowStride, "to");
    for (ArrayRef<Pointer> rest = sources; !rest.empty(); rest = rest.drop_front(depth)) {
      stageLine(line, rest.take_front(depth));
      line = line + layout.lineStride;
    }
  });
}

void ConvStager::gatherPatches(Pointer from, Index rows, int64_t columns) {
  auto at = [](Pointer base, const WindowLayout &windows, Index y, Index x, Index group,
               StringRef name) {
    return base.at(y * windows.rowStride + x * windows.columnStride + group * windows.groupStride,
                   name);
  };
  b.loop("y", 0, rows, 1, [&](Index y) {
    b.loop("x", 0, columns, 1, [&](Index x) {
      b.loop("group", 0, shape.groups, 1, [&](Index group) {
        Pointer patch = at(patches, *layout.patches, y, x, group, "patch");
        gatherRuns(patch, at(from, layout.inLines, y, x, group, "window"),
                   ArrayRef(layout.inLines.loops).drop_back());
      });
    });
  });
}

void ConvStager::gatherRuns(Pointer to, Pointer from, ArrayRef<TapLoop> loops) {
  if (loops.empty())
    return b.copy(to, from, layout.run);
  TapLoop loop = loops.consume_front();
  int64_t inner = layout.run;
  for (TapLoop next : loops)
    inner *= next.count;
  auto step = [&](Index k) { gatherRuns(to + k * inner, from + k * loop.stride, loops); };
  constexpr int64_t mostSpelledOut = 12;
  if (loops.empty() && loop.count <= mostSpelledOut)
    llvm::for_each(llvm::seq(loop.count), step);
  else
    b.loop("k", 0, loop.count, 1, step);
}

} // namespace qc::codegen

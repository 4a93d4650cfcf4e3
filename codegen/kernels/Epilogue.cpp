#include "codegen/kernels/Epilogue.h"

#include "codegen/kernels/Ranges.h"
#include "dialects/graph/Rows.h"

#include <numeric>

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {

/// The pieces of one call to `emit`, which share their base pointers.
class Epilogue::Tile : public Operands {
public:
  Tile(Epilogue &epilogue, ArrayRef<Index> origin)
      : epilogue(epilogue), b(epilogue.b), origin(origin) {}

  Lanes compute(const Piece &next) {
    piece = &next;
    results.clear();
    if (epilogue.supplied)
      results[epilogue.supplied->getResult(0)] = {piece->lanes};
    for (Operation &op : epilogue.layer.getBody()->without_terminator())
      if (isElementwise(&op) && &op != epilogue.supplied && &op != epilogue.translation) {
        Lanes result = buildArithmetic(b, &op, *this);
        results[op.getResult(0)] = result;
      }
    Value last = epilogue.translation ? epilogue.translation->getOperand(0)
                                      : epilogue.layer.getRoot()->getResult(0);
    Lanes result = results[last];
    named(result.lanes, "result");
    return result.asBytes(dtypeOf(last), epilogue.output.type);
  }

  Pointer address(const Source &source, const Piece &at) {
    Pointer &base = bases[&source];
    if (!base) {
      Index offset;
      for (auto [index, stride] : llvm::zip_equal(origin, source.strides))
        offset = offset + index * stride;
      base = source.pointer;
      if (source.rowStride != 0)
        base = source.tensor ? b.row(source.tensor, base, epilogue.row)
                             : base + epilogue.row * source.rowStride;
      base = base.at(offset, source.name + "_at");
      if (!source.tensor && isa_and_present<ConvOp>(epilogue.layer.getAnchor()))
        base = b.pinnedConstant(base, source.name + "_at");
    }
    return base + offsetOf(source, at);
  }

  static int64_t offsetOf(const Source &source, const Piece &at) {
    return std::inner_product(at.distance.begin(), at.distance.end(), source.strides.begin(),
                              int64_t{0});
  }

  Value get(Value tensor, StringRef name) override {
    auto computed = results.find(tensor);
    if (computed == results.end())
      return read(epilogue.sourceOf(tensor, name));
    computed->second = {named(computed->second.settle(b), "value")};
    return computed->second.lanes;
  }

  Value derived(Operation *op, StringRef name, function_ref<Tensor()> make) override {
    auto [entry, isNew] = epilogue.sources.try_emplace({op, name.str()});
    if (isNew)
      entry->second = epilogue.constantSource(make(), name);
    return read(entry->second);
  }

  double bound(Value tensor, function_ref<double(Value)> find) override {
    auto [entry, isNew] = epilogue.bounds.try_emplace(tensor);
    return isNew ? entry->second = find(tensor) : entry->second;
  }

  Pointer table(Operation *op, function_ref<Tensor()> make) override {
    Pointer &pointer = epilogue.sources[{op, "table"}].pointer;
    if (!pointer)
      pointer = b.constant(make(), "table");
    return pointer;
  }

private:
  Value read(const Source &source) {
    if (!source.pointer)
      return b.splat(source.type, source.number);
    if (source.strides.back() == 0)
      return b.broadcast(address(source, *piece));
    return b.load(address(source, *piece), source.tensor ? piece->count : b.target().lanes);
  }

  Epilogue &epilogue;
  KernelBuilder &b;
  ArrayRef<Index> origin;
  DenseMap<const Source *, Pointer> bases;
  const Piece *piece = nullptr;
  DenseMap<Value, Lanes> results;
};

Epilogue::Epilogue(KernelBuilder &b, LayerOp layer, ArrayRef<int64_t> axesPerCoordinate)
    : b(b), layer(layer), axesPerCoordinate(axesPerCoordinate), supplied(layer.getAnchor()),
      widthOfRange(rangeWidth(b.target(), layer)) {
  if (b.target().translatesBytes)
    translation = dyn_cast<LookupOp>(layer.getRoot());
  output.type = dtypeOf(layer);
  output.name = "output";
  output.pointer = b.output();
  output.strides = stridesOf(shapeOf(layer));
  output.tensor = layer;
  output.rowStride = rowStrideOf(shapeOf(layer));
  if (widthOfRange != 0)
    for (Reduction end : {Reduction::Min, Reduction::Max})
      b.fill(rangeEnd(b, layer, end, 0),
             b.live(layer, sizeOf(layer) / widthOfRange, widthOfRange) * b.target().lanes,
             neutralOf(end, DType::F32));
}

void Epilogue::widenRange(Index row, ArrayRef<Piece> results) {
  int64_t lanes = b.target().lanes;
  for (Reduction end : {Reduction::Min, Reduction::Max}) {
    Pointer place = rangeEnd(b, layer, end, widthOfRange == sizeOf(layer) ? 0 : row);
    Value extreme;
    for (const Piece &result : results) {
      Value x =
          result.count == lanes
              ? result.lanes
              : kernel::KeepOp::create(b, result.lanes, b.neutral(end, DType::F32), result.count);
      extreme = extreme ? b.reduce(end, extreme, x) : x;
    }
    b.store(place, b.reduce(end, b.load(place, lanes), extreme), lanes);
  }
}

int64_t Epilogue::rowStrideOf(ArrayRef<int64_t> shape) {
  return layer.getStreamed() && shape.size() > 1 && shape[1] > 1 ? elementCount(shape.drop_front(2))
                                                                 : 0;
}

Shape Epilogue::stridesOf(ArrayRef<int64_t> shape) const {
  Shape strides;
  for (int64_t axes : axesPerCoordinate) {
    int64_t extent = elementCount(shape.take_front(axes));
    shape = shape.drop_front(shape.empty() ? 0 : axes);
    strides.push_back(extent == 1 ? 0 : elementCount(shape));
  }
  return strides;
}

Epilogue::Source Epilogue::constantSource(Tensor data, StringRef name) {
  Shape whole(data.shape());
  for (size_t first = 0, i = 0; !whole.empty() && i < axesPerCoordinate.size();
       first += axesPerCoordinate[i++])
    if (elementCount(data.shape().slice(first, axesPerCoordinate[i])) > 1)
      llvm::copy(shapeOf(layer).slice(first, axesPerCoordinate[i]), whole.begin() + first);
  data = data.broadcast(whole);
  return {.type = data.type(),
          .name = name.str(),
          .pointer = data.isSplat() ? Pointer() : b.constant(data, name),
          .number = data[0],
          .strides = stridesOf(data.shape()),
          .rowStride = rowStrideOf(data.shape())};
}

const Epilogue::Source &Epilogue::sourceOf(Value tensor, StringRef name) {
  auto [entry, isNew] = sources.try_emplace({tensor.getAsOpaquePointer(), ""});
  if (isNew && isConstant(tensor))
    entry->second = constantSource(constantOf(tensor), name);
  else if (isNew)
    entry->second = {.type = dtypeOf(tensor),
                     .name = name.str(),
                     .pointer = b.input(tensor, name),
                     .strides = stridesOf(shapeOf(tensor)),
                     .tensor = tensor,
                     .rowStride = rowStrideOf(shapeOf(tensor))};
  return entry->second;
}

Tensor Epilogue::takeBias() {
  auto add = supplied->hasOneUse() ? dyn_cast<BinaryOp>(*supplied->user_begin()) : BinaryOp();
  if (!add || add.getKind() != BinaryKind::Add || isFloat(add) || !isConstant(add.getRhs()))
    return Tensor::scalar(DType::I32, 0);
  Tensor bias = constantOf(add.getRhs());
  double room = INT32_MAX - largestSum(supplied);
  if ((bias.rank() > 0 && bias.size() != bias.shape().back()) ||
      !bias.all([&](double value) { return std::abs(value) <= room; }))
    return Tensor::scalar(DType::I32, 0);
  supplied = add;
  return bias.reshaped({bias.size()});
}

Tensor Epilogue::takeInitialSums(const Tensor &filters, int64_t spans, int64_t zero) {
  Shape sums = {filters.shape().front(), spans};
  Tensor bias = takeBias().broadcast({elementCount(sums)});
  StringRef bytes = filters.bytes();
  int64_t terms = filters.size() / elementCount(sums);
  return Tensor::generate(DType::I32, sums, [&](int64_t i) {
    int64_t sum = 0;
    for (char weight : bytes.substr(i * terms, terms))
      sum += static_cast<int8_t>(weight);
    return static_cast<int32_t>(static_cast<int64_t>(bias[i]) - sum * zero);
  });
}

SmallVector<Piece> Epilogue::piecesOf(int64_t count) const {
  SmallVector<Piece> pieces;
  for (int64_t start = 0; start < count; start += b.target().lanes) {
    pieces.push_back(
        {Shape(axesPerCoordinate.size()), std::min(b.target().lanes, count - start), {}});
    pieces.back().distance.back() = start;
  }
  return pieces;
}

void Epilogue::prefetch(ArrayRef<Index> origin, ArrayRef<Piece> pieces) {
  SmallVector<const Source *> large = {&output};
  for (Value input : inputsOf(layer))
    if (shapeOf(input) == shapeOf(layer) &&
        !llvm::is_contained(layer.getAnchor()->getOperands(), input))
      large.push_back(&sourceOf(input, "operand"));
  Tile tile(*this, origin);
  for (const Source *source : large)
    for (const Piece &piece : pieces)
      if (bytesOf(source->tensor) > b.target().farBytes &&
          piece.distance.back() * facts(source->type).bytes % b.cacheLine == 0)
        b.prefetch(tile.address(*source, piece), 0, 1);
}

void Epilogue::translate(Tile &tile, const Piece &first, int64_t count, const Source &from) {
  Pointer table = tile.table(translation, [&] { return tableByBits(translation, from.type); });
  Values operands = {tile.address(output, first).materialize(),
                     tile.address(from, first).materialize(), table.materialize()};
  kernel::TranslateOp::create(b, operands[0], operands[1], operands[2], count);
}

void Epilogue::emit(ArrayRef<Index> origin, ArrayRef<Piece> pieces) {
  Tile tile(*this, origin);
  if (translation && &layer.getBody()->front() == translation)
    return translate(tile, pieces.front(), pieces.back().distance.back() + pieces.back().count,
                     sourceOf(translation.getInput(), "input"));
  const DTypeFacts &type = facts(output.type);
  SmallVector<Piece> ofRow;
  while (!pieces.empty()) {
    const Piece &first = pieces.consume_front();
    Lanes result = tile.compute(first);
    if (type.bytes > 1) {
      Value settled = result.settle(b);
      b.store(tile.address(output, first), settled, first.count);
      ofRow.push_back({{}, first.count, settled});
      if (widthOfRange != 0 &&
          (pieces.empty() || pieces.front().distance.front() != first.distance.front()))
        widenRange(origin.front() + first.distance.front(), std::exchange(ofRow, {}));
      continue;
    }
    // Whole vectors that follow each other in memory, even across pixels, narrow together.
    Values group = {result.lanes};
    int64_t count = first.count;
    while (!pieces.empty() && std::ssize(group) < b.target().narrowGroup &&
           count % b.target().lanes == 0 &&
           Tile::offsetOf(output, pieces.front()) == Tile::offsetOf(output, first) + count) {
      count += pieces.front().count;
      group.push_back(tile.compute(pieces.consume_front()).lanes);
    }
    kernel::NarrowOp::create(b, tile.address(output, first).materialize(), group, count,
                             result.zeroPoint,
                             std::max(result.min, static_cast<int64_t>(type.lowest)),
                             std::min(result.max, static_cast<int64_t>(type.highest)));
    if (translation)
      translate(tile, first, count, output);
  }
}

} // namespace qc::codegen

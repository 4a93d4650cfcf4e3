#include "codegen/kernels/ConvTile.h"

#include "codegen/kernels/Nibbles.h"

using namespace mlir;

namespace qc::codegen {

Factors Factors::operator+(int64_t weights) const {
  return areNibbles ? Factors{pointer, true, skipped + weights} : Factors{pointer + weights};
}

Factors Factors::at(Index step, int64_t weights, StringRef name) const {
  if (step.isConstant())
    return *this + step.constantPart() * weights;
  return {pointer.at(step * (areNibbles ? weights / 2 : weights), name), areNibbles, skipped};
}

Values ConvTile::sum(Pointer window, Factors weights, Pointer initial, Pointer scales,
                     KernelBuilder::Body ahead) {
  if (!scales)
    return sumWindow(layout.windows().loops, window, weights, initial);
  Values zeros(windows.size() * vectors.size(), b.real(0));
  return b.loop("span", 0, layout.spans, 1, zeros, [&](Index span, Values totals) {
    Values sums = sumSpan(span, window, weights, initial);
    Pointer factors = scales + span * filters();
    if (weights.areNibbles)
      b.prefetch(factors, b.target().prefetchBytes / 4, 4 * filters());
    if (ahead)
      ahead(span);
    for (auto [i, total] : llvm::enumerate(totals)) {
      Value sum = blank ? b.sub(sums[i], sums[totals.size() + i % vectors.size()]) : sums[i];
      Value real = isFloat(sum) ? sum : b.toFloat(sum);
      total = b.add(total, b.mul(real, b.load(factors + vectors[i % vectors.size()].distance.back(),
                                              b.target().lanes)));
    }
    return totals;
  });
}

void ConvTile::storeInitialSums(Factors weights, Pointer initial) {
  b.loop("span", 0, layout.spans, 1, [&](Index span) {
    for (auto [vector, sum] : llvm::zip_equal(vectors, sumSpan(span, blank, weights, {})))
      b.store(initial + span * filters() + vector.distance.back(), b.sub(b.integer(0), sum),
              vector.count);
  });
}

Values ConvTile::sumSpan(Index span, Pointer window, Factors weights, Pointer initial) {
  TapLoop all = layout.windows().loops.back(),
          inSpan{all.count / layout.spans, windows.empty() ? 0 : all.stride};
  Pointer taps = window.at(span * (inSpan.count * inSpan.stride), "span_taps");
  Factors factors = weights.at(span, inSpan.count * weightsPerDot(), "span_factors");
  return sumWindow(inSpan, taps, factors, initial ? initial + span * filters() : initial);
}

int64_t ConvTile::weightsPerDot() const {
  return static_cast<int64_t>(llvm::alignTo(vectors.size(), dot.vectorsPerLoad)) *
         b.target().lanes * dot.depth;
}

Values ConvTile::sumWindow(ArrayRef<TapLoop> loops, Pointer window, Factors weights,
                           Pointer initial) {
  bool inAccumulators = dot.kind == DotTile::Kind::Accumulators || dot.kind == DotTile::Kind::Runs;
  initial = b.pinnedConstant(initial, "initial");
  weights.pointer = b.pinnedConstant(weights.pointer, "factors");
  auto start = [&](const Piece &vector) {
    return initial ? b.load(initial + vector.distance.back(), b.target().lanes)
                   : b.splat(dot.inputType, 0);
  };
  Values starts, sums;
  if (!inAccumulators)
    for (const Piece &vector : vectors)
      starts.push_back(named(start(vector), "sum"));
  for (size_t i = 0; i < (windows.size() + (blank ? 1 : 0)) * vectors.size(); ++i)
    sums.push_back(inAccumulators
                       ? named(kernel::ZeroSumsOp::create(b, b.getType<kernel::SumsType>()), "sum")
                       : starts[i % vectors.size()]);

  size_t count = sums.size();
  if (dot.kind == DotTile::Kind::Pairs) {
    // A last pixel that is alone pairs with itself.
    sums.append(starts.begin(),
                starts.begin() + static_cast<ptrdiff_t>(windows.size() % 2 * starts.size()));
    swapHalves(sums);
  }
  window = pinned(window, "taps");
  weights.pointer = pinned(weights.pointer, "factors");
  sums = sumTaps(loops, window, weights, sums);
  if (dot.kind == DotTile::Kind::Pairs)
    swapHalves(sums);
  sums.truncate(count);
  if (inAccumulators)
    for (auto [i, sum] : llvm::enumerate(sums)) {
      Value finished =
          named(kernel::FinishSumsOp::create(b, b.vectorType(DType::I32), sum), "total");
      sum = b.add(finished, start(vectors[i % vectors.size()]));
    }
  return sums;
}

Pointer ConvTile::pinned(Pointer pointer, StringRef name) {
  if (!b.target().pinsPointers || dot.kind == DotTile::Kind::Runs)
    return pointer;
  return {b, named(kernel::PinOp::create(b, pointer.materialize()), name)};
}

Values ConvTile::sumTaps(ArrayRef<TapLoop> loops, Pointer taps, Factors factors, Values sums) {
  if (loops.empty())
    return addDots(taps, factors, std::move(sums));
  TapLoop loop = loops.consume_front();
  if (loops.empty() && dot.kind == DotTile::Kind::Runs) {
    Value inputs = taps.materialize();
    return {named(kernel::DotRunOp::create(b, sums[0].getType(), sums[0], inputs,
                                           factors.pointer.materialize(), loop.count),
                  "sum")};
  }

  int64_t innerDots = 1;
  for (TapLoop inner : loops)
    innerDots *= inner.count;
  int64_t factorStride = innerDots * weightsPerDot();
  auto steps = [&](Pointer firstTaps, Factors firstFactors, int64_t count, Values sums) {
    for (int64_t k = 0; k < count; ++k)
      sums = sumTaps(loops, firstTaps + k * loop.stride, firstFactors + k * factorStride,
                     std::move(sums));
    return sums;
  };
  // In code, a whole run is about as long as a few dots.
  int64_t stepSize =
      std::ssize(sums) *
      (dot.kind == DotTile::Kind::Runs ? 6 * innerDots / loops.back().count : innerDots);
  int64_t together = std::clamp<int64_t>(b.target().loopDots / stepSize, 1, loop.count);
  if (factors.areNibbles)
    together = graph::ConvOp::spanUnit / dot.depth;
  if (loop.count * stepSize <= b.target().unrollLimit || loop.count < 2 * together)
    return steps(taps, factors, loop.count, std::move(sums));
  // A divisor of the count leaves no steps to spell out after the loop.
  for (int64_t fewer = together; 2 * fewer > together && loop.count % together != 0; --fewer)
    together = loop.count % fewer == 0 ? fewer : together;
  int64_t rest = loop.count % together;
  if (!b.target().pinsPointers) {
    sums = b.loop("k", 0, loop.count - rest, together, sums, [&](Index k, Values sums) {
      Pointer nextTaps = taps.at(k * loop.stride, "taps");
      return steps(nextTaps, factors.at(k, factorStride, "factors"), together, std::move(sums));
    });
    return steps(taps + (loop.count - rest) * loop.stride,
                 factors + (loop.count - rest) * factorStride, rest, std::move(sums));
  }

  // The two pointers travel with the sums, so that no register holds where they started.
  sums.append({taps.materialize(), factors.pointer.materialize()});
  auto stepsAtPointers = [&](int64_t count, Values carried) {
    Pointer nextFactors(b, carried.pop_back_val()), nextTaps(b, carried.pop_back_val());
    carried = steps(nextTaps, {nextFactors}, count, std::move(carried));
    return std::tuple(carried, nextTaps + count * loop.stride, nextFactors + count * factorStride);
  };
  sums = b.loop("k", 0, loop.count - rest, together, sums, [&](Index, Values carried) {
    auto [next, nextTaps, nextFactors] = stepsAtPointers(together, std::move(carried));
    next.push_back(pinned(nextTaps, "taps").materialize());
    next.push_back(pinned(nextFactors, "factors").materialize());
    return next;
  });
  return std::get<0>(stepsAtPointers(rest, std::move(sums)));
}

Value ConvTile::loadWeights(Factors from) {
  if (!isPlain() && !from.areNibbles)
    return kernel::LoadWeightsOp::create(b, b.getType<kernel::WeightsType>(),
                                         from.pointer.materialize());
  Value weights = from.areNibbles ? loadNibbles(from) : b.load(from.pointer, b.target().lanes);
  return dot.inputType == DType::F32 && !isFloat(weights) ? b.toFloat(weights) : weights;
}

Value ConvTile::loadNibbles(Factors from) {
  int64_t lanes = b.target().lanes, vectorBytes = 4 * lanes;
  int64_t offset = from.skipped / (2 * vectorBytes) * vectorBytes + from.skipped % vectorBytes;
  bool high = from.skipped / vectorBytes % 2 != 0;
  if (!high && offset % b.cacheLine == 0)
    b.prefetch(from.pointer, b.target().prefetchBytes + offset, 1);
  Pointer bytes = from.pointer + offset;
  if (!isPlain())
    return kernel::LoadNibblesOp::create(b, b.getType<kernel::WeightsType>(), bytes.materialize(),
                                         high);
  Value pairs = b.load(bytes, lanes);
  return lowNibbles(b, b.shiftRight(pairs, b.integer(high ? 4 : 0)));
}

Value ConvTile::loadInputs(Pointer from, int64_t count) {
  if (isPlain())
    return b.load(from, count);
  return kernel::LoadInputsOp::create(b, b.getType<kernel::InputsType>(), from.materialize());
}

Value ConvTile::broadcastInputs(Pointer from) {
  if (isPlain())
    return b.broadcast(from);
  return kernel::BroadcastInputsOp::create(b, b.getType<kernel::InputsType>(), from.materialize());
}

void ConvTile::swapHalves(MutableArrayRef<Value> sums) {
  for (; !sums.empty(); sums = sums.drop_front(2 * vectors.size()))
    for (size_t i = 0; i < vectors.size(); ++i) {
      Value first = sums[i], second = sums[vectors.size() + i];
      sums[i] = named(kernel::HalvesOp::create(b, first, second, /*high=*/false), "sum");
      sums[vectors.size() + i] =
          named(kernel::HalvesOp::create(b, first, second, /*high=*/true), "sum");
    }
}

Values ConvTile::addPairDots(Pointer taps, Factors factors, Values sums) {
  Values weights;
  for (int64_t half : {0, 1})
    for (const Piece &vector : vectors)
      weights.push_back(named(
          loadWeights(factors + (vector.distance.back() + half * b.target().lanes / 2) * dot.depth),
          "w"));
  Value *sum = sums.begin();
  for (size_t i = 0; i < windows.size(); i += 2) {
    Value first = (taps + windows[i]).materialize(),
          second = (taps + windows[std::min(i + 1, windows.size() - 1)]).materialize();
    Value inputs = named(
        kernel::PairInputsOp::create(b, b.getType<kernel::InputsType>(), first, second), "in");
    for (Value weight : weights) {
      *sum = named(kernel::DotPairOp::create(b, *sum, inputs, weight), "sum");
      ++sum;
    }
  }
  return sums;
}

Values ConvTile::addDots(Pointer taps, Factors factors, Values sums) {
  if (dot.kind == DotTile::Kind::Pairs)
    return addPairDots(taps, factors, std::move(sums));
  if (!prefetchDistance.is(0))
    b.prefetch(factors.pointer, prefetchDistance, 1);
  Values weights(vectors.size());
  Value loaded;
  auto weightsOf = [&](const Piece &vector) -> Value {
    int64_t part = vector.distance.back() / b.target().lanes % dot.vectorsPerLoad;
    if (part == 0)
      loaded = loadWeights(factors + vector.distance.back() * dot.depth);
    if (dot.vectorsPerLoad == 1)
      return loaded;
    return kernel::PartOfWeightsOp::create(b, loaded.getType(), named(loaded, "word"), part);
  };
  Value *sum = sums.begin();
  auto pixels = llvm::map_to_vector(windows, [&](int64_t window) { return taps + window; });
  if (blank)
    pixels.push_back(blank);
  for (Pointer pixel : pixels) {
    Value shared = layout.shape.isDepthwise ? Value() : broadcastInputs(pixel);
    if (shared && vectors.size() > 1)
      named(shared, "in");
    for (auto [vector, weight] : llvm::zip_equal(vectors, weights)) {
      int64_t offset = vector.distance.back() * dot.depth;
      if (!weight)
        weight = pixels.size() > 1 ? named(weightsOf(vector), "w") : weightsOf(vector);
      Value x = shared ? shared : loadInputs(pixel + offset, vector.count);
      Value next = isPlain() ? b.reduce(graph::Reduction::Sum, *sum, b.mul(x, weight))
                             : kernel::DotOp::create(b, *sum, x, weight);
      *sum++ = named(next, "sum");
    }
  }
  return sums;
}

} // namespace qc::codegen

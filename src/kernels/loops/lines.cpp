#include "kernels/loops/lines.h"

#include <algorithm>
#include <numeric>

#include "kernels/lanes.h"
#include "kernels/loops/access.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

constexpr int64_t longestShortLine = 4;

bool vectorisesAlong(const LoopAxis& line, const LoopAxis& kept, int lanes) {
  const int64_t shortest = std::min<int64_t>(lanes, longestShortLine + 1);
  if (std::abs(line.strides[0]) == 1 && line.extent >= shortest) return true;
  if (std::abs(kept.strides[0]) == 1 && kept.extent >= std::min(lanes, 4)) return false;
  return line.extent > kept.extent;
}

/// To `lanes`, with `filler` in the new ones.
Val padded(Val x, int lanes, Scalar filler) {
  if (x.lanes() == lanes) return x;
  return joinLanes(Vals{x, constant(*x.builder, filler, lanes - x.lanes())});
}

}  // namespace

Val Piece::load(size_t tensor) const { return loadRow(pointers[tensor], {lanes, strides[tensor]}); }

Vals Piece::loadFrom(size_t first) const {
  Vals values;
  for (size_t tensor = first; tensor < pointers.size(); ++tensor) values.push_back(load(tensor));
  return values;
}

void Piece::store(size_t tensor, Val x) const { storeRow(pointers[tensor], {lanes, strides[tensor]}, x); }

Val Piece::positions() const {
  std::vector<Scalar> steps;
  for (int lane = 0; lane < lanes; ++lane) steps.push_back(Scalar::ofInteger(DType::I32, lane * positionStep));
  return convert(position, DType::I32) + position.builder->constant(steps);
}

Lines::Lines(Vals pointers, LoopAxes axes, LoopAxis across, int alongLanes, const Effort& effort)
    : pointers_(std::move(pointers)),
      outer_(std::move(axes)),
      inner_(takeAxis(outer_, outer_.size() - 1)),
      across_(std::move(across)),
      alongLanes_(static_cast<int>(std::clamp<int64_t>(inner_.extent, 1, alongLanes))),
      effort_(effort) {
  // Several registers of lines are unrolling already.
  effort_.cost *= std::max(count() / effort.lanes, 1);
}

Piece Lines::piece(const Vals& start, Val position, int length) const {
  const Vals pointers = advanced(start, inner_, position);
  if (length > 1) return {pointers, inner_.strides, length, position, 1};
  return {pointers, across_.strides, count(), position, 0};
}

Vals Lines::walkLength(const Vals& start, const Vals& carried,
                       const std::function<Vals(const Piece&, const Vals&)>& body) const {
  const auto cover = [&](Val begin, Val end, int lanes, const Vals& before) {
    return code().loop(begin, end, lanes, before,
                       [&](Val position, const Vals& values) { return body(piece(start, position, lanes), values); });
  };
  const Val inVectors = quotient(inner_.length, alongLanes_) * alongLanes_;
  const Vals values = cover(indexConstant(code(), 0), inVectors, alongLanes_, carried);
  return alongLanes_ == 1 ? values : cover(inVectors, inner_.length, 1, values);
}

void Lines::forEach(const std::function<void(const Piece&)>& body) const {
  forEachPosition(pointers_, outer_, [&](const Vals& start) {
    if (inner_.length) {
      walkLength(start, {}, [&](const Piece& part, const Vals& none) {
        body(part);
        return none;
      });
      return;
    }
    forEachVector(code(), inner_.extent, alongLanes_, effort_.unroll(),
                  [&](Val position, int length) { body(piece(start, position, length)); });
  });
}

Val Lines::fold(Scalar identity, const Combine& combine, const std::function<Val(const Piece&)>& term) const {
  const int lanes = alongLanes_ * count();
  const int64_t vectors = inner_.extent / alongLanes_;
  const int64_t copies = std::clamp<int64_t>(vectors, 1, effort_.unroll());
  // Separate sums hide the latency.
  const size_t sums =
      inner_.length || code().target().core().timings.sumLatency == 1 || (outer_.empty() && vectors < 2 * copies)
          ? 1
          : copies;
  const auto add = [&](Vals& totals, int64_t copy, const Piece& part) {
    Val& total = totals[copy % sums];
    total = combine(total, padded(splat(term(part), part.lanes), lanes, identity));
  };
  const auto addRow = [&](const Vals& start, const Vals& before) {
    if (inner_.length) {
      return walkLength(start, before, [&](const Piece& part, Vals partial) {
        add(partial, 0, part);
        return partial;
      });
    }
    Vals totals = repeat(code(), vectors / copies, before, [&](Val trip, Vals partial) {
      for (int64_t i = 0; i < copies; ++i)
        add(partial, i, piece(start, (trip * copies + i) * alongLanes_, alongLanes_));
      return partial;
    });
    for (int64_t at = vectors / copies * copies * alongLanes_; at < inner_.extent; at += alongLanes_) {
      const int length = static_cast<int>(std::min<int64_t>(alongLanes_, inner_.extent - at));
      add(totals, at / alongLanes_, piece(start, indexConstant(code(), at), length));
    }
    return totals;
  };
  const Vals totals = forEachPosition(pointers_, outer_, Vals(sums, constant(code(), identity, lanes)), addRow);
  const Val total = std::accumulate(totals.begin() + 1, totals.end(), totals.front(), combine);
  return alongLanes_ > 1 ? foldLanes(total, combine) : total;
}

void Lines::scan(Scalar start, const std::function<Val(Val, const Piece&)>& step) const {
  forEachStep(code(), inner_, {constant(code(), start, count())},
              [&](Val position, const Vals& carried) { return Vals{step(carried[0], piece(pointers_, position, 1))}; });
}

bool Lines::areShort() const {
  return outer_.empty() && !inner_.length && alongLanes_ == 1 && count() > 1 && inner_.extent <= longestShortLine;
}

Vals Lines::loadAll(size_t tensor) const {
  const int length = static_cast<int>(inner_.extent);
  const Val tile = loadTile(pointers_[tensor], {length, inner_.strides[tensor]}, {count(), across_.strides[tensor]});
  Vals values;
  for (int i = 0; i < length; ++i) values.push_back(takeLanes(splat(tile, length * count()), i * count(), count()));
  return values;
}

void Lines::storeAll(size_t tensor, const Vals& values) const {
  storeTile(pointers_[tensor], {static_cast<int>(inner_.extent), inner_.strides[tensor]},
            {count(), across_.strides[tensor]}, joinLanes(values));
}

void forEachLines(const Shape& shape, std::span<const Operand> tensors, const Dims& lineAxes, const Effort& effort,
                  LineOrder order, const std::function<void(const Lines&)>& body) {
  LoopAxes kept = axesOf(shape, tensors);
  LoopAxes line;
  for (const int64_t axis : lineAxes) line.push_back(takeAxis(kept, axis - line.size()));
  kept = simplified(std::move(kept), tensors.size());
  line = simplified(std::move(line), tensors.size());

  if (order == LineOrder::Any && vectorisesAlong(line.back(), kept.back(), effort.lanes)) {
    return forEachPosition(basesOf(tensors), kept, [&](const Vals& pointers) {
      body(Lines(pointers, line, {1, Dims(tensors.size(), 0)}, effort.lanes, effort));
    });
  }
  const LoopAxis across = takeAxis(kept, kept.size() - 1);
  const int block = effort.lanes * (across.strides[0] == 1 ? effort.unroll() : 1);
  const int64_t inBlocks = roundDown(across.extent, block);
  forEachPosition(basesOf(tensors), kept, [&](const Vals& pointers) {
    const auto cover = [&](Range range, int lanes) {
      forEachVector(*pointers.front().builder, range.size(), lanes, 1, [&](Val first, int count) {
        body(Lines(advanced(pointers, across, first + range.begin), line, {count, across.strides}, 1, effort));
      });
    };
    // LLVM takes apart a vector that lives through a loop, unless it fits one register or a power of 2 of them.
    cover({0, inBlocks}, block);
    cover({inBlocks, across.extent}, effort.lanes);
  });
}

std::optional<Partition> partitionOfLines(const Shape& shape, int axis) {
  constexpr int64_t shortestLine = 64;
  if (axis == 0 || axis + 1 != shape.size() || shape.back() < shortestLine) return std::nullopt;
  const auto longest = std::max_element(shape.begin(), shape.end() - 1);
  return Partition{.axis = static_cast<int>(longest - shape.begin()), .need = LayoutNeed::DenseLastAxis};
}

}  // namespace ingot

#include "kernels/loops/elementwise.h"

#include <algorithm>
#include <numeric>

#include "kernels/loops/access.h"

namespace ingot {
namespace {

/// How many elements of two axes make one vector. The columns are the innermost axis.
struct Tiling {
  size_t rowAxis = 0;
  int rows = 1;
  int columns = 1;
};

bool isScattered(int64_t stride) { return std::abs(stride) > 1; }

/// The axis along which a tensor that is scattered along the innermost one is dense.
std::optional<size_t> transposedAxis(const LoopAxes& axes) {
  for (size_t tensor = 1; tensor < axes.back().strides.size(); ++tensor) {
    if (!isScattered(axes.back().strides[tensor])) continue;
    const auto dense = std::ranges::find_if(axes, [&](const LoopAxis& axis) { return axis.strides[tensor] == 1; });
    if (dense != axes.end()) return dense - axes.begin();
  }
  return std::nullopt;
}

/// Whether tiles of whole rows need no shuffles inside the loop.
bool tilesFreely(const LoopAxis& rows, const LoopAxis& columns) {
  return std::ranges::equal(rows.strides, columns.strides, [&](int64_t row, int64_t column) {
    return row == 0 || (column == 1 && row == columns.extent);
  });
}

Tiling chooseTiling(const LoopAxes& axes, const Effort& effort, const Target& target) {
  constexpr int transposedSide = 8;
  constexpr int dearestTransposed = 16;
  const LoopAxis& inner = axes.back();
  const bool shuffles = !target.core().inOrder;
  if (effort.lanes == 1 || (!shuffles && effort.cost < 8 && std::ranges::any_of(inner.strides, isScattered))) return {};
  if (axes.size() == 1) return {0, 1, effort.lanes};

  const std::optional<size_t> transposed = shuffles ? transposedAxis(axes) : std::nullopt;
  if (transposed && (effort.cost <= dearestTransposed || axes[*transposed].extent <= 4)) {
    const int side = std::min(effort.lanes, transposedSide);
    return {*transposed, side, side};
  }
  const size_t next = transposed.value_or(axes.size() - 2);
  if (inner.extent >= effort.lanes) return {0, 1, effort.lanes};
  const int columns = static_cast<int>(inner.extent);
  const bool isFree = tilesFreely(axes[next], inner);
  if (!isFree && !shuffles) return {0, 1, columns > 2 ? columns : 1};
  // As many rows as fill whole registers, unless that takes too many.
  const int filling = std::lcm(columns, effort.lanes);
  return {next, (filling <= 3 * effort.lanes && (isFree || effort.cost > 4) ? filling : effort.lanes) / columns,
          columns};
}

/// Without a cache, one order of the elements is as good as another. So the innermost loop is best a long one that most
/// tensors are the same along: they stay in registers, with all that is computed from them alone.
size_t scalarInnermostAxis(const LoopAxes& axes, const Effort& effort, const Target& target) {
  constexpr int64_t shortestLoop = 8;
  size_t best = axes.size() - 1;
  if (effort.lanes > 1 || target.core().caches || effort.cost < 4) return best;
  const auto invariants = [&](size_t axis) { return std::ranges::count(axes[axis].strides, 0); };
  for (size_t axis = best; axis-- > 0;) {
    if (axes[axis].extent >= shortestLoop && invariants(axis) > invariants(best)) best = axis;
  }
  return best;
}

/// Long loops of light scalar work, on Thumb-2, are spelt out in the form that suits it. Each tensor has a pointer of
/// its own, which LLVM would trade for additions, and a few loads come together, since they then overlap.
class PointerLoop {
 public:
  /// `runs` is how often the loop is entered.
  static bool suits(const LoopAxis& axis, int64_t runs, const Effort& effort, const Target& target) {
    const bool isWorthItsCode =
        axis.extent >= 16 && (axis.extent * runs >= 512 || movingPointers(axis) == mostPointers);
    return target.has("mclass") && target.has("thumb2") && effort.lanes == 1 && !effort.preferSmallCode &&
           effort.cost <= 40 && movingPointers(axis) <= mostPointers && isWorthItsCode;
  }

  PointerLoop(LoopAxis axis, int64_t runs, const Effort& effort, const std::function<Val(const Vals&)>& compute)
      : axis_(std::move(axis)), compute_(compute) {
    // Each pointer takes an addition in each trip. And a short formula for very many elements earns more code.
    const bool isHot = axis_.extent % 8 == 0 && axis_.extent * runs >= 1 << 15 && effort.cost - effort.waiting <= 20;
    copies_ = movingPointers(axis_) == mostPointers || isHot ? 8 : 4;
  }

  void emit(const Vals& pointers) const {
    CodeBuilder& code = *pointers.front().builder;
    Vals invariants(pointers.size() - 1);
    for (size_t tensor = 1; tensor < pointers.size(); ++tensor) {
      if (axis_.strides[tensor] == 0) invariants[tensor - 1] = load(pointers[tensor]);
    }
    const auto loop = [&](const Vals& start, int64_t trips, int count) {
      return repeat(code, trips, start, [&](Val, const Vals& here) { return emitTrip(here, count, invariants); });
    };
    loop(loop(pointers, axis_.extent / copies_, copies_), axis_.extent % copies_, 1);
  }

 private:
  static constexpr int mostPointers = 5;

  static int64_t movingPointers(const LoopAxis& axis) {
    return std::ssize(axis.strides) - std::ranges::count(axis.strides, 0);
  }

  Vals emitTrip(Vals pointers, int count, const Vals& invariants) const {
    CodeBuilder& code = *pointers.front().builder;
    const int together = std::min(movingPointers(axis_) <= 3 ? 2 : 1, count);
    // A store overlaps a load before it, and holds up one after it. So results wait for the next loads.
    Vals results;
    const auto storeResults = [&](int position) {
      for (const Val result : results) store(pointers[0] + position++ * axis_.strides[0], result);
    };
    for (int first = 0; first < count; first += together) {
      std::vector<Vals> elements(together, invariants);
      for (int i = 0; i < together; ++i) {
        for (size_t tensor = 1; tensor < pointers.size(); ++tensor) {
          if (!invariants[tensor - 1])
            elements[i][tensor - 1] = load(pointers[tensor] + (first + i) * axis_.strides[tensor]);
        }
      }
      storeResults(first - together);
      pointers[0] = code.opaque(pointers[0]);
      results.clear();
      for (const Vals& values : elements) results.push_back(compute_(values));
    }
    storeResults(count - together);
    for (size_t tensor = 0; tensor < pointers.size(); ++tensor) {
      if (axis_.strides[tensor] != 0) pointers[tensor] = code.opaque(pointers[tensor]) + count * axis_.strides[tensor];
    }
    return pointers;
  }

  LoopAxis axis_;
  int copies_;
  const std::function<Val(const Vals&)>& compute_;
};

class TileLoops {
 public:
  TileLoops(LoopAxis rows, LoopAxis columns, const std::function<Val(const Vals&)>& compute)
      : rows_(std::move(rows)), columns_(std::move(columns)), compute_(compute) {}

  void emit(const Vals& pointers, Tiling tiling, int unroll) const {
    CodeBuilder& code = *pointers.front().builder;
    if (columns_.extent <= tiling.columns) {
      const int columns = static_cast<int>(columns_.extent);
      return sweep(pointers, rows_, tiling.rows, unroll, [&](int rows) { return std::pair(rows, columns); });
    }
    forEachVector(code, rows_.extent, tiling.rows, 1, [&](Val row, int rows) {
      sweep(advanced(pointers, rows_, row), columns_, tiling.columns, unroll,
            [&](int columns) { return std::pair(rows, columns); });
    });
  }

 private:
  /// The innermost loop. What it does not move through is loaded before it, since LLVM must assume that stores alias.
  void sweep(const Vals& pointers, const LoopAxis& axis, int step, int unroll,
             const std::function<std::pair<int, int>(int)>& tileOf) const {
    const auto loadOf = [&](const Vals& at, size_t tensor, int count) {
      const auto [rows, columns] = tileOf(count);
      return loadTile(at[tensor], {rows, rows_.strides[tensor]}, {columns, columns_.strides[tensor]});
    };
    Vals invariants(pointers.size());
    for (size_t tensor = 1; tensor < pointers.size(); ++tensor) {
      if (axis.strides[tensor] == 0 && axis.extent >= step) invariants[tensor] = loadOf(pointers, tensor, step);
    }
    forEachVector(*pointers.front().builder, axis.extent, step, unroll, [&](Val start, int count) {
      const Vals here = advanced(pointers, axis, start);
      Vals values;
      for (size_t tensor = 1; tensor < here.size(); ++tensor) {
        values.push_back(invariants[tensor] && count == step ? invariants[tensor] : loadOf(here, tensor, count));
      }
      const auto [rows, columns] = tileOf(count);
      storeTile(here[0], {rows, rows_.strides[0]}, {columns, columns_.strides[0]}, compute_(values));
    });
  }

  LoopAxis rows_;
  LoopAxis columns_;
  const std::function<Val(const Vals&)>& compute_;
};

}  // namespace

void emitElementwise(const Vals& pointers, LoopAxes axes, const Effort& effort,
                     const std::function<Val(const Vals&)>& compute) {
  axes = simplified(std::move(axes), pointers.size());
  if (axes.back().extent == 0) return;
  const Target& target = pointers.front().builder->target();
  const Tiling tiling = chooseTiling(axes, effort, target);
  LoopAxis columns = takeAxis(axes, scalarInnermostAxis(axes, effort, target));
  int64_t runs = effort.entries;
  for (const LoopAxis& axis : axes) runs *= axis.extent;
  if (PointerLoop::suits(columns, runs, effort, target)) {
    const PointerLoop loop(std::move(columns), runs, effort, compute);
    return forEachPosition(pointers, axes, [&](const Vals& here) { loop.emit(here); });
  }
  LoopAxis rows = tiling.rows > 1 ? takeAxis(axes, tiling.rowAxis) : LoopAxis{1, Dims(pointers.size(), 0)};
  const bool isPlain = tiling.rows * tiling.columns <= effort.lanes &&
                       (tiling.columns == 1 || std::ranges::none_of(columns.strides, isScattered));
  const TileLoops loops(std::move(rows), std::move(columns), compute);
  forEachPosition(pointers, axes, [&](const Vals& here) { loops.emit(here, tiling, isPlain ? effort.unroll() : 1); });
}

}  // namespace ingot

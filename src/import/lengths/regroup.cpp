#include "import/lengths/regroup.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "graph/axis_groups.h"
#include "import/axes.h"
#include "support/error.h"

namespace ingot {
namespace {

/// Neighbouring axes, none of which is stored with an extent of 1.
struct AxisRun {
  Extents extents;
  Shape shape;

  static AxisRun of(const Extents& extents, const Shape& shape) {
    AxisRun run;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != 1) run.add(extents[axis], shape[axis]);
    }
    return run;
  }

  void add(Quantity extent, int64_t stored) {
    extents.push_back(extent);
    shape.push_back(stored);
  }

  AxisRun between(size_t first, size_t end) const {
    return {{extents.begin() + first, extents.begin() + end}, {shape.begin() + first, shape.begin() + end}};
  }

  size_t size() const { return shape.size(); }

  /// Those up to the last that varies.
  size_t varyingAxes() const {
    size_t count = size();
    while (count > 0 && extents[count - 1].is(shape[count - 1])) --count;
    return count;
  }

  int64_t fixedElements() const { return elementCount(between(varyingAxes(), size()).shape); }

  /// The axes that step through rows of so many elements.
  AxisRun inRowsOf(int64_t elements) const {
    AxisRun rows = between(0, varyingAxes());
    const int64_t rest = fixedElements() / elements;
    if (rest > 1) rows.add(extents[0].owner().fixed(rest), rest);
    return rows;
  }
};

/// For each row of `to`, where the row with the same number among the valid ones lies in `from`.
Value sourcesOfRows(const LengthBuilder& lengths, const AxisRun& from, const AxisRun& to) {
  GraphBuilder& builder = lengths.builder();
  const int rank = static_cast<int>(to.size());
  GraphBuilder::Values operands;
  for (int axis = 0; axis < rank; ++axis)
    operands.push_back(positions(builder, DType::I32, to.shape[axis], axis, rank));
  for (const AxisRun* run : {&to, &from}) {
    for (const Quantity extent : run->extents) operands.push_back(lengths.valueOf(extent));
  }
  return builder.mapAll(operands, [&](std::span<const Expr> x) {
    Expr number = x[0];
    for (int axis = 1; axis < rank; ++axis) number = number * x[rank + axis] + x[axis];
    const Dims strides = denseStrides(from.shape);
    Expr source = Scalar::ofInteger(DType::I32, 0);
    for (size_t axis = from.size(); axis-- > 1;) {
      source = source + number % x[2 * rank + axis] * strides[axis];
      number = number / x[2 * rank + axis];
    }
    return clamp(source + number * strides[0], 0, elementCount(from.shape) - 1);
  });
}

/// Turns the axes `from`, which begin at `first`, into `to`. Neither `x` nor the result is tracked.
Value regroupRun(const LengthBuilder& lengths, Value x, int first, const AxisRun& from, const AxisRun& to) {
  GraphBuilder& builder = lengths.builder();
  const Shape before = part(x.shape(), 0, first);
  const Shape after = partFrom(x.shape(), first + static_cast<int>(from.size()));
  const auto around = [&](const Shape& middle) { return joined(joined(before, middle), after); };
  if (from.varyingAxes() <= 1 && to.varyingAxes() <= 1) {
    x = lengths.resized(builder.reshape(x, around({elementCount(from.shape)})), around({elementCount(to.shape)}));
  } else {
    const int64_t row = std::gcd(from.fixedElements(), to.fixedElements());
    const Value rows = builder.reshape(x, around({elementCount(from.shape) / row, row}));
    x = builder.gather(rows, sourcesOfRows(lengths, from.inRowsOf(row), to.inRowsOf(row)), first);
  }
  return builder.reshape(x, around(to.shape));
}

Extents splitAnew(const LengthBuilder& lengths, const AxisRun& from, const Shape& shape) {
  const size_t varying = from.varyingAxes() == 1 ? 0 : shape.size() - 1;
  const int64_t others = elementCount(shape) / shape[varying];
  const Quantity total = lengths.productOf(from.extents);
  size_t leading = 0;
  while (from.extents[leading].is(from.shape[leading])) ++leading;
  const bool lastTakesLengths =
      leading + 1 == from.size() || elementCount(from.between(0, leading).shape) % others == 0;
  if ((varying > 0 && !lastTakesLengths) || !compute([&](const Expr& n) { return n % others; }, total).is(0)) {
    unsupported("it splits an axis whose length varies into {}", toString(shape));
  }
  Extents extents;
  for (const int64_t extent : shape) extents.push_back(lengths.fixed(extent));
  extents[varying] = compute([&](const Expr& n) { return n / others; }, total);
  return extents;
}

}  // namespace

Value regroup(const LengthBuilder& lengths, Value x, const Extents& extents, const Shape& shape) {
  GraphBuilder& builder = lengths.builder();
  if (elementCount(shape) == 0 || x.type().elements() == 0) {
    return lengths.withExtents(builder.reshape(lengths.stored(x), shape), extents);
  }
  const AxisRun from = AxisRun::of(lengths.extentsOf(x), x.shape());
  const AxisRun to = AxisRun::of(extents, shape);
  const auto elementsOf = [&](const AxisRun& run, size_t axes) {
    return lengths.productOf(std::span(run.extents).first(axes));
  };
  const Quantity given = elementsOf(from, from.size());
  const Quantity wanted = elementsOf(to, to.size());
  const bool checksOperand = given != wanted && lengths.varies(x);
  if (checksOperand) x = lengths.failUnless(lengths.areEqual(given, wanted), x);

  // Runs end where as many elements have gone before on both sides.
  std::vector<std::pair<AxisRun, AxisRun>> runs;
  size_t fromStart = 0;
  size_t toStart = 0;
  for (size_t i = 1; i < from.size(); ++i) {
    for (size_t j = toStart + 1; j < to.size() && fromStart < i; ++j) {
      if (elementsOf(from, i) != elementsOf(to, j)) continue;
      runs.emplace_back(from.between(std::exchange(fromStart, i), i), to.between(std::exchange(toStart, j), j));
    }
  }
  runs.emplace_back(from.between(fromStart, from.size()), to.between(toStart, to.size()));

  const auto liesAlike = [](const auto& run) {
    return run.first.varyingAxes() <= 1 && run.second.varyingAxes() <= 1 &&
           elementCount(run.first.shape) == elementCount(run.second.shape);
  };
  if (!std::ranges::all_of(runs, liesAlike)) {
    x = builder.reshape(lengths.stored(x), from.shape);
    for (int first = 0; const auto& [source, target] : runs) {
      x = regroupRun(lengths, x, first, source, target);
      first += static_cast<int>(target.size());
    }
  }
  x = lengths.addWithExtents(op::Reshape{shape}, {x}, extents).result();
  return given == wanted || checksOperand ? x : lengths.failUnless(lengths.areEqual(given, wanted), x);
}

Extents extentsAfterReshape(const LengthBuilder& lengths, Value x, const Shape& shape) {
  Extents extents;
  for (const int64_t extent : shape) extents.push_back(lengths.fixed(extent));
  if (elementCount(shape) != x.type().elements())
    invalid("cannot reshape {} to {}", toString(x.type()), toString(shape));
  if (x.type().elements() == 0) return extents;
  auto& undone = lengths.tracker().regroupings;
  for (const AxisGroup& group : groupAxes(x.shape(), shape)) {
    AxisRun from;
    for (const int64_t axis : group.from) from.add(lengths.extentOf(x, axis), x.shape()[axis]);
    if (from.varyingAxes() == 0) continue;
    const Shape target = permute(shape, group.to);
    const auto known = undone.find({from.extents, target});
    if (known != undone.end() && !known->second)
      unsupported("two ways to split an axis whose length varies look alike");
    const Extents to = known != undone.end() ? *known->second : splitAnew(lengths, from, target);
    if (auto& earlier = undone.try_emplace({to, from.shape}, from.extents).first->second; earlier != from.extents)
      earlier.reset();
    for (size_t i = 0; i < to.size(); ++i) extents[group.to[i]] = to[i];
  }
  return extents;
}

}  // namespace ingot

// Operators whose indices count from the true end of an axis, or that choose by order along it.
#include "import/axes.h"
#include "import/onnx/lengths/rules.h"

namespace ingot::onnx::varying {
namespace {

/// From the start of the axis. One that is out of range is so for the largest extent too.
Expr fromStart(const Expr& index, const Expr& length, int64_t capacity) {
  const Expr n = cast(index.dtype(), length);
  const Expr wrapped = select(index < 0, index + n, index);
  return select((wrapped >= 0) & (wrapped < n), wrapped, capacity);
}

Value indicesAlong(const VaryingCall& call, int axis) {
  const Value data = call.input(0);
  const Value indices = call.input(1);
  if (!call.lengths.varies(data, axis) || !isSignedInteger(indices.dtype()) || sizeOf(indices.dtype()) < 4)
    return indices;
  return call.builder().map([&](const Expr& i, const Expr& n) { return fromStart(i, n, data.shape()[axis]); }, indices,
                            call.lengths.tensorOf({call.lengths.extentOf(data, axis)}, {DType::I32, {}}));
}

/// Along the other axes, the indices may be no longer than the data. If they are, all are out of range.
Value indicesOfElements(const VaryingCall& call) {
  const LengthBuilder& lengths = call.lengths;
  const Value data = call.input(0);
  const int axis = call.axis(data.rank(), 0);
  Value indices = indicesAlong(call, axis);
  if (indices.rank() != data.rank() || !isSignedInteger(indices.dtype())) return indices;
  for (int other = 0; other < data.rank(); ++other) {
    const Quantity extent = lengths.extentOf(indices, other);
    const Quantity excess = compute(std::minus(), extent, lengths.extentOf(data, other));
    if (other == axis || excess.isFixed() || excess.most() <= 0) continue;
    const auto checked = [](const Expr& i, const Expr& more) {
      return select(more > 0, Scalar::highest(i.dtype()), i);
    };
    indices = call.builder().map(checked, indices, lengths.valueOf(excess));
    if (const int64_t room = data.shape()[other]; extent.most() > room && extent.least() <= room) {
      const Quantity within = compute([&](const Expr& n) { return min(n, room); }, extent);
      indices = lengths.fitted(lengths.withExtent(indices, other, within));
    }
  }
  return indices;
}

/// Their last axis runs over the data's axes from `first` on.
Value coordinatesFrom(const VaryingCall& call, int64_t first) {
  const Value data = call.input(0);
  const Value indices = call.inputOfMinimumRank(1, 1);
  if (call.lengths.varies(indices, indices.rank() - 1)) unsupported("the number of its coordinates varies");
  const int64_t count = indices.shape().back();
  if (first < 0 || first + count > data.rank() || !isSignedInteger(indices.dtype())) {
    invalid("indices of {} do not suit data of {}", toString(indices.type()), toString(data.type()));
  }
  const Extents all = call.lengths.extentsOf(data);
  const Extents extents(all.begin() + first, all.begin() + first + count);
  if (std::ranges::all_of(extents, &Quantity::isFixed)) return indices;
  return call.builder().map([&](const Expr& i, const Expr& n) { return fromStart(i, n, farthestExtent); }, indices,
                            call.lengths.tensorOf(extents, {DType::I32, {count}}));
}

/// The ordinary importer numbers the data's elements as they are stored.
Operand withStoredData(const VaryingCall& call, Value indices, int firstAxis, int endAxis) {
  Operands inputs = call.operands();
  inputs[0] = call.moved([&](Value x) {
    for (int axis = firstAxis; axis < endAxis; ++axis) x = call.lengths.stored(x, axis);
    return x;
  });
  if (call.hasInput(2)) {
    Value updates = call.input(2);
    for (int axis = 0; axis < indices.rank(); ++axis) call.lengths.giveEqualRoom(indices, axis, updates, axis);
    inputs[2] = updates;
  }
  inputs[1] = indices;
  return call.plain(inputs).operands[0];
}

Results gather(const VaryingCall& call) {
  const int axis = call.axis(call.input(0).rank(), 0);
  return call.lengths.varies(call.input(0), axis) ? withStoredData(call, indicesAlong(call, axis), axis, axis + 1)
                                                  : call.plain();
}

Results gatherElements(const VaryingCall& call) {
  return withStoredData(call, indicesOfElements(call), 0, call.input(0).rank());
}

Results gatherByCoordinates(const VaryingCall& call) {
  const auto first = call.integer("batch_dims", 0);
  const Value coordinates = coordinatesFrom(call, first);
  return withStoredData(call, coordinates, static_cast<int>(first),
                        static_cast<int>(first + coordinates.shape().back()));
}

Results scatterElements(const VaryingCall& call) {
  const Value data = call.input(0);
  const Operand result = withStoredData(call, indicesOfElements(call), 0, data.rank());
  return call.lengths.withExtents(result.value, call.lengths.extentsOf(data));
}

Results scatterByCoordinates(const VaryingCall& call) {
  const Value coordinates = coordinatesFrom(call, 0);
  const Operand result = withStoredData(call, coordinates, 0, static_cast<int>(coordinates.shape().back()));
  return call.lengths.withExtents(result.value, call.lengths.extentsOf(call.input(0)));
}

/// The last index is found from the end, and counted back from the largest extent.
Results argExtreme(const VaryingCall& call) {
  const Value x = call.input(0);
  const int axis = call.axis(x.rank(), 0);
  const Value found = call.plain().operands[0].value;
  if (!call.flag("select_last_index") || !call.lengths.varies(x, axis)) return found;
  return call.builder().map([&](const Expr& i, const Expr& n) { return i - x.shape()[axis] + cast(DType::I64, n); },
                            found, call.lengths.valueOf(call.lengths.extentOf(x, axis)));
}

Results topK(const VaryingCall& call) {
  const LengthBuilder& lengths = call.lengths;
  if (!call.hasInput(1) || !lengths.followsLengths(call.input(1))) return call.plain();
  const Value x = call.input(0);
  const int axis = call.axis(x.rank(), -1);
  const Quantity extent = lengths.extentOf(x, axis);
  const Quantity asked = call.extentsFrom(1).front();
  const Quantity k = compute([](const Expr& a, const Expr& n) { return max(min(a, n), 0); }, asked, extent);
  const op::TopK choice{axis, k.most(), call.flag("largest", true)};
  Values results = call.builder().add(choice, {lengths.stored(x, axis, worstOf(choice, x.dtype()))}).allResults();
  for (Value& result : results) {
    result = padAxis(call.builder(), result, axis, 0, capacityOf(k) - k.most(), Scalar());
    result = lengths.withExtent(result, axis, k);
    if (k != asked && lengths.varies(result)) result = lengths.failUnless(lengths.areEqual(k, asked), result);
  }
  return Values{results[0], call.builder().cast(results[1], DType::I64)};
}

constexpr LengthRule indexRuleTable[] = {
    {"ArgMax ArgMin", argExtreme},
    {"Gather", gather},
    {"GatherElements", gatherElements},
    {"GatherND", gatherByCoordinates},
    {"Scatter ScatterElements", scatterElements},
    {"ScatterND", scatterByCoordinates},
    {"TopK", topK},
};

}  // namespace

std::span<const LengthRule> indexRules() { return indexRuleTable; }

}  // namespace ingot::onnx::varying

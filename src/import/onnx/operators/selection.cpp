// Operators for which the data decides how many results there are. Those get the most that there can be, and a length.
#include "import/axes.h"
#include "import/lengths/length_builder.h"
#include "import/onnx/known_uniform.h"
#include "import/onnx/operator_table.h"

namespace ingot::onnx {
namespace {

Value int32Scalar(GraphBuilder& builder, int64_t value) {
  return builder.constant(Scalar::ofInteger(DType::I32, value));
}

/// A list of `capacity` elements with each of `values` at its place, and zeros elsewhere.
Value placeAt(GraphBuilder& builder, Value values, Value places, int64_t capacity) {
  const Value blank = filled(builder, {capacity, 1}, Scalar::ofInteger(values.dtype(), 0));
  return builder.reshape(builder.scatter(blank, places, insertAxis(builder, values, 1)), {capacity});
}

/// In order, as int32, the positions in a list of the elements that are not zero.
Value positionsOfTrue(GraphBuilder& builder, Value list) {
  const int64_t capacity = list.shape()[0];
  if (const std::optional<Tensor> known = builder.evaluate(list)) {
    const Tensor flags = known->converted(DType::Bool);
    Dims found;
    for (int64_t i = 0; i < capacity; ++i) {
      if (flags.at(i).bits() != 0) found.push_back(i);
    }
    return constantIntegers(builder, DType::I32, found);
  }
  const LengthBuilder lengths(builder);
  const Value ones = builder.map([](const Expr& x) { return cast(DType::I32, cast(DType::Bool, x)); }, list);
  // The others all go to one spare place.
  const auto place = [&](const Expr& one, const Expr& rank) { return select(one > 0, rank - 1, capacity); };
  const Value places = builder.map(place, ones, builder.cumulate(ones, Combiner::Add, 0));
  const Value found = placeAt(builder, builder.iota({DType::I32, {capacity}}, 0), places, capacity + 1);
  const Value count = builder.reduce(ones, Combiner::Add, {0});
  return lengths.declare(found, {lengths.lengthOf(count, {0, lengths.extentOf(list, 0).most()})});
}

/// The positions that sort a list. Equal elements keep their order.
Value sortedOrder(GraphBuilder& builder, Value list, bool falling) {
  const LengthBuilder lengths(builder);
  const op::TopK all{0, list.shape()[0], falling};
  const Value order = builder.add(all, {lengths.stored(list, worstOf(all, list.dtype()))}).result(1);
  return lengths.withExtents(order, lengths.extentsOf(list));
}

/// For indices that are sure to be in range.
Value pickFrom(GraphBuilder& builder, Value x, Value indices, int axis = 0) {
  return builder.gather(LengthBuilder(builder).stored(x, axis), indices, axis);
}

Value flattened(const Call& call) {
  return LengthBuilder(call.builder()).fitted(mergeAxes(call.builder(), call.input(0), 0, call.input(0).rank()));
}

Results nonZero(const Call& call) {
  GraphBuilder& builder = call.builder();
  const LengthBuilder lengths(builder);
  const Extents extents = lengths.extentsOf(call.input(0));
  Extents strides;
  for (size_t axis = 0; axis < extents.size(); ++axis)
    strides.push_back(lengths.productOf(std::span(extents).subspan(axis + 1)));
  const auto column = [&](const Extents& values) {
    return lengths.tensorOf(values, {DType::I32, {std::ssize(values), 1}});
  };
  const Value found = positionsOfTrue(builder, flattened(call));
  if (extents.size() == 1) return insertAxis(builder, builder.cast(found, DType::I64), 0);
  return builder.map([](const Expr& position, const Expr& stride,
                        const Expr& extent) { return cast(DType::I64, position / stride % extent); },
                     found, column(strides), column(extents));
}

Results compress(const Call& call) {
  GraphBuilder& builder = call.builder();
  const LengthBuilder lengths(builder);
  const Value x = call.has("axis") ? call.input(0) : flattened(call);
  const int axis = call.axis(x.rank(), 0);
  Value flags = call.inputOfRank(1, 1);
  const Quantity shorter = compute(ingot::min, lengths.extentOf(flags, 0), lengths.extentOf(x, axis));
  if (shorter != lengths.extentOf(flags, 0)) flags = lengths.declare(lengths.stored(flags), {shorter});
  return pickFrom(builder, x, positionsOfTrue(builder, flags), axis);
}

/// One stable sort for each column, from the last.
Value orderOfRows(GraphBuilder& builder, Value rows) {
  const LengthBuilder lengths(builder);
  const int64_t columns = rows.shape()[1];
  const auto sortByColumn = [&](GraphBuilder& body, Value trip, const Values& order) -> Values {
    const Value column = body.gather(rows, body.map([&](const Expr& t) { return columns - 1 - t; }, trip), 1);
    return {pickFrom(body, order[0], sortedOrder(body, pickFrom(body, column, order[0]), false))};
  };
  return builder.loop(columns, false, {lengths.positionsUpTo(lengths.extentOf(rows, 0))}, sortByColumn)[0];
}

Results unique(const Call& call) {
  GraphBuilder& builder = call.builder();
  const LengthBuilder lengths(builder);
  const Value x = call.has("axis") ? call.input(0) : flattened(call);
  const int axis = call.axis(x.rank(), 0);
  if (x.shape()[axis] == 0) {
    const Value none = constantIntegers(builder, DType::I64, {});
    return Values{x, none, none, none};
  }
  const Value rows = mergeAxes(builder, moveAxis(builder, x, axis, 0), 1, x.rank());
  if (lengths.varies(rows, 1)) unsupported("the size of the slices that it compares varies");
  const Quantity count = lengths.extentOf(rows, 0);
  const Value order = orderOfRows(builder, rows);
  const Value sorted = pickFrom(builder, rows, order);
  const Value before = lengths.take(sorted, 0, count, {}, [](auto at) { return at[0] - 1; });
  const Value differs =
      builder.map([](const Expr& a, const Expr& b, const Expr& row) { return ~equal(a, b) | equal(row, 0); }, sorted,
                  before, positions(builder, DType::I32, rows.shape()[0], 0, 2));
  const Value isFirst = builder.reshape(builder.reduce(differs, Combiner::Max, {1}), {rows.shape()[0]});

  const Value starts = positionsOfTrue(builder, isFirst);
  const Quantity groups = lengths.extentOf(starts, 0);
  const Value numbers = lengths.positionsUpTo(groups);
  Value firsts = pickFrom(builder, order, starts);
  Value sizes = builder.map([](const Expr& start, const Expr& next, const Expr& i, const Expr& last,
                               const Expr& end) { return select(i + 1 < last, next, end) - start; },
                            starts, lengths.take(starts, 0, groups, {}, [](auto at) { return at[0] + 1; }), numbers,
                            lengths.valueOf(groups), lengths.valueOf(count));
  Value groupOfSorted = builder.map([](const Expr& n) { return n - 1; },
                                    builder.cumulate(builder.cast(isFirst, DType::I32), Combiner::Add, 0));
  if (!call.flag("sorted", true)) {
    const Value byArrival = sortedOrder(builder, firsts, false);
    firsts = pickFrom(builder, firsts, byArrival);
    sizes = pickFrom(builder, sizes, byArrival);
    groupOfSorted = pickFrom(builder, placeAt(builder, numbers, byArrival, capacityOf(groups)), groupOfSorted);
  }
  const Value inverse = lengths.withExtents(placeAt(builder, groupOfSorted, order, rows.shape()[0]), {count});
  return Values{pickFrom(builder, x, firsts, axis), builder.cast(firsts, DType::I64), builder.cast(inverse, DType::I64),
                builder.cast(sizes, DType::I64)};
}

/// Takes the boxes of each image and class from the best down, and keeps those that overlap none kept before.
class Suppression {
 public:
  explicit Suppression(const Call& call) : call_(call), builder_(call.builder()), lengths_(builder_) {
    Value boxes = call.inputOfRank(0, 3);
    Value scores = call.inputOfRank(1, 3);
    lengths_.agree({{&boxes, 0}, {&scores, 0}});
    lengths_.agree({{&boxes, 1}, {&scores, 2}});
    if (boxes.shape() != Shape{scores.shape()[0], scores.shape()[2], 4} || boxes.dtype() != DType::F32 ||
        scores.dtype() != DType::F32) {
      invalid("boxes of {} do not suit scores of {}", toString(boxes.type()), toString(scores.type()));
    }
    boxCount_ = lengths_.extentOf(scores, 2);
    classes_ = scores.shape()[1];
    corners_ = lengths_.stored(cornersOf(boxes));
    scores_ = mergeAxes(builder_, lengths_.stored(scores), 0, 2);
    const auto passes = [&](const Expr& score, const Expr& least) {
      return call.hasInput(4) ? score > least : equal(score, score);
    };
    const Value eligible = builder_.map(passes, scores, parameter(4, DType::F32));
    eligible_ = mergeAxes(builder_, lengths_.stored(eligible, Scalar::ofInteger(DType::Bool, 0)), 0, 2);
    overlap_ = parameter(3, DType::F32);
    const auto withinBoxes = [&](const Expr& n) { return cast(DType::I32, clamp(n, 0, boxCount_->most())); };
    most_ = builder_.map(withinBoxes, parameter(2, DType::I64));
    const std::optional<Scalar> known = knownUniform(builder_, most_);
    capacity_ = known ? known->integer() : boxCount_->most();
  }

  /// [count, 3]: the image, the class and the box.
  Value chosen() const {
    const int64_t lists = scores_.shape()[0];
    const int64_t most = elementCount({lists, capacity_});
    if (most == 0) return filled(builder_, {0, 3}, Scalar::ofInteger(DType::I64, 0));
    const Values results = builder_.loop(
        lists, false, {emptyList(builder_, {DType::I32, {most, 3}}, 0), int32Scalar(builder_, 0)},
        [&](GraphBuilder& body, Value list, const Values& before) -> Values {
          const Value image = body.map([&](const Expr& i) { return i / classes_; }, list);
          const auto [boxes, count] = keptOf(body, body.gather(corners_, image, 0), rankedOf(body, list));
          const auto row = [&](const Expr& box, const Expr& column, const Expr& i) {
            return select(equal(column, 2), box, select(equal(column, 0), i / classes_, i % classes_));
          };
          const Value rows = body.map(row, insertAxis(body, boxes, 1), positions(body, DType::I32, 3, 1, 2), list);
          const Value total = body.map(std::plus(), before[1], count);
          return {body.mask(body.append(before[0], before[1], rows, count, 0), 0, total), total};
        });
    return builder_.cast(lengths_.declare(results[0], {lengths_.lengthOf(results[1], {0, most}), lengths_.fixed(3)}),
                         DType::I64);
  }

 private:
  Value parameter(int index, DType dtype) const {
    const bool isGiven = call_.hasInput(index) && call_.input(index).type().elements() > 0;
    return isGiven ? builder_.cast(builder_.reshape(call_.input(index), {}), dtype)
                   : builder_.constant(Scalar::ofInteger(dtype, 0));
  }

  /// Nothing of it is written until it is appended to.
  static Value emptyList(GraphBuilder& builder, const TensorType& type, int axis) {
    return builder.mask(filled(builder, type.shape, Scalar::ofInteger(type.dtype, 0)), axis, int32Scalar(builder, 0));
  }

  /// The lower two coordinates, then the upper two.
  Value cornersOf(Value boxes) const {
    const Value first = builder_.sliceAxis(boxes, 2, 0, 2);
    const Value second = builder_.sliceAxis(boxes, 2, 2, 2);
    const bool isCentred = call_.flag("center_point_box");
    const auto low = [&](const Expr& a, const Expr& b) { return isCentred ? a - b / 2 : min(a, b); };
    const auto high = [&](const Expr& a, const Expr& b) { return isCentred ? a + b / 2 : max(a, b); };
    return builder_.concat({builder_.map(low, first, second), builder_.map(high, first, second)}, 2);
  }

  /// The boxes whose scores suffice, the best first.
  Value rankedOf(GraphBuilder& body, Value list) const {
    const Value candidates =
        positionsOfTrue(body, LengthBuilder(body).withExtents(body.gather(eligible_, list, 0), {*boxCount_}));
    return pickFrom(body, candidates,
                    sortedOrder(body, body.gather(body.gather(scores_, list, 0), candidates, 0), true));
  }

  /// Takes the corners of two boxes, and the limit.
  static Expr overlapsTooMuch(std::span<const Expr> x) {
    const auto area = [&](int box) { return (x[box + 2] - x[box]) * (x[box + 3] - x[box + 1]); };
    const auto shared = [&](int axis) { return max(min(x[axis + 2], x[axis + 6]) - max(x[axis], x[axis + 4]), 0); };
    const Expr both = shared(0) * shared(1);
    return (both > 0) & (both / (area(0) + area(4) - both) > x[8]);
  }

  /// The boxes, and how many they are.
  std::pair<Value, Value> keptOf(GraphBuilder& builder, Value corners, Value ranked) const {
    const LengthBuilder lengths(builder);
    const Value candidates = lengths.valueOf(lengths.extentOf(ranked, 0));
    const Value queue = lengths.stored(ranked);
    const auto goesOn = [&](GraphBuilder& into, Value last, Value kept) {
      return into.map(
          [](const Expr& i, const Expr& n, const Expr& k, const Expr& most) { return (i + 1 < n) & (k < most); }, last,
          candidates, kept, most_);
    };
    const Value none = int32Scalar(builder, 0);
    const Values first{goesOn(builder, int32Scalar(builder, -1), none), none,
                       emptyList(builder, {DType::I32, {capacity_}}, 0),
                       emptyList(builder, {DType::F32, {4, capacity_}}, 1)};
    const Values results =
        builder.loop(queue.shape()[0], true, first, [&](GraphBuilder& body, Value trip, const Values& kept) -> Values {
          const Value number = body.reshape(body.gather(queue, trip, 0), {1});
          const Value box = body.reshape(body.gather(corners, number, 0), {4, 1});
          Values operands;
          for (const Value sides : {kept[3], box}) {
            for (int side = 0; side < 4; ++side) operands.push_back(body.sliceAxis(sides, 0, side, 1));
          }
          operands.push_back(overlap_);
          const Value clashes =
              body.mask(body.mapAll(operands, overlapsTooMuch), 1, kept[1], Scalar::ofInteger(DType::Bool, 0));
          const Value taken = body.map([](const Expr& any) { return cast(DType::I32, ~any); },
                                       body.reshape(body.reduce(clashes, Combiner::Max, {1}), {}));
          const Value count = body.map(std::plus(), kept[1], taken);
          const auto extended = [&](Value list, Value more, int axis) {
            return body.mask(body.append(list, kept[1], more, taken, axis), axis, count);
          };
          return {goesOn(body, trip, count), count, extended(kept[2], number, 0), extended(kept[3], box, 1)};
        });
    return {results[2], results[1]};
  }

  const Call& call_;
  GraphBuilder& builder_;
  LengthBuilder lengths_;
  std::optional<Quantity> boxCount_;
  int64_t classes_ = 0;
  Value corners_;
  /// These have a row for each image and class.
  Value scores_;
  Value eligible_;
  Value overlap_;
  /// For each of those rows, how many boxes may be kept, and a bound on that.
  Value most_;
  int64_t capacity_ = 0;
};

Results nonMaxSuppression(const Call& call) { return Suppression(call).chosen(); }

constexpr Operator selectionTable[] = {
    {"Compress", compress, "axis"},
    {"NonMaxSuppression", nonMaxSuppression, "center_point_box"},
    {"NonZero", nonZero},
    {"Unique", unique, "axis sorted"},
};

}  // namespace

OperatorTable selectionOperators() { return selectionTable; }

}  // namespace ingot::onnx

// Reading and replacing boxes of a tensor, at positions that may be known only at run time.
#include <algorithm>
#include <bit>

#include "import/axes.h"
#include "import/decompose/indexing.h"
#include "import/tflite/operator_table.h"
#include "support/arithmetic.h"

namespace ingot::tflite {
namespace {

/// Element `index` of a vector of positions, as a scalar.
Value positionAt(GraphBuilder& builder, Value positions, int index) {
  return builder.reshape(builder.sliceAxis(positions, 0, index, 1), {});
}

/// start, start + 1, ...
Value positionsFrom(GraphBuilder& builder, Value start, int64_t count) {
  return builder.map(std::plus<Expr>(), start, builder.iota({start.dtype(), {count}}, 0));
}

Results slice(Operation& op) {
  GraphBuilder& builder = op.builder;
  Value x = op.input(0);
  Shape shape = op.integers(2, x.rank());
  if (builder.evaluate(op.input(1))) {
    const Dims starts = op.integers(1, x.rank());
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (shape[axis] == -1) shape[axis] = x.shape()[axis] - starts[axis];
    }
    return builder.slice(x, starts, Dims(x.rank(), 1), shape);
  }
  if (std::ranges::count(shape, -1) > 0) unsupported("a size of -1 needs a start that is known at compile time");
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (shape[axis] == x.shape()[axis]) continue;
    x = builder.gather(x, positionsFrom(builder, positionAt(builder, op.inputOfRank(1, 1), axis), shape[axis]), axis);
  }
  return x;
}

/// Python's x[begin:end:stride, ...], with masks for what is left out, for single indices, for None and for "...".
class StridedSlice {
 public:
  explicit StridedSlice(const Operation& op)
      : op_(op), options_(op.options<schema::StridedSliceOptions>()), x_(op.input(0)), strides_(op.integers(3)) {
    if (strides_.size() > 31 || std::popcount(options_.ellipsisMask()) > 1)
      invalid("its masks or strides are malformed");
  }

  Value apply() && {
    const int count = static_cast<int>(strides_.size());
    for (int i = 0; i < count; ++i) {
      if (marked(options_.ellipsisMask(), i)) {
        const uint32_t later = ((1U << count) - 1) >> (i + 1) << (i + 1);
        keepAxesUpTo(x_.rank() - std::popcount(later & ~options_.newAxisMask()));
      } else if (marked(options_.newAxisMask(), i)) {
        shape_.push_back(1);
      } else {
        if (axis_ == x_.rank()) invalid("{} has too few axes for {} indices", toString(x_.type()), count);
        marked(options_.shrinkMask(), i) ? takeOne(i) : takeRange(i);
        ++axis_;
      }
    }
    keepAxesUpTo(x_.rank());
    return op_.builder.reshape(x_, shape_);
  }

 private:
  static bool marked(uint32_t mask, int i) { return (mask >> i & 1) != 0; }
  int64_t entry(int input, int i) const { return op_.integers(input, std::ssize(strides_))[i]; }

  void keepAxesUpTo(int end) {
    for (; axis_ < end; ++axis_) shape_.push_back(x_.shape()[axis_]);
  }

  void takeOne(int i) {
    GraphBuilder& builder = op_.builder;
    const int64_t extent = x_.shape()[axis_];
    if (marked(options_.beginMask(), i) || builder.evaluate(op_.input(1))) {
      const int64_t index = marked(options_.beginMask(), i) ? 0 : entry(1, i);
      x_ = builder.sliceAxis(x_, axis_, index < 0 ? index + extent : index, 1);
    } else {
      const Value index = builder.sliceAxis(op_.inputOfRank(1, 1), 0, i, 1);
      x_ = builder.gather(x_, wrapNegativeIndices(builder, index, {extent}), axis_);
    }
  }

  void takeRange(int i) {
    const int64_t extent = x_.shape()[axis_];
    const int64_t stride = strides_[i];
    if (stride == 0) invalid("a stride is 0");
    const int64_t first = stride > 0 ? 0 : extent - 1;
    const int64_t beyond = stride > 0 ? extent : -1;
    const auto resolve = [&](int64_t index) {
      return std::clamp(index < 0 ? index + extent : index, std::min(first, beyond), std::max(first, beyond));
    };
    const int64_t begin = marked(options_.beginMask(), i) ? first : resolve(entry(1, i));
    const int64_t end =
        marked(options_.endMask(), i) ? beyond : resolve(entry(2, i) + (options_.endIsOffset() ? begin : 0));
    const int64_t taken = std::max<int64_t>(ceilDiv(stride > 0 ? end - begin : begin - end, std::abs(stride)), 0);
    x_ = op_.builder.sliceAxis(x_, axis_, begin, taken, stride);
    shape_.push_back(taken);
  }

  const Operation& op_;
  const schema::StridedSliceOptions& options_;
  Value x_;  ///< Keeps its rank until the end.
  Dims strides_;
  int axis_ = 0;
  Shape shape_;
};

Results stridedSlice(Operation& op) { return StridedSlice(op).apply(); }

/// The start is moved so that the update fits. Trailing axes that it covers in full make up the rows of a scatter.
Results dynamicUpdateSlice(Operation& op) {
  GraphBuilder& builder = op.builder;
  const Value x = op.input(0);
  const Value update = op.inputOfRank(1, x.rank());
  int partialAxes = x.rank();
  while (partialAxes > 0 && update.shape()[partialAxes - 1] == x.shape()[partialAxes - 1]) --partialAxes;
  if (partialAxes == 0) return update;

  Value rows = builder.constant(Scalar::ofInteger(DType::I32, 0));
  for (int axis = 0; axis < partialAxes; ++axis) {
    const int64_t slack = x.shape()[axis] - update.shape()[axis];
    if (slack < 0) invalid("an update of {} does not fit {}", toString(update.type()), toString(x.type()));
    const Value start = builder.map([&](const Expr& given) { return cast(DType::I32, clamp(given, 0, slack)); },
                                    positionAt(builder, op.inputOfRank(2, 1), axis));
    rows = builder.map([&](const Expr& outer, const Expr& inner) { return outer * x.shape()[axis] + inner; },
                       insertAxis(builder, rows, axis), positionsFrom(builder, start, update.shape()[axis]));
  }
  const int64_t width = elementCount(partFrom(x.shape(), partialAxes));
  const int64_t height = elementCount(part(x.shape(), 0, partialAxes));
  const int64_t count = rows.type().elements();
  const Value table = builder.reshape(x, {height, width});
  const Value indices = builder.reshape(rows, {count});
  return builder.reshape(builder.scatter(table, indices, builder.reshape(update, {count, width})), x.shape());
}

}  // namespace

OperatorFamily slicingOperators() {
  return {"Slices",
          {{"DYNAMIC_UPDATE_SLICE", dynamicUpdateSlice},
           {"SLICE", slice, "The start may vary at run time, but not the size."},
           {"STRIDED_SLICE", stridedSlice, "Single indices may vary at run time, but not ranges."}}};
}

}  // namespace ingot::tflite

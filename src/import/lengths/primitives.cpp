#include "import/lengths/primitives.h"

#include <algorithm>

#include "graph/inference.h"
#include "import/axes.h"
#include "import/lengths/regroup.h"
#include "support/error.h"

namespace ingot {
namespace {

/// One rule for each primitive. Each gives a result of the node that stands for it.
class LengthRules {
 public:
  using Values = GraphBuilder::Values;

  LengthRules(LengthBuilder& lengths, Values operands)
      : lengths_(lengths), builder_(lengths.builder()), operands_(std::move(operands)), x_(operands_.at(0)) {}

  Value operator()(const auto& op) { unsupported("a {} cannot take a run-time length", nameOf(Op(op))); }
  Value operator()(const op::Custom& /*call*/) { unsupported("a custom operator cannot take a run-time length"); }

  Value operator()(const op::Cumulate& cumulate) { return add(cumulate, extents()); }

  Value operator()(const op::Reshape& reshape) {
    return regroup(lengths_, x_, extentsAfterReshape(lengths_, x_, reshape.shape), reshape.shape);
  }

  Value operator()(const op::Transpose& transpose) {
    Extents moved;
    for (const int64_t axis : transpose.permutation) moved.push_back(extent(axis));
    return add(transpose, moved);
  }

  Value operator()(const op::Broadcast& broadcast) { return add(broadcast, keptOr(broadcast.shape)); }

  Value operator()(op::Slice slice) {
    for (int axis = 0; axis < x_.rank(); ++axis) {
      if (!varies(axis) || slice.steps[axis] == 1) continue;
      if (slice.steps[axis] != -1 || slice.shape[axis] != x_.shape()[axis])
        unsupported("it strides along an axis whose length varies");
      const Value reversed =
          lengths_.take(x_, axis, extent(axis), {extent(axis)}, [](auto at) { return at[1] - 1 - at[0]; });
      x_ = lengths_.withExtents(lengths_.resized(lengths_.stored(reversed), x_.shape()), extents());
      slice.starts[axis] = 0;
      slice.steps[axis] = 1;
    }
    Extents kept = keptOr(slice.shape);
    for (int axis = 0; axis < x_.rank(); ++axis) {
      const int64_t dropped = x_.shape()[axis] - slice.shape[axis];
      if (!varies(axis) || dropped == 0) continue;
      kept[axis] =
          storedAs(slice.shape[axis], compute([&](const Expr& n) { return max(n - dropped, 0); }, extent(axis)));
    }
    return add(slice, kept);
  }

  Value operator()(const op::Pad& pad) {
    Extents padded = extents();
    for (int axis = 0; axis < x_.rank(); ++axis) padded[axis] = plus(padded[axis], pad.before[axis] + pad.after[axis]);
    Value result = add(pad, padded);
    for (int axis = 0; axis < x_.rank(); ++axis) {
      if (!varies(axis) || pad.after[axis] == 0) continue;
      const Value end = lengths_.valueOf(plus(extent(axis), pad.before[axis]));
      result = lengths_.addWithExtents(op::Mask{axis, pad.value}, {result, end}, padded).result();
    }
    return result;
  }

  Value operator()(const op::Concat& concat) {
    const int axis = concat.axis;
    Extents joint = extentsInCommon(concat, {axis});
    const int64_t capacity = joint[axis].most();
    // The parts up to the first that varies have their places, and each later one follows the last.
    const auto varying = std::ranges::find_if(operands_, [&](Value part) { return lengths_.varies(part, axis); });
    Values placed(operands_.begin(), varying == operands_.end() ? varying : varying + 1);
    Quantity length = lengths_.fixed(0);
    for (const Value part : placed) length = compute(std::plus(), length, lengths_.extentOf(part, axis));
    joint[axis] = length;
    if (placed.size() == operands_.size()) return add(concat, joint);

    const Value head = placed.size() == 1 ? x_ : lengths_.addWithExtents(concat, placed, joint).result();
    Value result = lengths_.resized(lengths_.stored(head), replaced(head.shape(), axis, capacity));
    for (const Value part : std::span(operands_).subspan(placed.size())) {
      const Quantity count = lengths_.extentOf(part, axis);
      result = builder_.append(result, lengths_.valueOf(length), lengths_.stored(part), lengths_.valueOf(count), axis);
      length = joint[axis] = compute(std::plus(), length, count);
    }
    return lengths_.withExtents(result, joint);
  }

  Value operator()(const op::Gather& gather) {
    Value& indices = operands_[1];
    Extents result;
    for (int axis = 0; axis < gather.axis; ++axis) {
      result.push_back(axis < gather.batchAxes ? lengths_.agree({{&x_, axis}, {&indices, axis}}).value_or(extent(axis))
                                               : extent(axis));
    }
    for (int axis = gather.batchAxes; axis < indices.rank(); ++axis) result.push_back(lengths_.extentOf(indices, axis));
    for (int axis = gather.axis + 1; axis < x_.rank(); ++axis) result.push_back(extent(axis));
    indices = lengths_.masked(checkedIndices(gather.axis), Scalar::ofInteger(indices.dtype(), 0));
    x_ = lengths_.masked(x_, gather.axis);
    return add(gather, result);
  }

  Value operator()(const op::Scatter& scatter) {
    Extents result = extents();
    for (int axis = 1; axis < x_.rank(); ++axis)
      result[axis] = lengths_.agree({{&x_, axis}, {&operands_[2], axis}}).value_or(result[axis]);
    operands_[1] = checkedIndices(0);
    const std::optional<Quantity> count = lengths_.agree({{&operands_[1], 0}, {&operands_[2], 0}});
    Values operands{lengths_.masked(x_), operands_[1], lengths_.masked(operands_[2])};
    if (count) operands.push_back(lengths_.valueOf(*count));
    return lengths_.addWithExtents(scatter, operands, result).result();
  }

  Value operator()(const op::Map& map) { return add(map, extentsInCommon(map, {})); }

  Value operator()(const op::Reduce& reduce) {
    Extents result = extents();
    for (const int64_t axis : reduce.axes) {
      x_ = lengths_.masked(x_, axis, identityOf(reduce.combiner, x_.dtype()));
      result[axis] = lengths_.fixed(1);
    }
    return add(reduce, result);
  }

  Value operator()(op::ReduceWindow reduce) {
    Extents result;
    for (int axis = 0; axis < x_.rank(); ++axis)
      result.push_back(slide(reduce.window[axis], axis, identityOf(reduce.combiner, x_.dtype())));
    return add(reduce, result);
  }

  Value operator()(op::Conv conv) {
    if (varies(3) || lengths_.varies(operands_[1]))
      unsupported("the number of its channels, or the size of its filter, varies");
    Extents result{extent(0)};
    for (int axis = 1; axis <= 2; ++axis)
      result.push_back(slide(conv.window[axis - 1], axis, Scalar::ofInteger(x_.dtype(), conv.product.inputZero)));
    result.push_back(lengths_.extentOf(operands_[1], 3));
    return add(conv, result);
  }

  Value operator()(const op::BlockMatMul& product) {
    const int last = x_.rank() - 1;
    if (varies(last)) unsupported("it sums along an axis whose length varies in only one of its factors");
    Extents result = extents();
    result[last] = lengths_.fixed(operands_[1].shape().back());
    return add(product, result);
  }

  Value operator()(const op::MatMul& matmul) {
    Value& filter = operands_[1];
    const int rows = x_.rank() - 2;
    const int columns = rows + 1;
    if (varies(columns) != lengths_.varies(filter, rows))
      unsupported("it sums along an axis whose length varies in only one of its factors");
    lengths_.agree({{&x_, columns}, {&filter, rows}});
    Extents result = extentsInCommon(matmul, {rows, columns});
    result[rows] = extent(rows);
    result[columns] = lengths_.extentOf(filter, columns);
    x_ = lengths_.masked(x_, columns, Scalar::ofInteger(x_.dtype(), matmul.product.inputZero));
    filter = lengths_.masked(filter, rows, Scalar::ofInteger(filter.dtype(), matmul.product.filterZero));
    return add(matmul, result);
  }

  Value operator()(const op::TopK& topK) {
    Extents result = extents();
    result[topK.axis] = lengths_.fixed(topK.k);
    if (extent(topK.axis).least() < topK.k) {
      const auto suffices = [&](const Expr& n) { return n >= topK.k; };
      x_ = lengths_.failUnless(builder_.map(suffices, lengths_.valueOf(extent(topK.axis))), x_);
    }
    x_ = lengths_.masked(x_, topK.axis, worstOf(topK, x_.dtype()));
    return add(topK, result);
  }

  Value operator()(const op::Softmax& softmax) {
    x_ = lengths_.masked(x_, softmax.axis, Scalar::lowest(x_.dtype()));
    return add(softmax, extents());
  }

  Value operator()(const op::Normalize& normalize) {
    if (!varies(normalize.axis)) return add(normalize, extents());
    const Value count = builder_.cast(lengths_.valueOf(extent(normalize.axis)), x_.dtype());
    const auto meanOf = [&](Value terms) {
      return builder_.map(std::divides(), builder_.reduce(terms, Combiner::Add, {normalize.axis}), count);
    };
    const Value deviation = normalize.centered ? builder_.map(std::minus(), x_, meanOf(x_)) : x_;
    const Value variance = meanOf(builder_.map([](const Expr& d) { return d * d; }, deviation));
    const Value scale = builder_.map([&](const Expr& v) { return 1 / sqrt(v + normalize.epsilon); }, variance);
    return builder_.map(std::multiplies(), deviation, scale);
  }

 private:
  bool varies(int64_t axis) const { return lengths_.varies(x_, axis); }
  Quantity extent(int64_t axis) const { return lengths_.extentOf(x_, axis); }
  Extents extents() const { return lengths_.extentsOf(x_); }
  Value add(Op op, const Extents& result) const {
    return lengths_.addWithExtents(std::move(op), operands_, result).result();
  }

  static Quantity plus(Quantity extent, int64_t more) {
    return more == 0 ? extent : compute([&](const Expr& n) { return n + more; }, extent);
  }

  /// The first operand's where they vary.
  Extents keptOr(const Shape& shape) const {
    Extents result;
    for (int axis = 0; axis < x_.rank(); ++axis)
      result.push_back(varies(axis) ? extent(axis) : lengths_.fixed(shape[axis]));
    return result;
  }

  /// For operands of one rank. The axes that are `apart` get the result's largest extents.
  Extents extentsInCommon(const Op& op, const Dims& apart) {
    std::vector<std::optional<Quantity>> common(x_.rank());
    for (int axis = 0; axis < x_.rank(); ++axis) {
      LengthBuilder::Axes axes;
      for (Value& operand : operands_) {
        axes.emplace_back(&operand, axis);
      }
      if (std::ranges::count(apart, axis) == 0) common[axis] = lengths_.agree(axes);
    }
    const Shape shape = inferTypes(op, operands_)[0].shape;
    Extents result;
    for (int axis = 0; axis < x_.rank(); ++axis) result.push_back(common[axis].value_or(lengths_.fixed(shape[axis])));
    return result;
  }

  /// An axis that is stored with one element must have it.
  Quantity storedAs(int64_t capacity, Quantity extent) {
    if (capacity > 1) return extent;
    const Quantity whole = lengths_.fixed(capacity);
    if (extent != whole) x_ = lengths_.failUnless(lengths_.areEqual(extent, whole), x_);
    return whole;
  }

  /// Where the axis varies, its padding moves from the window into the operand. Gives the result's extent.
  Quantity slide(WindowAxis& window, int axis, Scalar padding) {
    if (!varies(axis)) return lengths_.fixed(window.outputExtent(x_.shape()[axis]));
    if (window.before + window.after > 0) {
      // The last mask keeps the padding from being folded back.
      const bool hasMask = window.after > 0;
      x_ = padAxis(builder_, x_, axis, std::exchange(window.before, 0), std::exchange(window.after, 0), padding);
      if (!hasMask) x_ = lengths_.masked(x_, axis);
    }
    return storedAs(window.outputExtent(x_.shape()[axis]), placesOf(window, extent(axis)));
  }

  /// Those beyond the first operand's length become -1, which fails.
  Value checkedIndices(int axis) const {
    const Value indices = operands_[1];
    if (!varies(axis)) return indices;
    const std::optional<Tensor> known = builder_.evaluate(indices);
    if (known && std::ranges::all_of(known->integers(), [&](int64_t i) { return i < extent(axis).least(); }))
      return indices;
    return builder_.map([](const Expr& i, const Expr& n) { return select(i < cast(i.dtype(), n), i, -1); }, indices,
                        lengths_.valueOf(extent(axis)));
  }

  LengthBuilder& lengths_;
  GraphBuilder& builder_;
  Values operands_;
  Value& x_;
};

void giveOperandsEqualRoom(const LengthBuilder& lengths, const Op& op, GraphBuilder::Values& x) {
  if (std::holds_alternative<op::MatMul>(op)) {
    const int rows = x[0].rank() - 2;
    lengths.giveEqualRoom(x[0], rows + 1, x[1], rows);
    for (int axis = 0; axis < rows; ++axis) lengths.giveEqualRoom(x[0], axis, x[1], axis);
  } else if (const auto* gather = std::get_if<op::Gather>(&op)) {
    for (int axis = 0; axis < gather->batchAxes; ++axis) lengths.giveEqualRoom(x[0], axis, x[1], axis);
  } else if (const auto* concat = std::get_if<op::Concat>(&op)) {
    for (int axis = 0; axis < x[0].rank(); ++axis) {
      if (axis == concat->axis) continue;
      Value& least =
          *std::ranges::min_element(x, {}, [&](Value part) { return axis < part.rank() ? part.shape()[axis] : 0; });
      for (Value& part : x) lengths.giveEqualRoom(least, axis, part, axis);
    }
  }
}

/// Refuses extents that the body decides.
Extents extentsOfOutput(const LengthBuilder& lengths, const Graph& body, size_t output) {
  Extents extents = lengths.extentsOf(body.outputs[output].value);
  for (const Quantity extent : extents) {
    for (const Value length : lengths.quantities().formulaOf(extent).second) {
      if (length.node->id < std::ssize(body.nodes) && body.nodes[length.node->id].get() == length.node) {
        unsupported("the extent of its body's output {} depends on what the body computes", output);
      }
    }
  }
  return extents;
}

const Node& addControlFlow(const LengthBuilder& lengths, const Op& op, GraphBuilder::Values operands) {
  for (Value& operand : operands) operand = lengths.masked(operand);
  const Node& node = lengths.tracker().addUntracked(lengths.builder(), op, operands);
  const auto* loop = node.as<op::Loop>();
  for (int i = 0; i < std::ssize(node.results); ++i) {
    Extents extents = extentsOfOutput(lengths, loop ? *loop->body : *node.as<op::If>()->thenBranch, i);
    if (!loop) {
      if (extents != extentsOfOutput(lengths, *node.as<op::If>()->elseBranch, i))
        unsupported("its branches give two lengths");
    } else if (i >= loop->carried) {
      extents.insert(extents.begin(), lengths.fixed(loop->trips));
    } else if (extents != lengths.extentsOf(operands[i])) {
      unsupported("the length of a carried value changes from trip to trip");
    }
    lengths.noteExtents(node.result(i), extents);
  }
  return node;
}

}  // namespace

const Node& addWithLengths(LengthBuilder& lengths, const Op& op, GraphBuilder::Values operands) {
  if (std::holds_alternative<op::Loop>(op) || std::holds_alternative<op::If>(op))
    return addControlFlow(lengths, op, std::move(operands));
  giveOperandsEqualRoom(lengths, op, operands);
  // The rules count on the operands' ranks and types.
  inferTypes(op, operands);
  LengthRules rules(lengths, std::move(operands));
  return *std::visit(rules, op).node;
}

Quantity placesOf(const WindowAxis& window, Quantity extent) {
  const int64_t slack = window.before + window.after - window.span() + window.stride;
  return window == WindowAxis() ? extent
                                : compute([&](const Expr& n) { return max(n + slack, 0) / window.stride; }, extent);
}

}  // namespace ingot

// Reductions, running sums and searches along axes.
#include <algorithm>
#include <bit>

#include "import/axes.h"
#include "import/tflite/common_scale.h"
#include "import/tflite/operator_table.h"

namespace ingot::tflite {
namespace {

/// The input reduced over the axes in input 1, which may repeat.
class Reduction {
 public:
  explicit Reduction(const Operation& op) : op_(op) {
    const Shape& shape = op.input(0).shape();
    if (!shape.empty()) axes_ = distinctAxes(op.integers(1), op.input(0).rank());
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      const bool reduced = std::ranges::binary_search(axes_, axis);
      if (reduced) count_ *= shape[axis];
      if (!reduced || op.options<schema::ReducerOptions>().keepRank()) shape_.push_back(reduced ? 1 : shape[axis]);
    }
  }

  /// The elements behind each result.
  int64_t count() const { return count_; }

  Value operator()(Combiner combiner, DType accumulator, const std::function<Expr(const Expr&)>& finish) const {
    const Value reduced = op_.builder.reduce(op_.input(0), combiner, axes_, accumulator);
    return op_.builder.reshape(op_.builder.map(finish, reduced), shape_);
  }

 private:
  const Operation& op_;
  Dims axes_;
  Shape shape_;
  int64_t count_ = 1;
};

/// Quantised minima and maxima keep their scale.
template <Combiner Kind>
Results reducePlain(Operation& op) {
  return Reduction(op)(Kind, op.input(0).dtype(), std::identity());
}

/// The sum of what the elements stand for; for a mean, the division joins the multiplier.
Value sumQuantized(const Operation& op, bool mean) {
  const Reduction reduction(op);
  const Encoding& input = op.encoding(0);
  FixedPointScale scale = toFixedPoint(double{input.scale()} / op.outputEncoding().scale());
  if (mean && reduction.count() > 0) {
    const int countBits = static_cast<int>(std::bit_width(static_cast<uint64_t>(reduction.count()))) - 1;
    const int shift = std::min({countBits, 32, 31 + scale.shift});
    scale = {static_cast<int32_t>((int64_t{scale.multiplier} << shift) / reduction.count()), scale.shift - shift};
  }
  const DType accumulator = rescalingType(input.largestCentered() * static_cast<double>(reduction.count()), scale);
  return reduction(Combiner::Add, accumulator, [&](const Expr& sum) {
    const Expr offset = Scalar::ofInteger(accumulator, input.zeroPoint()) * Expr(reduction.count());
    return saturate(rescale(sum - offset, scale), op.outputEncoding().range());
  });
}

Results sum(Operation& op) {
  return op.encoding(0).quantized() ? sumQuantized(op, false) : reducePlain<Combiner::Add>(op);
}

Results mean(Operation& op) {
  if (op.encoding(0).quantized()) return sumQuantized(op, true);
  const Reduction reduction(op);
  const DType dtype = op.input(0).dtype();
  const DType accumulator = dtype == DType::F16 ? DType::F32 : dtype;
  return reduction(Combiner::Add, isFloat(dtype) ? accumulator : DType::I64,
                   [&](const Expr& total) { return cast(dtype, total / reduction.count()); });
}

Results product(Operation& op) {
  if (op.encoding(0).quantized()) unsupported("a quantised product is not supported");
  return reducePlain<Combiner::Mul>(op);
}

template <bool Largest>
Results findBest(Operation& op) {
  const Value x = op.input(0);
  const int axis = wrapAxis(op.integer(1), x.rank());
  const Value indices =
      op.builder.topK(x.dtype() == DType::Bool ? op.builder.cast(x, DType::U8) : x, axis, 1, Largest).second;
  return op.builder.reshape(op.builder.cast(indices, op.outputEncoding().dtype), withoutAxis(x.shape(), axis));
}

Results topK(Operation& op) {
  const Value x = op.input(0);
  const auto [values, indices] = op.builder.topK(x, wrapAxis(-1, x.rank()), op.integer(1), true);
  return Values{values, op.builder.cast(indices, op.outputEncoding(1).dtype)};
}

Value runningSum(const Operation& op, Value x) {
  GraphBuilder& builder = op.builder;
  const auto& options = op.options<schema::CumsumOptions>();
  const int axis = wrapAxis(op.integer(1), x.rank());
  const auto inOrder = [&](Value y) { return options.reverse() ? reverseAxis(builder, y, axis) : y; };
  const Value terms = options.exclusive() ? padAxis(builder, inOrder(x), axis, 1, -1, Scalar()) : inOrder(x);
  return inOrder(builder.cumulate(terms, Combiner::Add, axis));
}

Results cumulativeSum(Operation& op) {
  if (!op.encoding(0).quantized()) return runningSum(op, op.input(0));
  const CommonScale common(op, 1);
  const DType accumulator = common.accumulator(op.input(0).shape()[wrapAxis(op.integer(1), op.input(0).rank())]);
  const Value sums =
      runningSum(op, op.builder.map([&](const Expr& x) { return cast(accumulator, common.term(x, 0)); }, op.input(0)));
  return op.builder.map([&](const Expr& total) { return common.toOutput(total, op.outputEncoding().range()); }, sums);
}

}  // namespace

OperatorFamily reductionOperators() {
  return {"Reductions",
          {{"ARG_MAX", findBest<true>},
           {"ARG_MIN", findBest<false>},
           {"CUMSUM", cumulativeSum},
           {"MEAN", mean},
           {"REDUCE_ALL", reducePlain<Combiner::Min>},
           {"REDUCE_ANY", reducePlain<Combiner::Max>},
           {"REDUCE_MAX", reducePlain<Combiner::Max>},
           {"REDUCE_MIN", reducePlain<Combiner::Min>},
           {"REDUCE_PROD", product, "Not quantised."},
           {"SUM", sum, "Quantised sums follow LiteRT 2.4's reference kernel."},
           {"TOPK_V2", topK}}};
}

}  // namespace ingot::tflite

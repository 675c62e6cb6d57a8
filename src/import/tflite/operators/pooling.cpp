// Pooling over windows of an image.
#include <vector>

#include "import/axes.h"
#include "import/tflite/fused_activation.h"
#include "import/tflite/operator_table.h"
#include "import/tflite/window.h"

namespace ingot::tflite {
namespace {

class Pool {
 public:
  explicit Pool(const Operation& op)
      : op_(op), options_(op.options<schema::Pool2DOptions>()), shape_(op.inputOfRank(0, 4).shape()), window_(4) {
    window_[1] = slide(shape_[1], options_.padding(), options_.height(), options_.strideH());
    window_[2] = slide(shape_[2], options_.padding(), options_.width(), options_.strideW());
  }

  Value combine(Value x, Combiner combiner, DType accumulator) const {
    if (coversAxis(1) && coversAxis(2)) return op_.builder.reduce(x, combiner, {1, 2}, accumulator);
    return op_.builder.reduceWindow(x, combiner, window_, accumulator);
  }

  /// Padding does not count, and an integer mean is rounded away from zero.
  Value average(Value x) const {
    const auto pixels =
        static_cast<double>(std::min(window_[1].size, shape_[1]) * std::min(window_[2].size, shape_[2]));
    const DType accumulator =
        isFloat(x.dtype()) ? DType::F32 : accumulatorFor((largestMagnitude(x.dtype()) + 1) * pixels);
    return op_.builder.map(
        [&](const Expr& sum, const Expr& count) {
          if (isFloat(accumulator)) return sum / count;
          return (sum + select(sum > 0, count / 2, -(count / 2))) / count;
        },
        combine(x, Combiner::Add, accumulator), counts(accumulator));
  }

  /// Input and output share one scale.
  Value finish(Value x) const {
    const Encoding& output = op_.outputEncoding();
    const Activation activation = options_.activation();
    if (activation == Activation::None) return op_.builder.cast(x, output.dtype);
    return op_.builder.map(
        [&](const Expr& element) {
          if (isFloat(output.dtype)) return cast(output.dtype, activate(element, activation));
          const QuantizedRange range = activatedRange(output, activation);
          return cast(output.dtype, clamp(element, range.low, range.high));
        },
        x);
  }

 private:
  bool coversAxis(int axis) const {
    const WindowAxis& w = window_[axis];
    return w.outputExtent(shape_[axis]) == 1 && w.size - w.before >= shape_[axis];
  }

  /// The number of pixels in each window.
  Value counts(DType dtype) const {
    GraphBuilder& builder = op_.builder;
    if (window_[1].after == 0 && window_[2].after == 0) {
      return builder.constant(Scalar::ofInteger(dtype, window_[1].size * window_[2].size));
    }
    const Value ones = filled(builder, {1, shape_[1], shape_[2], 1}, Scalar::ofInteger(dtype, 1));
    return combine(ones, Combiner::Add, dtype);
  }

  const Operation& op_;
  const schema::Pool2DOptions& options_;
  Shape shape_;
  std::vector<WindowAxis> window_;
};

Results averagePool(Operation& op) {
  const Pool pool(op);
  return pool.finish(pool.average(op.input(0)));
}

Results maxPool(Operation& op) {
  const Pool pool(op);
  return pool.finish(pool.combine(op.input(0), Combiner::Max, op.input(0).dtype()));
}

Results l2Pool(Operation& op) {
  const Pool pool(op);
  const Value squares = op.builder.map([](const Expr& x) { return x * x; }, op.floatInput(0));
  return pool.finish(op.builder.map([](const Expr& mean) { return sqrt(mean); }, pool.average(squares)));
}

}  // namespace

OperatorFamily poolingOperators() {
  return {"Pooling",
          {{"AVERAGE_POOL_2D", averagePool}, {"L2_POOL_2D", l2Pool, "Float only."}, {"MAX_POOL_2D", maxPool}}};
}

}  // namespace ingot::tflite

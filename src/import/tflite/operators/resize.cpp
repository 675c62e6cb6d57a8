// Resizing the two middle axes of an image.
#include <algorithm>
#include <cmath>
#include <vector>

#include "import/axes.h"
#include "import/tflite/operator_table.h"

namespace ingot::tflite {
namespace {

constexpr int64_t maxExtent = 1 << 20;
constexpr int64_t unit = 1 << 10;  // Of the positions and weights for signed integers.

/// How the positions on one axis of the output fall on the input.
struct AxisScale {
  int axis = 0;
  int64_t input = 0;
  int64_t output = 0;
  bool alignCorners = false;
  bool halfPixelCenters = false;

  template <typename Options>
  AxisScale(const Operation& op, const Options& options, int axis)
      : axis(axis),
        input(op.inputOfRank(0, 4).shape()[axis]),
        output(op.integers(1, 2)[axis - 1]),
        alignCorners(options.alignCorners()),
        halfPixelCenters(options.halfPixelCenters()) {
    if (input < 1 || output < 1) invalid("an extent of {} cannot be resized to {}", input, output);
    if (std::max(input, output) > maxExtent) unsupported("an extent above {} is too large", maxExtent);
  }

  int64_t inset() const { return alignCorners && output > 1 ? 1 : 0; }
  float step() const { return static_cast<float>(input - inset()) / static_cast<float>(output - inset()); }
  float center(int64_t i) const { return (static_cast<float>(i) + (halfPixelCenters ? 0.5F : 0)) * step(); }
  int64_t inside(double position) const { return std::clamp<int64_t>(static_cast<int64_t>(position), 0, input - 1); }

  /// In integers, so that a tie does not hang on a rounding.
  int64_t nearest(int64_t i) const {
    const int64_t span = output - inset();
    const int64_t twice = (2 * i + (halfPixelCenters ? 1 : 0)) * (input - inset()) + (alignCorners ? span : 0);
    return std::min(twice / (2 * span), input - 1);
  }

  /// Where output `i` lies for bilinear interpolation; for signed integers, on a grid of 1/1024.
  double position(int64_t i, bool onGrid) const {
    if (!onGrid) return center(i) - (halfPixelCenters ? 0.5F : 0);
    const int64_t gridStep = (unit * (input - inset()) + (output - inset()) / 2) / (output - inset());
    const int64_t gridPosition = i * gridStep + (halfPixelCenters ? gridStep / 2 - unit / 2 : 0);
    return static_cast<double>(gridPosition) / unit;
  }
};

/// x at `sources` along the axis. Repeating each position equally often needs no indices.
Value pick(GraphBuilder& builder, Value x, int axis, const Dims& sources) {
  const int64_t count = std::ssize(sources);
  const int64_t factor = count / x.shape()[axis];
  bool repeats = count == factor * x.shape()[axis];
  for (int64_t i = 0; repeats && i < count; ++i) repeats = sources[i] == i / factor;
  if (!repeats) return builder.gather(x, builder.constant(Tensor::ofIntegers({DType::I32, {count}}, sources)), axis);
  return repeatEach(builder, x, axis, factor);
}

Results resizeNearest(Operation& op) {
  Value x = op.input(0);
  for (const int axis : {2, 1}) {
    const AxisScale scale(op, op.options<schema::ResizeNearestNeighborOptions>(), axis);
    Dims sources;
    for (int64_t i = 0; i < scale.output; ++i) sources.push_back(scale.nearest(i));
    x = pick(op.builder, x, axis, sources);
  }
  return x;
}

/// The two neighbours of each output position, and the weight of the second.
struct Neighbours {
  Dims lower;
  Dims upper;
  Value weights;

  Neighbours(const Operation& op, int axis, bool onGrid) {
    const AxisScale scale(op, op.options<schema::ResizeBilinearOptions>(), axis);
    std::vector<double> fractions;
    for (int64_t i = 0; i < scale.output; ++i) {
      const double position = scale.position(i, onGrid);
      lower.push_back(scale.inside(std::floor(position)));
      upper.push_back(scale.inside(std::ceil(position)));
      fractions.push_back((position - static_cast<double>(lower.back())) * (onGrid ? unit : 1));
    }
    Shape shape(4, 1);
    shape[axis] = scale.output;
    weights = op.builder.constant(Tensor::ofReals({onGrid ? DType::I32 : DType::F32, shape}, fractions));
  }
};

/// One axis after the other. Signed integers gain 10 fraction bits from each, so their result is exact until its end.
Results resizeBilinear(Operation& op) {
  GraphBuilder& builder = op.builder;
  Value x = op.input(0);
  const DType dtype = x.dtype();
  const bool onGrid = isSignedInteger(dtype);
  for (const int axis : {2, 1}) {
    const Neighbours neighbours(op, axis, onGrid);
    const DType gridType = axis == 1 && dtype != DType::I8 ? DType::I64 : DType::I32;
    const DType working = onGrid ? gridType : DType::F32;
    const Value lower = pick(builder, x, axis, neighbours.lower);
    const Value upper = pick(builder, x, axis, neighbours.upper);
    x = builder.map(
        [&](const Expr& a, const Expr& b, const Expr& fraction) {
          const Expr weight = cast(working, fraction);
          return cast(working, a) * ((onGrid ? unit : 1) - weight) + cast(working, b) * weight;
        },
        lower, upper, neighbours.weights);
  }
  return builder.map(
      [&](const Expr& blend) {
        constexpr int64_t half = unit * unit / 2;
        if (onGrid) return cast(dtype, (blend + half - cast(blend.dtype(), blend < 0)) >> 20);
        return cast(dtype, isFloat(dtype) ? blend : blend + 0.5);
      },
      x);
}

}  // namespace

OperatorFamily resizeOperators() {
  return {"Resizing",
          {{"RESIZE_BILINEAR", resizeBilinear, "uint8 is interpolated in float, so a tie may round either way."},
           {"RESIZE_NEAREST_NEIGHBOR", resizeNearest}}};
}

}  // namespace ingot::tflite

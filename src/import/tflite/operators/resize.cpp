// Resizing the two middle axes of an image.
#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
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

Value gatherAt(GraphBuilder& builder, Value x, int axis, const Dims& sources) {
  return builder.gather(x, constantIntegers(builder, DType::I32, sources), axis);
}

/// x at `sources` along the axis. Repeating each position equally often needs no indices.
Value pick(GraphBuilder& builder, Value x, int axis, const Dims& sources) {
  const int64_t count = std::ssize(sources);
  const int64_t factor = count / x.shape()[axis];
  bool repeats = count == factor * x.shape()[axis];
  for (int64_t i = 0; repeats && i < count; ++i) repeats = sources[i] == i / factor;
  return repeats ? repeatEach(builder, x, axis, factor) : gatherAt(builder, x, axis, sources);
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

Expr blend(DType working, const Expr& lower, const Expr& upper, const Expr& fraction) {
  const Expr weight = cast(working, fraction);
  return cast(working, lower) * ((isFloat(working) ? 1 : unit) - weight) + cast(working, upper) * weight;
}

/// From the top left, top right, bottom left and bottom right neighbours, and the fractions across and down. Signed
/// integers gain 10 fraction bits from each axis, so their result is exact until its end.
Expr blendIntegers(std::span<const Expr> x) {
  const DType dtype = x[0].dtype();
  const Expr& across = x[4];
  const Expr& down = x[5];
  const auto blendRows = [&](DType narrow, DType wide) {
    return blend(wide, blend(narrow, x[0], x[1], across), blend(narrow, x[2], x[3], across), down);
  };
  if (!isSignedInteger(dtype)) return cast(dtype, blendRows(DType::F32, DType::F32) + 0.5);
  // All of a pixel's channels share these weights.
  const auto corner = [&](int i) {
    return cast(DType::I32, x[i]) * ((i % 2 == 0 ? unit - across : across) * (i < 2 ? unit - down : down));
  };
  const Expr sum =
      dtype == DType::I8 ? corner(0) + corner(1) + corner(2) + corner(3) : blendRows(DType::I32, DType::I64);
  return cast(dtype, (sum + unit * unit / 2 - cast(sum.dtype(), sum < 0)) >> 20);
}

/// Floats take one axis after the other. Integers take both at once, which leaves no wide tensor between the two.
Results resizeBilinear(Operation& op) {
  GraphBuilder& builder = op.builder;
  const Value x = op.input(0);
  const Neighbours columns(op, 2, isSignedInteger(x.dtype()));
  const Neighbours rows(op, 1, isSignedInteger(x.dtype()));
  const Value left = gatherAt(builder, x, 2, columns.lower);
  const Value right = gatherAt(builder, x, 2, columns.upper);
  const auto above = [&](Value image) { return gatherAt(builder, image, 1, rows.lower); };
  const auto below = [&](Value image) { return gatherAt(builder, image, 1, rows.upper); };
  if (!isFloat(x.dtype())) {
    return builder.mapAll({above(left), above(right), below(left), below(right), columns.weights, rows.weights},
                          blendIntegers);
  }
  const auto blendFloats = std::bind_front(blend, DType::F32);
  const Value wide = builder.map(blendFloats, left, right, columns.weights);
  const Value top = above(wide);
  return builder.cast(builder.map(blendFloats, top, below(wide), rows.weights), x.dtype());
}

}  // namespace

OperatorFamily resizeOperators() {
  return {"Resizing",
          {{"RESIZE_BILINEAR", resizeBilinear, "uint8 is interpolated in float, so a tie may round either way."},
           {"RESIZE_NEAREST_NEIGHBOR", resizeNearest}}};
}

}  // namespace ingot::tflite

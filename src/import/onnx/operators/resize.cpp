// Resizing is separable: along each axis in turn, an output is a weighted sum of a few inputs, chosen when compiling.
#include <algorithm>
#include <cmath>

#include "import/axes.h"
#include "import/onnx/arguments.h"
#include "import/onnx/bounds.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"
#include "import/onnx/quantized.h"
#include "import/ratio.h"

namespace ingot::onnx {
namespace {

struct AxisResize {
  int axis = 0;
  int64_t input = 0;
  int64_t output = 0;
  Ratio scale;
  Ratio start{0};  ///< The region of interest, as a fraction of the input.
  Ratio end;
  /// The last corner lies at the input's length times the scale, though the output's length is rounded down.
  bool endsBetweenPixels = false;
};

enum class Mode : uint8_t { Nearest, Linear, Cubic };

struct Method {
  Mode mode;
  std::string_view coordinates;
  std::string_view rounding;
  double cubicCoefficient;
  bool antialias;
  bool excludeOutside;
};

Method methodOf(const Call& call) {
  const std::string_view mode = call.choice("mode", {"nearest", "linear", "bilinear", "cubic"});
  Method method{
      mode == "nearest" ? Mode::Nearest
      : mode == "cubic" ? Mode::Cubic
                        : Mode::Linear,
      call.choice("coordinate_transformation_mode",
                  {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
                   "tf_half_pixel_for_nn", "tf_crop_and_resize"}),
      call.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
      call.real("cubic_coeff_a", -0.75),
      call.flag("antialias"),
      call.flag("exclude_outside"),
  };
  if (isOldResize(call)) {
    method.coordinates = "asymmetric";
    method.rounding = "outwards";
  }
  return method;
}

/// Each formula divides once, and last, so that a tie between two pixels is exact.
double sourceCoordinate(const Method& method, const AxisResize& resize, int64_t position) {
  const auto x = static_cast<double>(position);
  const auto input = static_cast<double>(resize.input);
  const auto output = static_cast<double>(resize.output);
  const auto [up, down] = resize.scale;
  const std::string_view mode = method.coordinates;
  if (mode == "asymmetric") return x * down / up;
  if (mode == "tf_half_pixel_for_nn") return (x + 0.5) * down / up;
  if (resize.endsBetweenPixels) return x * (input - 1) * down / (input * up - down);
  if (mode == "align_corners") return output == 1 ? 0 : x * (input - 1) / (output - 1);
  if (mode == "tf_crop_and_resize") {
    const double start = resize.start.numerator * resize.end.denominator;
    const double end = resize.end.numerator * resize.start.denominator;
    const double common = resize.start.denominator * resize.end.denominator;
    if (output == 1) return (start + end) * (input - 1) / (2 * common);
    return (start * (output - 1 - x) + end * x) * (input - 1) / (common * (output - 1));
  }
  if (mode == "pytorch_half_pixel" && output == 1) return 0;
  const double offset = mode == "half_pixel_symmetric" ? input * up - output * down : 0;
  return (offset + (2 * x + 1) * down - up) / (2 * up);
}

int64_t clampedIndex(double position, int64_t extent) {
  return std::clamp<int64_t>(Scalar::ofReal(DType::I64, position).integer(), 0, extent - 1);
}

Value resizeNearest(GraphBuilder& builder, Value x, const Method& method, const AxisResize& resize) {
  const bool upwards = method.rounding == "ceil" || (method.rounding == "outwards" && resize.scale.real() < 1);
  Dims indices;
  for (int64_t i = 0; i < resize.output; ++i) {
    const double at = sourceCoordinate(method, resize, i);
    const double nearest = method.rounding == "round_prefer_floor"  ? std::ceil(at - 0.5)
                           : method.rounding == "round_prefer_ceil" ? std::floor(at + 0.5)
                           : upwards                                ? std::ceil(at)
                                                                    : std::floor(at);
    indices.push_back(clampedIndex(nearest, resize.input));
  }
  const int64_t times = resize.output / resize.input;
  bool repeats = times > 0 && resize.output % resize.input == 0;
  for (int64_t i = 0; repeats && i < resize.output; ++i) repeats = indices[i] == i / times;
  if (repeats) return repeatEach(builder, x, resize.axis, times);
  return builder.gather(x, constantIntegers(builder, DType::I32, indices), resize.axis);
}

double kernelWeight(const Method& method, double distance) {
  const double a = method.cubicCoefficient;
  if (method.mode == Mode::Linear) return std::max(1 - distance, 0.0);
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? ((distance - 5) * distance + 8) * distance * a - 4 * a : 0;
}

/// Both are [taps, outputs].
struct Taps {
  Tensor indices;
  Tensor weights;

  int64_t count() const { return indices.shape()[0]; }
};

Taps tapsOf(const Method& method, const AxisResize& resize, DType dtype) {
  const double squeeze = method.antialias ? std::min(resize.scale.real(), 1.0) : 1;
  const double radius = std::min(std::ceil((method.mode == Mode::Linear ? 1 : 2) / squeeze), 0x1p30);
  const int64_t count = 2 * static_cast<int64_t>(radius);
  const Shape shape = {count, resize.output};
  checkTableSize(shape);
  Dims indices(elementCount(shape));
  std::vector<double> weights(indices.size());
  for (int64_t i = 0; i < resize.output; ++i) {
    const double at = sourceCoordinate(method, resize, i);
    double total = 0;
    for (int64_t tap = 0; tap < count; ++tap) {
      const double position = std::floor(at) - radius + 1 + static_cast<double>(tap);
      const bool excluded = method.excludeOutside && (position < 0 || position >= static_cast<double>(resize.input));
      const double weight = excluded ? 0 : kernelWeight(method, std::abs(position - at) * squeeze);
      // A tap without weight reads a pixel that counts anyway, so that a NaN beside it stays out.
      indices[tap * resize.output + i] = clampedIndex(weight == 0 ? std::round(at) : position, resize.input);
      total += weights[tap * resize.output + i] = weight;
    }
    for (int64_t tap = 0; total != 0 && tap < count; ++tap) weights[tap * resize.output + i] /= total;
  }
  return {Tensor::ofIntegers({DType::I32, shape}, indices), Tensor::ofReals({dtype, shape}, weights)};
}

bool changesNothing(const Method& method, const AxisResize& resize) {
  if (resize.input != resize.output) return false;
  return sourceCoordinate(method, resize, 0) == 0 &&
         sourceCoordinate(method, resize, resize.output - 1) == static_cast<double>(resize.output - 1);
}

Value sumEachTap(GraphBuilder& builder, Value x, const Taps& taps, const AxisResize& resize) {
  const Value indices = builder.constant(taps.indices);
  const Value weights = builder.constant(taps.weights);
  Value sum;
  for (int64_t tap = 0; tap < taps.count(); ++tap) {
    const Value at = builder.reshape(builder.sliceAxis(indices, 0, tap, 1), {resize.output});
    const Value weight = alongAxis(builder, builder.sliceAxis(weights, 0, tap, 1), resize.axis, x.rank());
    const Value term = builder.map(std::multiplies(), builder.gather(x, at, resize.axis), weight);
    sum = sum ? builder.map(std::plus(), sum, term) : term;
  }
  return sum;
}

/// For a filter of many taps, as antialiasing may have.
Value sumAllTaps(GraphBuilder& builder, Value x, const Taps& taps, const AxisResize& resize) {
  const Shape shape = joined(taps.weights.shape(), Shape(x.rank() - 1 - resize.axis, 1));
  const Value terms = builder.map(std::multiplies(), builder.gather(x, builder.constant(taps.indices), resize.axis),
                                  builder.constant(taps.weights.reshaped(shape)));
  return mergeAxes(builder, builder.reduce(terms, Combiner::Add, {resize.axis}), resize.axis, resize.axis + 2);
}

Value extrapolate(GraphBuilder& builder, Value x, const Method& method, const AxisResize& resize, double value) {
  const Tensor inside = Tensor::generate({DType::Bool, {resize.output}}, [&](int64_t i) {
    const double at = sourceCoordinate(method, resize, i);
    return Scalar::ofInteger(DType::Bool, at >= 0 && at <= static_cast<double>(resize.input - 1));
  });
  return builder.map([&](Expr keep, Expr element) { return select(keep, element, Scalar::ofReal(x.dtype(), value)); },
                     alongAxis(builder, builder.constant(inside), resize.axis, x.rank()), x);
}

void applyScales(const Call& call, const std::vector<double>& scales, std::vector<AxisResize>& resizes) {
  for (size_t i = 0; i < resizes.size(); ++i) {
    AxisResize& resize = resizes[i];
    if (!std::isfinite(scales[i]) || scales[i] <= 0) invalid("a scale is {}", scales[i]);
    resize.scale = Ratio::behind(static_cast<float>(scales[i]));
    const float length = static_cast<float>(scales[i]) * static_cast<float>(resize.input);
    resize.output = Scalar::ofReal(DType::I64, length).integer();
    // Opset 19 brought in a fractional output length, which PyTorch's exporter does not mean.
    ModelContext& model = call.scope().model();
    resize.endsBetweenPixels = call.opset() >= 19 && length != std::floor(length) && resize.output > 1 &&
                               methodOf(call).coordinates == "align_corners" && model.producer != "pytorch";
    if (resize.endsBetweenPixels) {
      model.addNote(fmt::format("{} aligns its corners to the length {}, as ONNX specifies; ONNX Runtime takes {}",
                                describe(call.node()), length, resize.output));
    }
  }
}

void applySizes(const Call& call, const Dims& sizes, std::vector<AxisResize>& resizes) {
  checkMagnitudes(sizes, "the sizes", 0);
  for (size_t i = 0; i < resizes.size(); ++i) {
    resizes[i].output = sizes[i];
    resizes[i].scale = {static_cast<double>(sizes[i]), static_cast<double>(std::max<int64_t>(resizes[i].input, 1))};
  }
  const std::string_view policy = call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy == "stretch" || resizes.empty()) return;
  const auto [least, most] = std::ranges::minmax(resizes, {}, [](const AxisResize& r) { return r.scale.real(); });
  for (AxisResize& resize : resizes) {
    resize.scale = policy == "not_larger" ? least.scale : most.scale;
    const double length = static_cast<double>(resize.input) * resize.scale.numerator / resize.scale.denominator;
    resize.output = Scalar::ofReal(DType::I64, std::round(length)).integer();
  }
}

/// The axes that change, and first those that shrink. The inner ones, whose elements are the dearest to gather, go
/// where the tensor is smallest.
std::vector<AxisResize> resizesOf(const Call& call, const Method& method) {
  const Value x = call.input(0);
  std::vector<AxisResize> resizes;
  for (const int64_t axis : chosenAxes(call)) resizes.push_back({static_cast<int>(axis), x.shape()[axis]});
  const Dims sizes = call.hasInput(3) ? call.knownIntegers(3) : Dims();
  const std::vector<double> scales = sizes.empty() ? resizeScales(call) : std::vector<double>();
  if (sizes.size() + scales.size() != resizes.size())
    invalid("it needs a scale or a size for each of {} axes", resizes.size());
  sizes.empty() ? applyScales(call, scales, resizes) : applySizes(call, sizes, resizes);

  if (method.coordinates == "tf_crop_and_resize") {
    const std::vector<double> region = knownReals(call, 1);
    if (region.size() != 2 * resizes.size()) invalid("its region of interest does not suit {} axes", resizes.size());
    for (size_t i = 0; i < resizes.size(); ++i) {
      resizes[i].start = Ratio::behind(static_cast<float>(region[i]));
      resizes[i].end = Ratio::behind(static_cast<float>(region[resizes.size() + i]));
    }
  }
  std::erase_if(resizes, [&](const AxisResize& resize) {
    return (resize.input == 0 && resize.output == 0) || changesNothing(method, resize);
  });
  for (const AxisResize& resize : resizes) {
    if (resize.input == 0) invalid("axis {} is empty, and cannot grow", resize.axis);
    checkTableSize({resize.output});
  }
  std::ranges::sort(resizes, {}, [](const AxisResize& r) {
    return r.output < r.input ? std::pair(0, r.axis) : std::pair(1, -r.axis);
  });
  return resizes;
}

Value resizeSmoothly(GraphBuilder& builder, Value x, const Method& method, const std::vector<AxisResize>& resizes) {
  const DType dtype = x.dtype();
  x = builder.cast(x, floatTypeFor(dtype));
  for (const AxisResize& resize : resizes) {
    constexpr int64_t mostTapsInFormula = 8;
    const Taps taps = tapsOf(method, resize, x.dtype());
    x = (taps.count() > mostTapsInFormula ? sumAllTaps : sumEachTap)(builder, x, taps, resize);
  }
  return builder.map([&](Expr value) { return cast(dtype, isFloat(dtype) ? value : roundEven(value)); }, x);
}

Results resize(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Method method = methodOf(call);
  const std::vector<AxisResize> resizes = resizesOf(call, method);
  if (resizes.empty()) return call.operand(0);
  const auto nearest = [&](Value x) {
    for (const AxisResize& axis : resizes) x = resizeNearest(builder, x, method, axis);
    return x;
  };
  Operand result = method.mode == Mode::Nearest ? rearrange(builder, call.operand(0), nearest)
                                                : resizeSmoothly(builder, call.input(0), method, resizes);
  if (method.coordinates != "tf_crop_and_resize") return result;
  for (const AxisResize& axis : resizes) {
    result = extrapolate(builder, result.value, method, axis, call.real("extrapolation_value", 0));
  }
  return result;
}

constexpr Operator resizeTable[] = {
    {"Resize", resize,
     "antialias>=18 axes>=18 coordinate_transformation_mode>=11 cubic_coeff_a>=11 exclude_outside>=11 "
     "extrapolation_value>=11 keep_aspect_ratio_policy>=18 mode nearest_mode>=11"},
    {"Upsample", resize, "height_scale<7 mode scales>=7<9 width_scale<7"},
};

}  // namespace

OperatorTable resizeOperators() { return resizeTable; }

}  // namespace ingot::onnx

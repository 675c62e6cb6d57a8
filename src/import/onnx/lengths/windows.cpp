// Operators that slide or stretch along an axis, and whose borders depend on its true length.
#include "import/onnx/windows.h"

#include <algorithm>

#include "import/axes.h"
#include "import/lengths/primitives.h"
#include "import/onnx/arguments.h"
#include "import/onnx/known_uniform.h"
#include "import/onnx/lengths/rules.h"
#include "import/onnx/quantized.h"

namespace ingot::onnx::varying {
namespace {

bool isSame(const Call& call) { return call.text("auto_pad", "").starts_with("SAME"); }

Window declaredWindow(const Call& call, const Shape& kernel) {
  return slidingWindow(call, kernel, partFrom(call.inputOfMinimumRank(0, 3).shape(), 2));
}

/// Whether the padding changes with the length.
bool hasMovingPadding(const VaryingCall& call, const Window& window) {
  for (int d = 0; d < std::ssize(window); ++d) {
    if (call.lengths.varies(call.input(0), 2 + d) && window[d].stride > 1 && (isSame(call) || call.flag("ceil_mode")))
      return true;
  }
  return false;
}

std::pair<Quantity, Quantity> paddingOf(const VaryingCall& call, const WindowAxis& window, Quantity extent) {
  const int64_t stride = window.stride;
  if (isSame(call)) {
    const Quantity total =
        compute([&](const Expr& n) { return max(window.span() - 1 - (n + (stride - 1)) % stride, 0); }, extent);
    const int64_t odd = call.text("auto_pad") == "SAME_LOWER" ? 1 : 0;
    const Quantity before = compute([&](const Expr& n) { return (n + odd) / 2; }, total);
    return {before, compute(std::minus(), total, before)};
  }
  // An axis that is shorter has no window.
  const int64_t shortest = window.span() - window.before - window.after - (stride - 1);
  const auto afterLastWindow = [&](const Expr& n) {
    const Expr end = n + window.before;
    const Expr last = max(end + (window.after - window.span() + stride - 1), 0) / stride * stride;
    // It must start before the padding at the end.
    const Expr after = select(last < end, last, last - stride) + window.span() - end;
    return extent.least() < shortest ? select(n < shortest, window.after, after) : after;
  };
  return {call.lengths.fixed(window.before), compute(afterLastWindow, extent)};
}

/// Pads the input first, and leaves none to the ordinary importer.
Results withExplicitPadding(const VaryingCall& call, const Operand& input, const Window& window,
                            const std::function<Value(Value)>& fillFor) {
  Operands inputs = call.operands();
  inputs[0] = rearrange(call.builder(), input, [&](Value x) {
    for (int d = 0; d < std::ssize(window); ++d) {
      const auto [before, after] = paddingOf(call, window[d], call.lengths.extentOf(x, 2 + d));
      x = padAlong(call.lengths, x, 2 + d, before, after, fillFor(x));
    }
    return x;
  });
  return call.plain(inputs, {"auto_pad", "ceil_mode", "pads"});
}

Results paddedWithZeros(const VaryingCall& call, const Shape& kernel) {
  const Window window = declaredWindow(call, kernel);
  if (!hasMovingPadding(call, window)) return call.plain();
  const Operand& input = call.operand(0);
  return withExplicitPadding(call, input, window, [&](Value x) {
    return x.dtype() == input.value.dtype() ? call.builder().constant(Scalar::ofInteger(x.dtype(), 0))
                                            : input.dequantized->zero;
  });
}

Results conv(const VaryingCall& call) { return paddedWithZeros(call, kernelOf(call)); }

Results lpPool(const VaryingCall& call) { return paddedWithZeros(call, call.integers("kernel_shape")); }

Results convTranspose(const VaryingCall& call) {
  if (call.has("output_shape")) unsupported("its output_shape is fixed, but the length of its input varies");
  return call.plain();
}

Results maxPool(const VaryingCall& call) {
  if (call.wantsOutput(1)) unsupported("its indices cannot follow a length that varies");
  const Window window = declaredWindow(call, call.integers("kernel_shape"));
  if (!hasMovingPadding(call, window)) return call.plain();
  const auto lowest = [&](Value x) { return call.builder().constant(Scalar::lowest(x.dtype())); };
  // The lowest integer is the lowest real only under a positive scale.
  const Operand& x = call.operand(0);
  const std::optional<Scalar> scale = x.dequantized ? knownUniform(call.builder(), x.dequantized->scale) : std::nullopt;
  return withExplicitPadding(call, scale && scale->real() > 0 ? x : Operand(x.value), window, lowest);
}

/// The ordinary importer counts each window's taps as if the axis were whole. The mean of ones shows by how much.
Results averagePool(const VaryingCall& call) {
  const Window window = declaredWindow(call, call.integers("kernel_shape"));
  const Value x = call.input(0);
  const bool moves = hasMovingPadding(call, window);
  bool overhangs = moves;
  for (int d = 0; d < std::ssize(window); ++d)
    overhangs = overhangs || (call.lengths.varies(x, 2 + d) && window[d].after > 0);
  if (!overhangs) return call.plain();
  const bool countsPadding = call.flag("count_include_pad");
  const auto hasPadding = [](const WindowAxis& axis) { return axis.before + axis.after > 0; };
  if (moves && countsPadding && !isSame(call) && std::ranges::any_of(window, hasPadding)) {
    unsupported("with ceil_mode and count_include_pad, its input cannot have a length that varies");
  }

  const auto zero = [&](Value) { return call.builder().constant(Scalar::ofInteger(x.dtype(), 0)); };
  const auto meanOf = [&](Value terms) {
    return (moves ? withExplicitPadding(call, terms, window, zero) : call.plain({terms})).operands[0].value;
  };
  if (countsPadding && (!moves || isSame(call))) return meanOf(x);
  Extents plane = call.lengths.extentsOf(x);
  plane[0] = plane[1] = call.lengths.fixed(1);
  const Value ones = filled(call.builder(), joined({1, 1}, partFrom(x.shape(), 2)), Scalar::ofInteger(x.dtype(), 1));
  return call.builder().map(std::divides(), meanOf(x), meanOf(call.lengths.declare(ones, plane)));
}

/// The scale of each axis, where the sizes are whole multiples of the extents that vary.
std::vector<double> scalesOfResize(const VaryingCall& call, const Dims& axes, Operands& inputs) {
  const LengthBuilder& lengths = call.lengths;
  if (!call.hasInput(3) || call.input(3).type().elements() == 0) return resizeScales(call);
  const Extents sizes = call.extentsFrom(3);
  std::vector<double> scales;
  Dims largest;
  for (size_t i = 0; i < std::min(sizes.size(), axes.size()); ++i) {
    const Quantity extent = lengths.extentOf(call.input(0), axes[i]);
    const int64_t times = sizes[i].most() / std::max<int64_t>(extent.most(), 1);
    const bool isFixed = extent.isFixed() && sizes[i].isFixed();
    if (!isFixed && (sizes[i] != compute([&](const Expr& n) { return n * times; }, extent) ||
                     call.text("keep_aspect_ratio_policy", "stretch") != "stretch")) {
      unsupported("along axis {}, its size is no fixed multiple of a length that varies", axes[i]);
    }
    scales.push_back(static_cast<double>(times));
    largest.push_back(isFixed ? sizes[i].most() : times * capacityOf(extent));
  }
  inputs[3] = constantIntegers(call.builder(), DType::I64, largest);
  return scales;
}

/// With the last element repeated beyond the length, the largest axis has the same results at its start.
Results resize(const VaryingCall& call) {
  constexpr int64_t reach = 3;
  const LengthBuilder& lengths = call.lengths;
  const int rank = call.input(0).rank();
  const Dims axes = chosenAxes(call);
  Operands inputs = call.operands();
  const std::vector<double> scales = scalesOfResize(call, axes, inputs);
  if (scales.size() != axes.size()) invalid("it needs a scale or a size for each of {} axes", axes.size());
  const std::string_view coordinates = call.text("coordinate_transformation_mode", "half_pixel");

  Extents result = lengths.extentsOf(call.input(0));
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = static_cast<int>(axes[i]);
    const Quantity extent = result[axis];
    if (extent.isFixed() || (scales[i] == 1 && coordinates != "tf_crop_and_resize")) continue;
    const bool startsAlike = coordinates == "half_pixel" || coordinates == "asymmetric" ||
                             (coordinates == "pytorch_half_pixel" && scales[i] >= 2);
    if (!startsAlike || call.flag("antialias") || call.flag("exclude_outside")) {
      unsupported("in its mode, every weight along axis {} depends on the length, which varies", axis);
    }
    const Quantity readable = compute([&](const Expr& n) { return min(n + reach, capacityOf(extent)); }, extent);
    inputs[0] = rearrange(call.builder(), inputs[0], [&](Value x) {
      return lengths.stored(lengths.take(x, axis, readable, {extent}, [](auto at) { return min(at[0], at[1] - 1); }),
                            axis);
    });
    result[axis] = compute([&](const Expr& n) { return cast(DType::I32, cast(DType::F32, n) * scales[i]); }, extent);
  }
  return rearrange(call.builder(), call.plain(inputs).operands[0], [&](Value y) {
    for (int axis = 0; axis < rank; ++axis) {
      if (lengths.varies(call.input(0), axis)) y = lengths.withExtent(y, axis, result[axis]);
    }
    return y;
  });
}

Results dft(const VaryingCall& call) {
  const Value x = call.inputOfMinimumRank(0, 2);
  if (call.lengths.varies(x, transformedAxis(call))) unsupported("the length of its transform varies");
  Value y = call.plainWith(0, call.lengths.stored(x)).operands[0].value;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (call.lengths.varies(x, axis)) y = call.lengths.withExtent(y, axis, call.lengths.extentOf(x, axis));
  }
  return y;
}

Results stft(const VaryingCall& call) {
  const LengthBuilder& lengths = call.lengths;
  const Value x = call.inputOfMinimumRank(0, 2);
  if (call.hasInput(2) && lengths.varies(call.input(2))) unsupported("the length of its window varies");
  const Value spectra = call.plainWith(0, lengths.stored(x)).operands[0].value;
  const WindowAxis frames{.size = call.hasInput(3) ? call.knownIntegers(3)[0] : call.input(2).shape()[0],
                          .stride = call.knownIntegers(1)[0]};
  Extents extents = lengths.extentsOf(spectra);
  extents[0] = lengths.extentOf(x, 0);
  extents[1] = placesOf(frames, lengths.extentOf(x, 1));
  return lengths.declare(spectra, extents);
}

constexpr LengthRule windowRuleTable[] = {
    {"AveragePool", averagePool}, {"Conv", conv},       {"ConvTranspose", convTranspose}, {"DFT", dft},
    {"LpPool", lpPool},           {"MaxPool", maxPool}, {"Resize Upsample", resize},      {"STFT", stft},
};

}  // namespace

std::span<const LengthRule> windowRules() { return windowRuleTable; }

}  // namespace ingot::onnx::varying

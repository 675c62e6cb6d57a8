#include "import/ports/images.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "graph/lengths.h"
#include "import/axes.h"
#include "import/fixed_point/quantize_formula.h"
#include "import/input_options.h"
#include "import/ports/conversion.h"
#include "import/ports/graph_copy.h"
#include "import/ports/pixel_folding.h"
#include "support/error.h"

namespace ingot {
namespace {

int channelAxisOf(const Shape& shape, bool usuallyFirst) {
  constexpr int64_t mostColours = 4;
  const int last = static_cast<int>(shape.size()) - 1;
  if (last < 2) return last;
  const int first = last == 2 && shape[0] == 3 ? 0 : 1;
  const bool firstSuits = shape[first] <= mostColours;
  return (firstSuits == (shape[last] <= mostColours) ? usuallyFirst : firstSuits) ? first : last;
}

/// With one number for each channel, or else one in all.
PixelOptions checkedPixels(const Port& input, PixelOptions given, int64_t channels) {
  if (!isFloat(input.value.dtype()) && !input.quantization) {
    invalid("--pixels names '{}', which is {} with no scale, so it stands for no real numbers", input.name,
            nameOf(input.value.dtype()));
  }
  const auto isOrdinary = [](double x) { return std::abs(x) < 1e30; };
  const auto divides = [&](double x) { return isOrdinary(x) && isOrdinary(1 / x); };
  if (!std::ranges::all_of(given.mean, isOrdinary) || !std::ranges::all_of(given.deviation, divides))
    usageError("--pixels needs a finite mean and a finite deviation other than 0 for '{}'", input.name);
  bool varies = false;
  for (const std::vector<double>& list : {given.mean, given.deviation}) {
    if (list.size() != 1 && (list.empty() || std::ssize(list) != channels)) {
      invalid("--pixels gives {} numbers for '{}', which is {} and has {} channels", list.size(), input.name,
              toString(input.value.type()), channels);
    }
    varies |= std::ranges::count(list, list[0]) != std::ssize(list);
  }
  given.mean.resize(varies ? channels : 1, given.mean[0]);
  given.deviation.resize(varies ? channels : 1, given.deviation[0]);
  return given;
}

/// What the model expects, for the readers that do not take the pixels themselves.
Value normalized(GraphBuilder& builder, const Pixels& pixels, const Port& input) {
  const auto list = [&](const std::vector<double>& values) {
    const Value all = constantReals(builder, DType::F32, values);
    return values.size() == 1 ? builder.reshape(all, {})
                              : alongAxis(builder, all, pixels.channelAxis, input.value.rank());
  };
  const Value real =
      builder.map([](Expr x, Expr mean, Expr deviation) { return (cast(DType::F32, x) - mean) / deviation; },
                  pixels.stored, list(pixels.options.mean), list(pixels.options.deviation));
  const DType dtype = input.value.dtype();
  if (!input.quantization) return builder.cast(real, dtype);
  const Value steps = builder.map([&](Expr x) { return x / input.quantization->scale; }, real);
  const Value stored = quantizeInIntegers(builder, steps, fullRange(dtype, input.quantization->zeroPoint));
  return stored ? stored : convertPort(builder, real, {DType::F32}, {dtype, input.quantization});
}

class ImageAdapter {
 public:
  ImageAdapter(ImportedModel& model, const ImportOptions& options, bool usuallyFirst)
      : graph_(model.graph), notes_(model.notes), options_(options), usuallyFirst_(usuallyFirst) {}

  Graph run() && {
    result_.setUpdatable(options_.updatable);
    for (const Port& input : graph_.inputs) addInput(input);
    result_.copyNodes([&](const Node& node) { return readPixels(node); });
    for (const Port& output : graph_.outputs) result_.copyOutput(output);
    return std::move(result_).finish();
  }

 private:
  void addInput(const Port& input) {
    const Shape& shape = input.value.shape();
    const int last = input.value.rank() - 1;
    const int axis = channelAxisOf(shape, usuallyFirst_);
    const bool isAskedLast = std::ranges::count(options_.ports.channelsLast, input.name) > 0;
    if (isAskedLast && last < 2)
      invalid("--channels-last names '{}', but {} is no image", input.name, toString(input.value.type()));
    if (isAskedLast && axis == last) notes_.push_back(fmt::format("the channels of '{}' are last already", input.name));
    const bool moves = isAskedLast && axis != last;
    const auto pixels = options_.ports.pixels.find(input.name);
    const bool isRaw = pixels != options_.ports.pixels.end();

    result_.setSources({input.name});
    Value x = result_.addInput(
        input.name,
        {isRaw ? DType::U8 : input.value.dtype(), moves ? joined(withoutAxis(shape, axis), {shape[axis]}) : shape},
        isRaw ? std::nullopt : input.quantization);
    if (moves) x = moveAxis(result_, x, last, axis);
    if (isRaw) {
      const Pixels raw{x, axis, checkedPixels(input, pixels->second, last < 0 ? 1 : shape[axis]), input.quantization,
                       input.value.dtype()};
      x = normalized(result_, raw, input);
      forms_.emplace(input.value, raw);
    }
    result_.bind(input.value, x);
  }

  /// Follows the pixels as they are rearranged, and lets a product take them.
  Value readPixels(const Node& node) {
    const auto form = node.operands.empty() ? forms_.end() : forms_.find(node.operands[0]);
    if (form == forms_.end()) return {};
    Pixels pixels = form->second;
    const auto* transpose = node.as<op::Transpose>();
    if (transpose || (node.as<op::Reshape>() && pixels.options.mean.size() == 1)) {
      pixels.stored = result_.add(node.op, {pixels.stored}).result();
      if (transpose && pixels.options.mean.size() > 1)
        pixels.channelAxis = invertPermutation(transpose->permutation)[pixels.channelAxis];
      forms_.emplace(node.result(), pixels);
    }
    const bool isProduct = node.as<op::Conv>() || node.as<op::MatMul>();
    return isProduct ? productOfPixels(result_, node, result_.of(node.operands[1]), pixels, options_.willBeQuantized)
                     : Value();
  }

  const Graph& graph_;
  std::vector<std::string>& notes_;
  const ImportOptions& options_;
  bool usuallyFirst_;
  GraphCopy result_{graph_};
  /// By the model's value that they stand for.
  std::unordered_map<Value, Pixels> forms_;
};

}  // namespace

void adaptImages(ImportedModel& model, const ImportOptions& options, bool usuallyFirst) {
  const PortOptions& ports = options.ports;
  std::set<std::string> names;
  for (const Port& input : model.graph.inputs) names.insert(input.name);
  for (const std::string& name : ports.channelsLast) {
    if (!names.contains(name)) refuseName("--channels-last", name, "input", names);
  }
  for (const auto& [name, pixels] : ports.pixels) {
    if (!names.contains(name)) refuseName("--pixels", name, "input", names);
  }
  if (ports.channelsLast.empty() && ports.pixels.empty()) return;
  Graph adapted = ImageAdapter(model, options, usuallyFirst).run();
  copyVaryingAxes(model.graph, adapted);
  for (size_t i = 0; i < adapted.inputs.size(); ++i) {
    Port& input = adapted.inputs[i];
    if (std::ranges::count(ports.channelsLast, input.name) == 0) continue;
    const int channels = channelAxisOf(model.graph.inputs[i].value.shape(), usuallyFirst);
    for (VaryingAxis& varying : input.varying) {
      if (varying.axis >= channels) varying.axis = varying.axis == channels ? input.value.rank() - 1 : varying.axis - 1;
    }
  }
  model.graph = std::move(adapted);
}

}  // namespace ingot

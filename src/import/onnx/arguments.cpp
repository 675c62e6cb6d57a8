#include "import/onnx/arguments.h"

#include <algorithm>

#include "import/axes.h"

namespace ingot::onnx {

Dims chosenAxes(const Call& call) {
  const int rank = call.input(0).rank();
  return call.has("axes") ? wrapAxes(call.integers("axes"), rank) : axisRange(0, rank);
}

Dims spatialAxes(const Call& call) { return axisRange(2, call.inputOfMinimumRank(0, 2).rank()); }

Dims reducedAxes(const Call& call) {
  const int rank = call.input(0).rank();
  const Dims axes = distinctAxes(call.integersFrom("axes", 1).value_or(Dims()), rank);
  return axes.empty() && !call.flag("noop_with_empty_axes") ? axisRange(0, rank) : axes;
}

Dims paddedAxes(const Call& call) {
  const int rank = call.input(0).rank();
  return call.hasInput(3) ? wrapAxes(call.knownIntegers(3), rank) : axisRange(0, rank);
}

int transformedAxis(const Call& call) {
  const int64_t axis = call.hasInput(2) ? call.knownInteger(2) : call.integer("axis", call.opset() < 20 ? 1 : -2);
  return wrapAxis(axis, call.input(0).rank());
}

std::pair<int, int> reportedAxes(const Call& call) {
  const int rank = call.input(0).rank();
  const auto bound = [&](int64_t axis) {
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  const int start = bound(call.integer("start", 0));
  return {start, std::max(start, bound(call.integer("end", rank)))};
}

SlicedAxes slicedAxes(const Call& call, size_t starts, size_t ends) {
  const Dims axes = wrapAxes(call.integersFrom("axes", 3).value_or(axisRange(0, starts)), call.input(0).rank());
  const Dims steps = call.hasInput(4) ? call.knownIntegers(4) : Dims(starts, 1);
  if (ends != starts || axes.size() != starts || steps.size() != starts)
    invalid("its starts, ends, axes and steps differ in number");
  if (std::ranges::count(steps, 0) > 0) invalid("a step is 0");
  return {axes, steps};
}

bool isOldResize(const Call& call) { return call.opset() < 11 || call.type() == "Upsample"; }

std::vector<double> resizeScales(const Call& call) {
  if (call.has("scales")) return call.reals("scales");
  if (call.has("height_scale")) return {1, 1, call.real("height_scale"), call.real("width_scale")};
  return knownReals(call, isOldResize(call) ? 1 : 2);
}

std::vector<double> knownReals(const Call& call, int index) {
  return call.hasInput(index) ? call.known(index).converted(DType::F64).reals() : std::vector<double>();
}

// Before opset 14, further outputs ask for training. But some exporters list them for a layer that only infers, and
// then give no momentum.
bool isTraining(const Call& call) {
  if (call.opset() >= 14) return call.flag("training_mode");
  for (int i = 1; i < call.outputCount(); ++i) {
    if (call.wantsOutput(i)) unsupported("its outputs for training need opset 14 or later");
  }
  return !call.node().unreadOutputs.empty() && call.has("momentum");
}

}  // namespace ingot::onnx

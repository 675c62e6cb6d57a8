#include "optimize/same_results.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "graph/interpreter.h"
#include "graph/random.h"

namespace ingot {
namespace {

Tensor randomInput(Random& random, const TensorType& type) {
  if (isFloat(type.dtype)) return random.tensor(type, -2, 2);
  // Wide integers may be indices.
  return sizeOf(type.dtype) > 2 ? random.tensor(type, 0, 1) : random.tensor(type, -32768, 32767);
}

std::string differenceBetween(const Tensor& expected, const Tensor& actual) {
  if (expected.type() != actual.type()) return "has another type";
  double scale = 1;
  for (double value : expected.reals()) scale = std::isfinite(value) ? std::max(scale, std::fabs(value)) : scale;
  for (int64_t i = 0; i < expected.elements(); ++i) {
    const Scalar a = expected.at(i);
    const Scalar b = actual.at(i);
    const bool close = std::fabs(a.real() - b.real()) <= 1e-5 * scale || (std::isnan(a.real()) && std::isnan(b.real()));
    if (a != b && !(isFloat(a.dtype()) && close))
      return fmt::format("has {} for {} at {}", toString(b), toString(a), i);
  }
  return "";
}

}  // namespace

std::string differenceBetween(const Graph& expected, const Graph& actual, uint64_t seed) {
  Interpreter interpreter(actual);
  return differenceBetween(expected, [&](std::span<const Tensor> inputs) { return interpreter.run(inputs); }, seed);
}

std::string differenceBetween(const Graph& expected, const Inference& actual, uint64_t seed) {
  Random random(seed);
  Interpreter first(expected);
  for (int inference = 0; inference < 2; ++inference) {
    std::vector<Tensor> inputs;
    for (const Port& input : expected.inputs) inputs.push_back(randomInput(random, input.value.type()));
    const std::vector<Tensor> a = first.run(inputs);
    const std::vector<Tensor> b = actual(inputs);
    if (a.size() != b.size()) return "the number of outputs differs";
    for (size_t i = 0; i < a.size(); ++i) {
      const std::string difference = differenceBetween(a[i], b[i]);
      if (!difference.empty()) return fmt::format("output {} {}", i, difference);
    }
  }
  return "";
}

}  // namespace ingot

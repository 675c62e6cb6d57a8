#include "optimize/same_results.h"

#include <fmt/core.h>

#include "graph/oracle.h"
#include "graph/random.h"

namespace ingot {
namespace {

constexpr double shareOfTerms = 1e-5;

Tensor randomInput(Random& random, const TensorType& type, std::optional<Awkward> kind) {
  // Wide integers may be indices.
  if (isInteger(type.dtype) && sizeOf(type.dtype) > 2) return random.tensor(type, 0, 1);
  if (kind) return random.tensor(type, *kind);
  return isFloat(type.dtype) ? random.tensor(type, -2, 2) : random.tensor(type, -32768, 32767);
}

std::string differenceBetween(Expectation expected, const Tensor& actual) {
  if (isInteger(expected.value.dtype())) expected.slack.reset();
  if (expected.value.type() != actual.type()) return "has another type";
  const std::optional<int64_t> i = expected.firstMismatch(actual);
  return i ? fmt::format("has {} for {} at {}", toString(actual.at(*i)), toString(expected.value.at(*i)), *i) : "";
}

}  // namespace

std::string differenceBetween(const Graph& expected, const Graph& actual, uint64_t seed) {
  Interpreter interpreter(actual);
  return differenceBetween(expected, [&](std::span<const Tensor> inputs) { return interpreter.run(inputs); }, seed);
}

std::string differenceBetween(const Graph& expected, const Inference& actual, uint64_t seed) {
  Random random(seed);
  Oracle oracle(expected, shareOfTerms);
  const auto awkward = static_cast<Awkward>(random.integer(0, awkwardKinds - 1));
  for (const std::optional<Awkward> kind :
       {std::optional<Awkward>(), std::optional<Awkward>(), std::optional(awkward)}) {
    std::vector<Tensor> inputs;
    for (const Port& input : expected.inputs) inputs.push_back(randomInput(random, input.value.type(), kind));
    const std::vector<Expectation> a = oracle.run(inputs);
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

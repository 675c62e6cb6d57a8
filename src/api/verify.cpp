#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "api/announce.h"
#include "api/array_tensors.h"
#include "api/build.h"
#include "api/info.h"
#include "api/true_lengths.h"
#include "api/wrong_layer.h"
#include "graph/block_weights.h"
#include "graph/oracle.h"
#include "graph/random.h"
#include "graph/valid_part.h"
#include "graph/walks.h"
#include "ingot/run.h"
#include "support/error.h"
#include "support/guard.h"

namespace ingot {
namespace {

using Tensors = std::vector<Tensor>;
/// One list for each inference.
using Steps = std::vector<Tensors>;
using ExpectedSteps = std::vector<std::vector<Expectation>>;

double distance(Scalar a, Scalar b) {
  if (a == b) return 0;
  const double x = a.real();
  const double y = b.real();
  if (!isFloat(a.dtype())) return std::max(1.0, std::abs(x - y));
  if (x == y || (std::isnan(x) && std::isnan(y))) return 0;
  return std::isfinite(x) && std::isfinite(y) ? std::abs(x - y) : std::numeric_limits<double>::infinity();
}

double largestFiniteMagnitude(const Tensor& tensor) {
  double magnitude = std::numeric_limits<float>::min();
  for (const double value : tensor.reals()) {
    if (std::isfinite(value)) magnitude = std::max(magnitude, std::abs(value));
  }
  return magnitude;
}

/// As in `Verification::Output`.
double largestError(const Tensor& actual, const Tensor& expected) {
  double error = 0;
  for (int64_t i = 0, count = expected.elements(); i < count; ++i)
    error = std::max(error, distance(actual.at(i), expected.at(i)));
  return isFloat(expected.dtype()) ? error / largestFiniteMagnitude(expected) : error;
}

/// The least share of an output that its errors may reach. Where a product rounds its input, a difference in the last
/// place can become one of a whole step.
double shareOfRounding(const Graph& graph) {
  double share = 0;
  forEachNode(graph, [&](const Node& node) {
    if (const auto* product = node.as<op::BlockMatMul>(); product && product->roundsInput)
      share = 4 / stepsOfRoundedInput;
  });
  return share;
}

/// Through a deep or recurrent network, slack can grow far beyond any real error.
void limitSlack(Expectation& output, double tolerance) {
  if (!output.slack) return;
  // A float16's last place alone is worth 2^-10.
  const double share = std::max(tolerance, output.value.dtype() == DType::F16 ? 0x1p-8 : 0);
  const double most = share * largestFiniteMagnitude(output.value);
  output.slack = evaluate(min(Expr::argument(0, DType::F64), most), std::array{*output.slack});
}

Tensors awkwardInputs(const Graph& graph, Awkward kind, uint64_t seed) {
  Random random(seed);
  Tensors inputs;
  for (const Port& input : graph.inputs) {
    const DType dtype = input.value.dtype();
    const bool mayBeIndices = isInteger(dtype) && !input.quantization && sizeOf(dtype) > 1;
    // Inputs of one type are then equal.
    if (kind == Awkward::Repeats) random = Random(seed);
    inputs.push_back(random.tensor(input.value.type(), mayBeIndices ? Awkward::Mask : kind));
  }
  // Each kind has another length, from the least to the most, and all lengths move together.
  for (const Port& input : graph.inputs) {
    for (const auto& [axis, name, least] : input.varying) {
      const int64_t length = least + (input.value.shape()[axis] - least) * static_cast<int>(kind) / (awkwardKinds - 1);
      inputs.at(std::ranges::find(graph.inputs, name, &Port::name) - graph.inputs.begin()) =
          Tensor::filled({}, Scalar::ofInteger(DType::I32, length));
    }
  }
  return inputs;
}

/// Their slack has no limit, since a model may well make much of a rounding at such inputs.
void addAwkwardSteps(const Graph& graph, uint64_t seed, Oracle& oracle, Steps& inputs, ExpectedSteps& expected) {
  for (int kind = 0; kind < awkwardKinds; ++kind) {
    try {
      Tensors step = awkwardInputs(graph, static_cast<Awkward>(kind), seed);
      expected.push_back(oracle.run(step));
      inputs.push_back(std::move(step));
    } catch (const Error& error) {
      // The model has made an index of a value such as 255.
      if (error.kind() != Error::Kind::Invalid) throw;
    }
  }
}

ExpectedSteps expectedOf(const Graph& graph, Oracle& oracle, const Steps& inputs, bool areSeeded) {
  ExpectedSteps expected;
  try {
    for (const Tensors& step : inputs) expected.push_back(oracle.run(step));
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::Invalid) throw;
    // The graph checks a length by making an index of it.
    const auto varies = [](const auto& tensor) { return !tensor.varying.empty(); };
    const bool hasLengths = std::ranges::any_of(graph.inputs, varies) || std::ranges::any_of(graph.states, varies);
    invalid("the model refuses the {}inputs of step {}: {}{}", areSeeded ? "seeded " : "", expected.size() + 1,
            hasLengths ? "their lengths do not suit it, or " : "", error.what());
  }
  return expected;
}

template <typename Machine>
Steps runSteps(Machine&& machine, const Steps& inputs) {
  Steps outputs;
  for (const Tensors& step : inputs) outputs.push_back(machine.run(step));
  return outputs;
}

std::vector<Verification::Output> compareOutputs(const Graph& graph, const Steps& actual,
                                                 const ExpectedSteps& expected) {
  const std::vector<TensorInfo> ports = infoOf(graph.outputs);
  std::vector<Verification::Output> outputs;
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    Verification::Output& output = outputs.emplace_back(Verification::Output{graph.outputs[i].name});
    for (size_t step = 0; step < actual.size(); ++step) {
      Tensors values;
      for (const Expectation& each : expected[step]) values.push_back(each.value);
      const Tensor got = validPart(actual[step][i], ports, i, values);
      Expectation wanted = expected[step][i];
      wanted.value = validPart(wanted.value, ports, i, values);
      if (wanted.slack) wanted.slack = validPart(*wanted.slack, ports, i, values);
      output.error = std::max(output.error, largestError(got, wanted.value));
      output.agrees &= !wanted.firstMismatch(got);
    }
  }
  return outputs;
}

bool allAgree(const std::vector<Verification::Output>& outputs) {
  return std::ranges::all_of(outputs, &Verification::Output::agrees);
}

std::optional<std::string> firstWrongPass(Graph graph, const CompileOptions& options, const Steps& inputs,
                                          const ExpectedSteps& expected) {
  std::optional<std::string> found;
  OptimizeOptions watched = optimizeOptionsOf(options);
  watched.afterPass = [&](std::string_view pass, const Graph& result) {
    if (found || allAgree(compareOutputs(result, runSteps(Interpreter(result), inputs), expected))) return;
    found = fmt::format("every layer agrees alone, but the optimisation pass '{}' changes the results", pass);
  };
  optimize(std::move(graph), watched);
  return found;
}

}  // namespace

Verification verify(const ModelSource& model, const CompileOptions& options,
                    const std::vector<std::vector<Array>>& steps, double tolerance) {
  return verify(ParsedModel(model, options.model, options), options, steps, tolerance);
}

Verification verify(const ParsedModel& model, const CompileOptions& options,
                    const std::vector<std::vector<Array>>& steps, double tolerance,
                    std::optional<uint64_t> awkwardSeed) try {
  Steps inputs;
  for (const std::vector<Array>& step : steps)
    inputs.push_back(withLargestShapes(infoOf(Build::graphOf(model).inputs), asTensors(step)));
  Build build = Build::toRun(options, {});
  build.add(runnableEntry, model);
  announce(options, "interpreting");
  const Graph& original = Build::graphOf(model);
  Oracle oracle(original, tolerance);
  ExpectedSteps expected = expectedOf(original, oracle, inputs, awkwardSeed.has_value());
  const double share = std::max(tolerance, shareOfRounding(original));
  for (std::vector<Expectation>& step : expected) {
    for (Expectation& output : step) limitSlack(output, share);
  }
  if (awkwardSeed) addAwkwardSteps(original, *awkwardSeed, oracle, inputs, expected);
  const Steps actual = runSteps(*build.makeRunner(), inputs);

  Verification result{compareOutputs(original, actual, expected)};
  if (allAgree(result.outputs)) return result;
  announce(options, "finding where the results part");
  std::optional<std::string>& cause = result.firstDifference;
  cause = firstWrongLayer(build.graphs.front(), options, inputs, tolerance);
  if (!cause) cause = firstWrongPass(original, options, inputs, expected);
  if (!cause) {
    cause =
        "every layer and pass agrees alone, so either rounding errors add up or, if --no-memory-reuse ends the "
        "difference, the memory plan is at fault";
  }
  return result;
} catch (const std::exception&) {
  rethrowAsError();
}

Verification verifySeeded(const ParsedModel& model, const CompileOptions& options, uint64_t seed,
                          std::optional<int64_t> steps, double tolerance) try {
  std::vector<std::vector<Array>> inputs;
  for (int64_t i = 0; i < steps.value_or(model.info().states.empty() ? 1 : 3); ++i)
    inputs.push_back(seededInputs(model.info(), seed + i));
  return verify(model, options, inputs, tolerance, seed);
} catch (const std::exception&) {
  rethrowAsError();
}

}  // namespace ingot

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "api/announce.h"
#include "api/build.h"
#include "graph/builder.h"
#include "graph/interpreter.h"
#include "ingot/run.h"
#include "support/guard.h"

namespace ingot {
namespace {

using Tensors = std::vector<Tensor>;
/// One list for each inference.
using Steps = std::vector<Tensors>;

struct Difference {
  double error = 0;  ///< As in `Verification::Output`.
  int64_t position = 0;
  bool matters = false;
};

double distance(Scalar a, Scalar b) {
  if (a == b) return 0;
  const double x = a.real();
  const double y = b.real();
  if (!isFloat(a.dtype())) return std::max(1.0, std::abs(x - y));
  if (x == y || (std::isnan(x) && std::isnan(y))) return 0;
  return std::isfinite(x) && std::isfinite(y) ? std::abs(x - y) : std::numeric_limits<double>::infinity();
}

Difference compare(const Tensor& actual, const Tensor& expected, double tolerance) {
  Difference worst;
  double magnitude = std::numeric_limits<float>::min();
  for (int64_t i = 0, count = expected.elements(); i < count; ++i) {
    const Scalar wanted = expected.at(i);
    if (std::isfinite(wanted.real())) magnitude = std::max(magnitude, std::abs(wanted.real()));
    if (const double error = distance(actual.at(i), wanted); error > worst.error) worst = {error, i};
  }
  const bool exact = !isFloat(expected.dtype());
  if (!exact) worst.error /= magnitude;
  // A float16's last place alone is worth 2^-10.
  worst.matters = worst.error > (exact ? 0 : std::max(tolerance, expected.dtype() == DType::F16 ? 0x1p-8 : 0));
  return worst;
}

template <typename Machine>
Steps runSteps(Machine&& machine, const Steps& inputs) {
  Steps outputs;
  for (const Tensors& step : inputs) outputs.push_back(machine.run(step));
  return outputs;
}

std::vector<Verification::Output> compareOutputs(const Graph& graph, const Steps& actual, const Steps& expected,
                                                 double tolerance) {
  std::vector<Verification::Output> outputs;
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    Verification::Output& output = outputs.emplace_back(Verification::Output{graph.outputs[i].name});
    for (size_t step = 0; step < actual.size(); ++step) {
      const Difference difference = compare(actual[step][i], expected[step][i], tolerance);
      output.error = std::max(output.error, difference.error);
      output.agrees &= !difference.matters;
    }
  }
  return outputs;
}

bool allAgree(const std::vector<Verification::Output>& outputs) {
  return std::ranges::all_of(outputs, &Verification::Output::agrees);
}

/// The same computation, whose outputs are the results of all its nodes but the constants, in order.
Graph withEveryResult(const Graph& graph) {
  GraphBuilder builder;
  std::unordered_map<Value, Value> copies;
  for (const Port& input : graph.inputs) copies[input.value] = builder.addInput(input.name, input.value.type());
  for (const State& state : graph.states) copies[state.current] = builder.addState(state.name, state.initial);
  for (const auto& node : graph.nodes) {
    if (!node->as<op::Input>()) {
      std::vector<Value> operands;
      for (const Value operand : node->operands) operands.push_back(copies.at(operand));
      builder.setSources(node->sources);
      const Node& copy = builder.add(node->op, operands);
      for (size_t i = 0; i < copy.results.size(); ++i) copies[node->result(i)] = copy.result(i);
    }
    for (size_t i = 0; i < node->results.size() && !node->as<op::Constant>(); ++i) {
      builder.addOutput(fmt::format("{}.{}", node->id, i), copies.at(node->result(i)));
    }
  }
  for (const State& state : graph.states) builder.updateState(copies.at(state.current), copies.at(state.next));
  return std::move(builder).finish();
}

/// Gives the interpreter each node's operands as the compiled code made them, so that no error carries forward.
std::optional<std::string> firstWrongLayer(const Graph& graph, const Tensors& everyResult, double tolerance) {
  std::unordered_map<Value, Tensor> compiled;
  auto next = everyResult.begin();
  for (const auto& node : graph.nodes) {
    if (node->as<op::Constant>()) continue;
    for (size_t i = 0; i < node->results.size(); ++i) compiled[node->result(i)] = *next++;
    if (node->as<op::Input>()) continue;

    Tensors operands;
    for (const Value operand : node->operands) {
      operands.push_back(operand.constant() ? *operand.constant() : compiled.at(operand));
    }
    const Tensors expected = evaluate(*node, operands);
    for (size_t i = 0; i < expected.size(); ++i) {
      const Tensor& actual = compiled.at(node->result(i));
      const Difference difference = compare(actual, expected[i], tolerance);
      if (!difference.matters) continue;
      return fmt::format("the layer '{}' ({}, {}) gives {} for element {}, where the interpreter gives {}",
                         fmt::join(node->sources, "', '"), nameOf(node->op), toString(actual.type()),
                         toString(actual.at(difference.position)), difference.position,
                         toString(expected[i].at(difference.position)));
    }
  }
  return std::nullopt;
}

std::optional<std::string> firstWrongLayer(const Graph& graph, const CompileOptions& options, const Steps& inputs,
                                           double tolerance) {
  CompileOptions unlimited = options;
  unlimited.ramLimit.reset();
  Build build = Build::toRun(unlimited, {});
  build.addOptimized(runnableEntry, withEveryResult(graph));
  const auto runner = build.makeRunner();
  for (const Tensors& step : inputs) {
    if (auto layer = firstWrongLayer(graph, runner->run(step), tolerance)) return layer;
  }
  return std::nullopt;
}

std::optional<std::string> firstWrongPass(Graph graph, const CompileOptions& options, const Steps& inputs,
                                          const Steps& expected, double tolerance) {
  std::optional<std::string> found;
  OptimizeOptions watched = optimizeOptionsOf(options);
  watched.afterPass = [&](std::string_view pass, const Graph& result) {
    if (found || allAgree(compareOutputs(result, runSteps(Interpreter(result), inputs), expected, tolerance))) return;
    found = fmt::format("every layer agrees alone, but the optimisation pass '{}' changes the results", pass);
  };
  optimize(std::move(graph), watched);
  return found;
}

}  // namespace

Verification verify(const ModelSource& model, const CompileOptions& options,
                    const std::vector<std::vector<Array>>& steps, double tolerance) {
  return verify(parse(model, options.model, options), options, steps, tolerance);
}

Verification verify(const ParsedModel& model, const CompileOptions& options,
                    const std::vector<std::vector<Array>>& steps, double tolerance) try {
  Steps inputs;
  for (const std::vector<Array>& step : steps) inputs.push_back(asTensors(step));
  Build build = Build::toRun(options, {});
  build.add(runnableEntry, model);
  announce(options, "interpreting");
  const Graph& original = Build::graphOf(model);
  const Steps expected = runSteps(Interpreter(original), inputs);
  const Steps actual = runSteps(*build.makeRunner(), inputs);

  Verification result{compareOutputs(original, actual, expected, tolerance)};
  if (allAgree(result.outputs)) return result;
  announce(options, "finding where the results part");
  std::optional<std::string>& cause = result.firstDifference;
  cause = firstWrongLayer(build.graphs.front(), options, inputs, tolerance);
  if (!cause) cause = firstWrongPass(original, options, inputs, expected, tolerance);
  if (!cause) {
    cause =
        "every layer and pass agrees alone, so either rounding errors add up or, if --no-memory-reuse ends the "
        "difference, the memory plan is at fault";
  }
  return result;
} catch (const std::exception&) {
  rethrowAsError();
}

}  // namespace ingot

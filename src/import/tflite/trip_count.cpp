#include "import/tflite/trip_count.h"

#include <map>

#include "graph/interpreter.h"
#include "graph/walks.h"

namespace ingot::tflite {
namespace {

constexpr int64_t maxEvaluations = 1 << 18;
constexpr int64_t maxElements = 64;

/// The nodes that the condition depends on, in this trip or through earlier ones.
struct Counter {
  std::map<int, const Node*> nodes;  ///< By id, and so in order.
  std::map<int, size_t> carried;     ///< For each input among them, which carried value it is.
};

std::optional<Counter> findCounter(const Graph& trip, const std::vector<std::optional<Tensor>>& start) {
  std::map<int, size_t> known;
  for (size_t i = 0; i < start.size(); ++i) {
    if (start[i]) known[trip.inputs[i].value.node->id] = i;
  }
  Counter counter;
  for (std::vector<Value> pending{trip.outputs.back().value}; !pending.empty();) {
    const Node& node = *pending.back().node;
    pending.pop_back();
    if (!counter.nodes.emplace(node.id, &node).second) continue;
    if (node.as<op::Loop>() || node.as<op::If>() || node.as<op::Custom>() || node.results[0].elements() > maxElements)
      return {};
    pending.insert(pending.end(), node.operands.begin(), node.operands.end());
    if (!node.as<op::Input>()) continue;
    if (!known.contains(node.id)) return {};
    counter.carried[node.id] = known.at(node.id);
    pending.push_back(trip.outputs[known.at(node.id)].value);
  }
  return counter;
}

}  // namespace

std::optional<int64_t> countTrips(const Graph& trip, const std::vector<std::optional<Tensor>>& start) {
  const std::optional<Counter> counter = findCounter(trip, start);
  if (!counter) return {};
  std::vector<std::optional<Tensor>> carried = start;
  std::vector<std::vector<Tensor>> results(trip.nodes.size());
  const auto contents = [&](Value value) { return results[value.node->id][value.index]; };
  const Value condition = trip.outputs.back().value;
  NodeSet inCondition(trip.nodes.size());
  inCondition[condition.node->id] = true;
  addOperands(trip, inCondition);
  const auto run = [&](bool ofCondition) {
    for (const auto& [id, node] : counter->nodes) {
      if (inCondition[id] != ofCondition) continue;
      std::vector<Tensor> operands;
      for (const Value operand : node->operands) operands.push_back(contents(operand));
      results[id] = node->as<op::Input>() ? std::vector{*carried[counter->carried.at(id)]} : evaluate(*node, operands);
    }
  };
  for (int64_t trips = 0; trips * std::ssize(counter->nodes) < maxEvaluations; ++trips) {
    // The body goes second, since its indices may be out of range once the loop has ended.
    run(/*ofCondition=*/true);
    if (contents(condition).at(0).integer() == 0) return trips;
    run(/*ofCondition=*/false);
    for (const auto& [id, index] : counter->carried) carried[index] = contents(trip.outputs[index].value);
  }
  return {};
}

}  // namespace ingot::tflite

#include "stream/heads.h"

#include <algorithm>

#include "graph/interpreter.h"
#include "graph/walks.h"
#include "import/axes.h"
#include "stream/failures.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot::stream {
namespace {

/// Of a value that a few nodes make from constants.
std::optional<Tensor> smallConstant(Value value, int depth = 0) {
  if (value.node->as<op::Input>() || depth > 8) return std::nullopt;
  std::vector<Tensor> operands;
  for (const Value operand : value.node->operands) {
    const std::optional<Tensor> contents = smallConstant(operand, depth + 1);
    if (!contents) return std::nullopt;
    operands.push_back(*contents);
  }
  const std::optional<std::vector<Tensor>> results = evaluateIfCheap(*value.node, operands);
  return results ? std::optional((*results)[value.index]) : std::nullopt;
}

/// Some neighbouring rows of a signal.
struct Excerpt {
  int64_t first = 0;
  int64_t count = 0;
};

/// All that a slice or a gather of one row reads along the axis.
std::optional<Excerpt> excerptOf(const Node& node, int axis) {
  if (const auto* slice = node.as<op::Slice>(); slice && slice->steps[axis] > 0)
    return Excerpt{slice->starts[axis], (slice->shape[axis] - 1) * slice->steps[axis] + 1};
  const auto* gather = node.as<op::Gather>();
  if (!gather || gather->axis != axis || node.operands[1].type().elements() != 1) return std::nullopt;
  const std::optional<Tensor> index = smallConstant(node.operands[1]);
  return index ? std::optional(Excerpt{index->at(0).integer(), 1}) : std::nullopt;
}

class Heads {
 public:
  Heads(Signals& signals, const HeadOptions& options)
      : signals_(signals), model_(signals.model()), builder_(signals.builder()), options_(options) {}

  std::vector<Value> add(std::span<const Value> outputs, std::vector<std::string>& notes) {
    const Graph& graph = model_.graph();
    refuseOwnStates(outputs);
    for (const Value output : outputs) require(output);
    NodeSet repeated(graph.nodes.size());
    for (size_t id = graph.nodes.size(); id-- > 0;) {
      const Node& node = *graph.nodes[id];
      repeated[id] =
          std::ranges::any_of(node.allResults(), [&](Value x) { return values_.contains(x) && !values_[x]; });
      for (const Value operand : repeated[id] ? node.operands : std::vector<Value>()) require(operand, &node);
    }
    for (const auto& node : graph.nodes) {
      if (repeated[node->id]) repeat(*node);
    }
    if (costly_) notes.push_back(noteOn(*costly_));
    std::vector<Value> results;
    for (const Value output : outputs) results.push_back(values_.at(output));
    return results;
  }

 private:
  /// A window's result would depend on how often the model had been run. A recurrence only starts from such a state.
  void refuseOwnStates(std::span<const Value> outputs) const {
    const Graph& graph = model_.graph();
    NodeSet used(graph.nodes.size());
    for (const Value output : outputs) used[output.node->id] = true;
    addOperands(graph, used);
    for (const State& state : graph.states) {
      Value next = state.next;
      while (next.node->as<op::Reshape>() || next.node->as<op::Transpose>()) next = next.node->operands[0];
      if (model_.isOpen() || !used[state.current.node->id] || next == state.current || next.node->as<op::Loop>())
        continue;
      unsupported("the model cannot be streamed: it already keeps its history, in the state '{}'", state.name);
    }
  }

  /// How many rows of a signal there are from `first` to the end of a call's block, if it has the excerpt by then.
  std::optional<int64_t> distanceTo(const Signal& signal, Excerpt excerpt) const {
    const int64_t end = excerpt.first + excerpt.count;
    const int64_t rows = options_.end * signal.rows() / signals_.history().tempo().samples - signal.delay;
    return end <= signal.ending && end <= rows ? std::optional(rows - excerpt.first) : std::nullopt;
  }

  void waitFor(const Signal& signal, int64_t rows) {
    const int64_t samples = signals_.history().tempo().samples;
    samplesNeeded_ =
        std::max(samplesNeeded_, ceilDiv(std::max<int64_t>(rows + signal.delay, 0) * samples, signal.rows()));
  }

  Value fromHistory(const Signal& signal, Excerpt excerpt, const Node& reader) {
    const std::optional<int64_t> back = distanceTo(signal, excerpt);
    if (!back || (excerpt.first < signal.settled && !model_.isOpen())) return {};
    waitFor(signal, *back);
    signals_.nameAfter(reader);
    return signals_.history().latest(signal, *back, excerpt.count);
  }

  Value fromExcerpt(const Node& node) {
    const Signal* x = node.operands.empty() ? nullptr : signals_.signalOf(node.operands[0]);
    const std::optional<Excerpt> excerpt = x && x->groups == 1 ? excerptOf(node, x->axis) : std::nullopt;
    if (!excerpt || model_.grows(node.result())) return {};
    const Node& longer = model_.longer(node);
    const std::optional<Excerpt> later = excerptOf(longer, x->axis);
    if (!later || later->first - excerpt->first != longer.operands[0].shape()[x->axis] - x->extent) return {};
    const Value rows = fromHistory(*x, *excerpt, node);
    if (!rows) return {};
    const auto* slice = node.as<op::Slice>();
    return slice ? builder_.slice(rows, replaced(slice->starts, x->axis, 0), slice->steps, slice->shape)
                 : builder_.reshape(rows, node.results[0].shape);
  }

  /// Whether a history of the node's operand would be the smaller.
  bool widens(const Node& node) const {
    const auto isSignal = [&](Value operand) { return signals_.signalOf(operand) != nullptr; };
    if ((!node.as<op::Map>() && !node.as<op::Broadcast>()) || std::ranges::count_if(node.operands, isSignal) != 1)
      return false;
    const Expr* formula = expressionOf(node.op);
    return std::ranges::find_if(node.operands, isSignal)->type().bytes() < node.results[0].bytes() &&
           (!formula || partsOf(*formula).size() <= 6);
  }

  /// Null if the node has to be computed again.
  Value lookUp(Value value, const Node& reader) {
    if (const auto* copy = std::get_if<Value>(&signals_.of(value))) return *copy;
    const Signal* signal = signals_.signalOf(value);
    if (signal && !model_.isOpen() && !widens(*value.node)) {
      if (const Value rows = fromHistory(*signal, {0, signal->extent}, reader)) return rows;
    }
    const Signal* last = options_.continued ? options_.continued->carriedAs(value) : nullptr;
    const Signal* inWindow = signals_.carriedAs(value);
    if (last && inWindow && distanceTo(*inWindow, {inWindow->extent - 1, 1}) == 1) {
      waitFor(*inWindow, 1);
      return builder_.reshape(builder_.sliceAxis(last->block, 0, 0, 1), value.shape());
    }
    return fromExcerpt(*value.node);
  }

  void require(Value value, const Node* reader = nullptr) {
    if (values_.contains(value)) return;
    values_[value] = lookUp(value, reader ? *reader : *value.node);
    if (values_[value] || !model_.isOpen()) return;
    if (!model_.grows(value) && !model_.measuresLength(*value.node)) return;
    const auto* obstacle = std::get_if<Obstacle>(&signals_.of(value));
    const Node& node = obstacle ? *obstacle->node : *reader;
    const bool takesEnd = node.as<op::Loop>() || node.as<op::Slice>() || node.as<op::Gather>();
    unsupported(
        "{} cannot be streamed: {}; to get the result for the newest window, give the window's length with "
        "--dim or --input-shape",
        describe(node),
        obstacle   ? obstacle->reason
        : takesEnd ? "its result depends on where the signal begins or ends"
                   : "it takes in the whole signal");
  }

  void repeat(const Node& node) {
    std::vector<Value> operands;
    for (const Value operand : node.operands) operands.push_back(values_.at(operand));
    builder_.setSources(node.sources);
    const auto compute = [&](GraphBuilder& builder) { return builder.add(node.op, operands).allResults(); };
    const auto skip = [&](GraphBuilder& builder) { return zerosLike(builder, node.allResults()); };
    const bool waits = mayFail(node, [&](Value value) { return !std::holds_alternative<Value>(signals_.of(value)); });
    const std::vector<Value> results =
        waits ? builder_.branch(signals_.history().hasReached(samplesNeeded_), compute, skip) : compute(builder_);
    for (const Value result : node.allResults()) values_[result] = results[result.index];
    const auto hasTime = [&](Value value) { return model_.hasTime(value); };
    const bool computes = countMacs(node) > 0 || node.as<op::Loop>();
    if (!costly_ && computes && std::ranges::any_of(node.allResults(), hasTime)) costly_ = &node;
  }

  std::string noteOn(const Node& node) const {
    const Counterpart& counterpart = signals_.of(node.allResults().back());
    const auto* obstacle = std::get_if<Obstacle>(&counterpart);
    const std::string reason =
        !obstacle                 ? node.as<op::Loop>() ? "a recurrence starts again with each window"
                                                        : "padding makes its results differ from window to window"
        : obstacle->node == &node ? obstacle->reason
                                  : fmt::format("it follows {}, and {}", describe(*obstacle->node), obstacle->reason);
    return fmt::format("from {} on, each call computes the whole window again, since {}", describe(node), reason);
  }

  Signals& signals_;
  const WholeModel& model_;
  GraphBuilder& builder_;
  HeadOptions options_;
  /// For the values that are needed; null until one has been computed again.
  std::unordered_map<Value, Value> values_;
  const Node* costly_ = nullptr;
  /// Until so many have come, some rows out of the histories are none of the model's.
  int64_t samplesNeeded_ = 0;
};

}  // namespace

std::vector<Value> addHeads(Signals& signals, std::span<const Value> outputs, const HeadOptions& options,
                            std::vector<std::string>& notes) {
  return Heads(signals, options).add(outputs, notes);
}

}  // namespace ingot::stream

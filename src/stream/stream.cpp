#include "stream/stream.h"

#include <algorithm>
#include <deque>

#include "graph/lengths.h"
#include "graph/slide.h"
#include "graph/verifier.h"
#include "graph/walks.h"
#include "import/axes.h"
#include "optimize/passes/merge_duplicates.h"
#include "optimize/rewriter.h"
#include "stream/heads.h"
#include "support/arithmetic.h"
#include "support/error.h"
#include "support/folding_budget.h"

namespace ingot {
namespace stream {
namespace {

void checkRequests(std::span<const StreamedInput> inputs) {
  constexpr int64_t longestBlock = 1 << 20;
  std::set<std::string> names;
  for (const StreamedInput& input : inputs) {
    if (!names.insert(input.name).second) usageError("--stream names the input '{}' twice", input.name);
    if (input.block < 1 || input.block > longestBlock)
      usageError("--stream gives '{}' blocks of {}, but takes 1 to {}", input.name, input.block, longestBlock);
    if (input.least && (*input.least < 0 || *input.least > input.block))
      usageError("--stream gives '{}' the empty range {}..{}", input.name, *input.least, input.block);
    if (input.least != inputs[0].least || (input.least && input.block != inputs[0].block))
      usageError("--stream gives '{}' and '{}' different ranges, but one length is for all", inputs[0].name,
                 input.name);
  }
}

void requireFreeName(const std::string& length, const std::vector<Port>& ports, std::string_view side) {
  if (std::ranges::count(ports, length, &Port::name) > 0)
    invalid("the length '{0}' would be an {1}, but the model has an {1} '{0}' already", length, side);
}

/// The operands of a formula then meet in a node of their own.
Graph withoutEpilogues(const Graph& graph) {
  return passes::rewrite(graph, [](passes::Rewriter& rewriter, const Node& node) -> passes::Replacement {
    const Expr* epilogue = epilogueOf(node.op);
    if (!epilogue || epilogue->op() == ScalarOp::Argument) return {};
    Op plain = node.op;
    *epilogueOf(plain) = Expr::argument(0, computedType(node));
    const auto rest = node.operands.begin() + ownOperandCount(node.op);
    passes::Values operands{rewriter.add(plain, {node.operands.begin(), rest}).result()};
    operands.insert(operands.end(), rest, node.operands.end());
    return rewriter.add(op::Map{*epilogue}, operands).result();
  });
}

/// Following the signals has made a history for every window, and some are of no use to the outputs.
Graph withoutUnreadStates(Graph graph) {
  NodeSet read(graph.nodes.size());
  for (const Port& output : graph.outputs) read[output.value.node->id] = true;
  for (NodeSet before; before != read;) {
    before = read;
    addOperands(graph, read);
    for (const State& state : graph.states) {
      if (read[state.current.node->id]) read[state.next.node->id] = true;
    }
  }
  std::erase_if(graph.states, [&](const State& state) { return !read[state.current.node->id]; });
  return passes::rewrite(graph, nullptr);
}

/// One attempt at the graph of blocks.
class Streamer {
 public:
  /// With a length, the layers get their samples in multiples of `unit`. Without, the blocks are so many times longer.
  Streamer(const WholeModel& model, int64_t unit) : model_(model), first_(model.inputs().front()), unit_(unit) {
    for (const Port& input : model.graph().inputs) {
      TensorType type = input.value.type();
      if (const StreamedInput* stream = model.streamOf(input)) type.shape[stream->axis] = blockOf(*stream);
      builder_.setSources({input.name});
      inputs_.push_back(builder_.addInput(input.name, type, input.quantization));
    }
    if (first_.least) {
      requireFreeName(lengthNameOf(first_.name), model.graph().inputs, "input");
      length_ = addLengthInput(builder_, lengthNameOf(first_.name), {*first_.least, first_.block});
    }
    if (std::ranges::any_of(model.graph().outputs, [&](const Port& port) { return model.hasTime(port.value); }))
      joined_ = &follow(unit, /*endsWithWindow=*/false);
  }

  /// Of the first output that should be a signal and is not.
  std::optional<Obstacle> obstacle() const {
    for (const Port& output : model_.graph().outputs) {
      if (!model_.hasTime(output.value)) continue;
      const Counterpart& counterpart = joined_->of(output.value);
      if (const auto* obstacle = std::get_if<Obstacle>(&counterpart)) return *obstacle;
      const Signal* signal = joined_->signalOf(output.value);
      if (signal && signal->groups == 1) continue;
      Obstacle obstacle(signal ? "its result, an output, merges time with an earlier axis"
                               : "its result, an output, depends on the signal's length alone");
      obstacle.node = output.value.node;
      return obstacle;
    }
    return std::nullopt;
  }

  Graph finish(std::vector<std::string>& notes) && {
    const std::vector<Value> heads = addHeadsOf(notes);
    auto head = heads.begin();
    std::vector<Port> outputs = model_.graph().outputs;
    std::vector<Port> lengths;
    for (Port& output : outputs) {
      builder_.setSources(output.value.node->sources);
      if (!model_.hasTime(output.value)) {
        output.value = *head++;
        output.streaming = Streaming{.window = model_.isOpen() ? 0 : model_.extentOf(first_)};
        continue;
      }
      History& history = joined_->history();
      history.setOwner(output.name);
      const Signal signal = history.plain(*joined_->signalOf(output.value));
      output.value = history.counted(signal);
      output.streaming = Streaming{.axis = signal.axis, .delay = signal.delay};
      if (!length_) continue;
      requireFreeName(lengthNameOf(output.name), outputs, "output");
      lengths.push_back({lengthNameOf(output.name), history.countOf(signal.rows())});
      output.varying = {{signal.axis, lengths.back().name, *first_.least / unit_ * history.grainOf(signal.rows())}};
    }
    outputs.insert(outputs.end(), lengths.begin(), lengths.end());

    Graph graph = std::move(builder_).finish();
    graph.outputs = std::move(outputs);
    for (Port& input : graph.inputs) {
      const StreamedInput* stream = model_.streamOf(input);
      if (stream) input.streaming = Streaming{.axis = stream->axis};
      if (stream && length_) input.varying = {{stream->axis, lengthNameOf(first_.name), *first_.least}};
    }
    graph = withoutUnreadStates(std::move(graph));
    verify(graph);
    return graph;
  }

 private:
  static std::string lengthNameOf(const std::string& port) { return port + "_length"; }

  int64_t blockOf(const StreamedInput& stream) const { return stream.block * (stream.least ? 1 : unit_); }

  /// The calls that it takes to fill the model's window, or with a length, the samples.
  int64_t ticksOfWindow() const {
    int64_t ticks = 0;
    for (const StreamedInput& stream : model_.inputs())
      ticks = std::max(ticks, ceilDiv(model_.extentOf(stream), stepOf(stream)));
    return ticks;
  }

  /// The samples that come before the model's window, if that is to end where a call's block does.
  int64_t slackOf(const StreamedInput& stream) const {
    return ticksOfWindow() * stepOf(stream) - model_.extentOf(stream);
  }

  Signals& follow(int64_t unit, bool endsWithWindow) {
    Tempo tempo{blockOf(first_)};
    Value waiting;
    if (length_) tempo = {roundUp(first_.block, unit), ceilDiv(first_.block, unit), length_};
    if (length_ && unit > 1) {
      waiting = History(builder_, tempo, stateNames_)
                    .addState("waiting", Tensor::filled({}, Scalar::ofInteger(DType::I32, 0)));
      builder_.updateState(waiting, builder_.map([&](Expr a, Expr b) { return (a + b) % unit; }, waiting, length_));
      tempo.ticks = builder_.map([&](Expr a, Expr b) { return (a + b) / unit; }, waiting, length_);
    }
    Signals& signals = followed_.emplace_back(model_, builder_, History(builder_, tempo, stateNames_));
    auto block = inputs_.begin();
    for (const Port& input : model_.graph().inputs) {
      Value value = *block++;
      const StreamedInput* stream = model_.streamOf(input);
      if (!stream) {
        if (model_.grows(input.value))
          usageError("the input '{}' is as long as the streamed signal, so it needs a --stream too", input.name);
        signals.bind(input.value, value);
        continue;
      }
      builder_.setSources({input.name});
      signals.history().setOwner(input.name);
      if (waiting) value = inWholeUnits(signals.history(), value, stream->axis, waiting);
      const int64_t extent = model_.extentOf(*stream);
      signals.bind(input.value, Signal{.block = value,
                                       .axis = stream->axis,
                                       .extent = extent,
                                       .delay = endsWithWindow ? slackOf(*stream) : 0,
                                       .ending = extent});
    }
    signals.follow();
    return signals;
  }

  /// The samples that were `waiting` for their unit to fill, and then this call's.
  Value inWholeUnits(History& history, Value block, int axis, Value waiting) {
    const int64_t rows = unit_ - 1 + first_.block;
    const Value recent = history.recall(block, axis, length_, unit_ - 1, {0}, rows, Scalar::ofInteger(block.dtype(), 0),
                                        rowsFirst(block.rank(), axis));
    const auto source = [&](Expr row, Expr count) { return min(row + (unit_ - 1 - count), rows - 1); };
    return builder_.gather(
        recent, builder_.map(source, builder_.iota({DType::I32, {history.tempo().samples}}, 0), waiting), axis);
  }

  std::vector<Value> addHeadsOf(std::vector<std::string>& notes) {
    std::vector<Value> heads;
    for (const Port& output : model_.graph().outputs) {
      if (!model_.hasTime(output.value)) heads.push_back(output.value);
    }
    if (heads.empty()) return {};
    if (!joined_ && model_.extentOf(first_) < first_.block) {
      usageError("--stream gives '{}' blocks of {}, but the model's window has only {} samples", first_.name,
                 first_.block, model_.extentOf(first_));
    }
    const auto endsWithBlock = [&](const StreamedInput& stream) { return slackOf(stream) == 0; };
    const bool sharesSignals = joined_ && unit_ == 1 && std::ranges::all_of(model_.inputs(), endsWithBlock);
    Signals& signals = sharesSignals ? *joined_ : follow(1, /*endsWithWindow=*/true);
    const Signals* continued = model_.isOpen() ? &signals : joined_;
    return addHeads(signals, heads, {.end = model_.extentOf(first_) + slackOf(first_), .continued = continued}, notes);
  }

  const WholeModel& model_;
  const StreamedInput& first_;
  int64_t unit_;
  GraphBuilder builder_;
  std::set<std::string> stateNames_;
  std::vector<Value> inputs_;
  Value length_;
  std::deque<Signals> followed_;
  /// Those that the outputs with a time axis come from.
  Signals* joined_ = nullptr;
};

}  // namespace
}  // namespace stream

Graph streamGraph(const WholeGraphs& import, std::span<const StreamedInput> inputs, bool updatable,
                  std::vector<std::string>& notes) {
  stream::checkRequests(inputs);
  // Equal layers then share a history.
  const auto withoutDuplicates = [&](int64_t steps) {
    Graph graph = stream::withoutEpilogues(import(steps));
    return updatable ? graph : passes::mergeDuplicates(graph);
  };
  stream::WholeModel model(withoutDuplicates, inputs);
  // A stride that does not divide the rows which come to it tells by how much the unit is too small.
  constexpr int64_t largestUnit = 1 << 20;
  std::string firstRefusal;
  for (int64_t unit = 1;;) {
    // Padding may depend on what the strides leave over at the end, and blocks leave nothing.
    if (inputs[0].least && model.isOpen() && model.extentOf(model.inputs()[0]) % unit != 0)
      model = stream::WholeModel(withoutDuplicates, inputs, unit);
    const FoldingBudget budget;
    stream::Streamer streamer(model, unit);
    const std::optional<stream::Obstacle> obstacle = streamer.obstacle();
    if (!obstacle && unit > 1 && !inputs[0].least) {
      unsupported("{}; give '{}' blocks of {}, or a range such as 1..{}", firstRefusal, inputs[0].name,
                  unit * inputs[0].block, inputs[0].block);
    }
    if (!obstacle) return std::move(streamer).finish(notes);
    const std::string refusal = fmt::format("{} cannot be streamed", stream::describe(*obstacle->node));
    if (unit == 1) firstRefusal = fmt::format("{} in blocks of {}: {}", refusal, inputs[0].block, obstacle->reason);
    unit *= obstacle->factor;
    if (obstacle->factor == 1 || unit > largestUnit) unsupported("{}: {}", refusal, obstacle->reason);
  }
}

std::function<bool(Value, size_t axis)> timeAxesOf(const Graph& graph, std::span<const StreamedInput> inputs) {
  stream::checkRequests(inputs);
  return [model = stream::WholeModel([&](int64_t) { return graph; }, inputs)](Value value, size_t axis) {
    return model.isTime(value, axis);
  };
}

}  // namespace ingot

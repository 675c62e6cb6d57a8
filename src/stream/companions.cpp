// The part of `Signals` for values that run along time beside a signal without depending on one, such as a broadcast
// bias, the counts of a padded average, or the weights of a linear resize.
#include <algorithm>

#include "graph/walks.h"
#include "import/axes.h"
#include "stream/node_axes.h"
#include "stream/signals.h"

namespace ingot::stream {
namespace {

/// Whether the nodes that make a value show that all its rows are equal.
bool isSteady(Value value, int axis, int depth = 0) {
  constexpr int deepestSearch = 8;
  if (value.shape()[axis] == 1) return true;
  const Node& node = *value.node;
  if (depth == deepestSearch) return false;
  if (node.as<op::Reshape>()) {
    const Shape& from = node.operands[0].shape();
    for (int i = 0; i < std::ssize(from); ++i) {
      if (from[i] == value.shape()[axis] &&
          elementCount(part(from, 0, i)) == elementCount(part(value.shape(), 0, axis)))
        return isSteady(node.operands[0], i, depth + 1);
    }
    return false;
  }
  if (!node.as<op::Broadcast>() && !node.as<op::Transpose>() && !node.as<op::Map>() && !node.as<op::Slice>())
    return false;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    if (!isSteady(node.operands[i], *operandAxis(node, i, axis), depth + 1)) return false;
  }
  return !node.operands.empty();
}

/// Whether a value is computed from the places of its rows. It may then change beyond any length that is tried.
bool countsSamples(const WholeModel& model, Value value) {
  NodeSet needed(model.graph().nodes.size());
  needed[value.node->id] = true;
  addOperands(model.graph(), needed);
  return std::ranges::any_of(model.graph().nodes, [&](const auto& node) {
    return needed[node->id] && node->template isAnyOf<op::Iota, op::Cumulate>() && model.grows(node->result());
  });
}

/// After `opening` rows of their own, the rows repeat.
struct Repetition {
  int64_t opening = 0;
  int64_t period = 1;
};

/// For a tensor with its rows along the first axis. Only at its ends, where the signal is affected by them too, may it
/// differ. The period divides `grain`.
std::optional<Repetition> repetitionOf(const Tensor& rows, const Signal& signal, int64_t grain) {
  const int64_t count = rows.shape()[0];
  const std::string_view bytes = rows.data().text();
  const size_t rowBytes = bytes.size() / count;
  const auto row = [&](int64_t i) { return bytes.substr(i * rowBytes, rowBytes); };
  const bool merged = signal.groups > 1;
  const int64_t first = merged ? 0 : std::min(signal.settled, count / 2);
  const int64_t end = merged ? count : std::max(signal.ending, std::min(first + 2, count));
  for (int64_t period = 1; 2 * period <= end - first && period <= (merged ? 1 : grain); ++period) {
    if (grain % period != 0) continue;
    int64_t opening = end - period;
    while (opening > 0 && row(opening - 1) == row(opening - 1 + period)) --opening;
    if (opening <= first) return Repetition{opening, period};
  }
  return std::nullopt;
}

}  // namespace

Value Signals::beside(Value value, int axis, const Signal& signal) {
  const Value whole = copyOf(value);
  if (isSteady(value, axis)) return builder_.sliceAxis(whole, axis, 0, 1);
  const std::optional<Tensor> rows = builder_.evaluate(moveAxis(builder_, whole, axis, 0));
  if (!rows) throw Obstacle("another of its operands has a value for each sample, but is not streamed");
  const std::optional<Repetition> repetition = repetitionOf(*rows, signal, history_.grainOf(signal.rows()));
  if (!repetition) throw Obstacle("it uses a constant that differs from sample to sample");
  if (countsSamples(model_, value)) throw Obstacle("it depends on the place of a sample in the signal");

  const auto [opening, period] = *repetition;
  const Value table = builder_.constant(*builder_.evaluate(builder_.sliceAxis(whole, axis, 0, opening + period)));
  if (opening + period == 1) return table;
  const auto inTable = [opening, period](Expr row) {
    return select(row < opening, max(row, 0), (row - opening) % period + opening);
  };
  const auto inEveryBlock = [&, period](Expr row) { return (row + (period - signal.delay % period)) % period; };
  const Value indices = opening > 0 ? builder_.map(inTable, history_.rowNumbers(signal, signal.rows()))
                                    : builder_.map(inEveryBlock, builder_.iota({DType::I32, {signal.rows()}}, 0));
  return builder_.gather(table, indices, axis);
}

}  // namespace ingot::stream

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "stream/stream.h"

namespace ingot::stream {

/// The model on whole signals, and what it does as they grow. Shapes are static, so if it leaves their length open, it
/// is imported at two lengths, and the graphs are compared.
class WholeModel {
 public:
  /// An open length is given a `multiple` of steps.
  WholeModel(const WholeGraphs& import, std::span<const StreamedInput> inputs, int64_t multiple = 1);
  /// Of a loop's body.
  WholeModel bodyOf(const Node& loop) const;

  /// It has no dead nodes.
  const Graph& graph() const { return graph_; }
  /// Their axes are not negative.
  std::span<const StreamedInput> inputs() const { return inputs_; }
  /// Null for an input that is not streamed.
  const StreamedInput* streamOf(const Port& input) const;
  /// For one of `inputs`: the samples that the graph takes.
  int64_t extentOf(const StreamedInput& stream) const;
  /// Whether it takes signals of any length, rather than one window.
  bool isOpen() const { return longer_.has_value(); }

  /// The node as it is for longer signals; itself in a model of one window.
  const Node& longer(const Node& node) const { return *(longer_ ? *longer_ : graph_).nodes[node.id]; }
  bool grows(Value value) const { return longer(*value.node).results[value.index] != value.type(); }
  /// Whether a constant, a formula or an attribute holds a number that follows from the length of the signals.
  bool measuresLength(const Node& node) const;
  /// Whether time runs along one of the value's axes. In a body, it may.
  bool hasTime(Value value) const;
  /// Whether it runs along this one, in a model of one window.
  bool isTime(Value value, size_t axis) const { return (timeAxes_[value.node->id][value.index] >> axis & 1) != 0; }

 private:
  WholeModel() = default;

  /// Gives false if the signals are too short to show how the model treats them.
  bool importAt(const WholeGraphs& import, int64_t steps);
  /// Whether it leaves nothing of a signal this short, or nothing that a pool's borders do not affect.
  bool outreachesSignal(const Node& node) const;
  void checkInputs();
  void findTimeAxes();

  std::vector<StreamedInput> inputs_;
  Graph graph_;
  std::optional<Graph> longer_;
  /// For each node and result, a bit for each axis.
  std::vector<std::vector<uint32_t>> timeAxes_;
};

}  // namespace ingot::stream

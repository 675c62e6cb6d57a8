#pragma once

#include <unordered_map>
#include <variant>

#include "stream/history.h"
#include "stream/whole_model.h"

namespace ingot::stream {

/// What a call has of one of the model's tensors: a copy, if no signal reaches it; a block; or nothing.
using Counterpart = std::variant<Value, Signal, Obstacle>;

/// Carries the signals through a model, node by node, as far as they go.
class Signals {
 public:
  Signals(const WholeModel& model, GraphBuilder& builder, History history)
      : model_(model), builder_(builder), history_(std::move(history)) {}

  void bind(Value input, Counterpart counterpart) { counterparts_.insert_or_assign(input, std::move(counterpart)); }
  /// After the inputs are bound. As in the model's one run after a reset, its own states have their initial values.
  void follow();

  const Counterpart& of(Value value) const { return counterparts_.at(value); }
  /// Null if it is none.
  const Signal* signalOf(Value value) const { return std::get_if<Signal>(&of(value)); }
  /// What a loop along time has carried so far, in the place of the last row of a signal; null for other values.
  const Signal* carriedAs(Value value) const;

  /// The nodes and states that are added from here on are named after this node of the model.
  void nameAfter(const Node& node);

  const WholeModel& model() const { return model_; }
  GraphBuilder& builder() { return builder_; }
  History& history() { return history_; }

 private:
  using Values = GraphBuilder::Values;
  using Results = std::vector<Counterpart>;

  void follow(const Node& node);
  Results resultsOf(const Node& node);
  /// Throws the obstacle of a value that has no copy.
  Value copyOf(Value value) const;

  /// For a node that treats each row alike and alone.
  Results rowByRow(const Node& node);
  /// Delays those that are signals to the latest of them, and gives what they then have in common.
  Signal align(std::span<const Value> values, Values& blocks);
  std::optional<Lead> leadAfter(const Node& node, const Signal& signal) const;
  /// The block of a value that no signal reaches, for its rows along `axis` to meet those of `signal`. It may have one
  /// row for all.
  Value beside(Value value, int axis, const Signal& signal);

  // These are for nodes that work along time.
  Signal reshape(const Node& node, Signal x);
  Signal slice(const Node& node, Signal x);
  Signal pad(const Node& node, Signal x);
  Signal concat(const Node& node, int axis);
  Signal gather(const Node& node, Signal x);
  Signal window(const Node& node, const Signal& x);
  Signal cumulate(const Node& node, const Signal& x);
  Results loop(const Node& node);
  Results loopAlongTime(const Node& node);
  Results loopWithinRows(const Node& node);

  const WholeModel& model_;
  GraphBuilder& builder_;
  History history_;
  std::unordered_map<Value, Counterpart> counterparts_;
  std::unordered_map<Value, Signal> carried_;
};

}  // namespace ingot::stream

// The parts of `GraphBuilder` that reach across nested builders.
#include <utility>

#include "graph/builder.h"
#include "graph/interpreter.h"
#include "support/error.h"

namespace ingot {

bool GraphBuilder::owns(Value value) const {
  ensure(value.node, "a value is missing");
  return value.node->id < std::ssize(graph_.nodes) && graph_.nodes[value.node->id].get() == value.node;
}

Value GraphBuilder::capture(Value value) {
  if (owns(value)) return value;
  ensure(parent_, "a value belongs to another graph");
  if (const auto known = innerOf_.find(value); known != innerOf_.end()) return known->second;
  if (value.stored()) return innerOf_[value] = constant(*value.stored());
  const Value parameter = add(op::Input{value.type()}, {}).result();
  if (interceptor_) interceptor_->bind(parameter, value, /*isCarried=*/false);
  captures_.push_back(value);
  outerOf_[parameter] = value;
  return innerOf_[value] = parameter;
}

Value GraphBuilder::capturedAs(Value parameter) const {
  if (const auto outer = outerOf_.find(parameter); outer != outerOf_.end()) return outer->second;
  return parent_ ? parent_->capturedAs(parameter) : Value();
}

GraphBuilder::Values GraphBuilder::tripNumbers() const {
  Values trips = parent_ ? parent_->tripNumbers() : Values();
  if (trip_) trips.push_back(trip_);
  return trips;
}

std::shared_ptr<const Graph> GraphBuilder::finishBody(const Values& captures) && {
  for (Value outer : captures) graph_.inputs.push_back({"", capture(outer), {}});
  return std::make_shared<const Graph>(std::move(graph_));
}

GraphBuilder::Values GraphBuilder::loop(int64_t trips, bool conditional, Values carried, const LoopBody& body) {
  GraphBuilder inner(this);
  const Value trip = inner.trip_ = inner.addInput("", {DType::I32, {}});
  Values parameters;
  for (Value value : carried) {
    parameters.push_back(inner.addInput("", value.type()));
    if (interceptor_) interceptor_->bind(parameters.back(), value, /*isCarried=*/true);
  }
  for (Value output : body(inner, trip, parameters)) inner.addOutput("", output);

  const Values captures = inner.captures_;
  op::Loop loop{std::move(inner).finishBody(captures), trips, static_cast<int>(carried.size()), conditional};
  carried.insert(carried.end(), captures.begin(), captures.end());
  return add(std::move(loop), std::move(carried)).allResults();
}

GraphBuilder::Values GraphBuilder::branch(Value condition, const Branch& thenBranch, const Branch& elseBranch) {
  GraphBuilder first(this);
  for (Value output : thenBranch(first)) first.addOutput("", output);
  GraphBuilder second(this);
  for (Value outer : first.captures_) second.capture(outer);
  for (Value output : elseBranch(second)) second.addOutput("", output);

  Values operands = second.captures_;
  op::If choice{std::move(first).finishBody(operands), std::move(second).finishBody(operands)};
  operands.insert(operands.begin(), condition);
  return add(std::move(choice), std::move(operands)).allResults();
}

std::optional<Tensor> GraphBuilder::evaluate(Value value) {
  if (value.stored()) return *value.stored();
  if (value.type().elements() == 0) return Tensor(value.type(), {});
  if (!owns(value)) {
    ensure(parent_, "a value belongs to another graph");
    return parent_->evaluate(value);
  }
  // A chain of nodes may be longer than the call stack allows. Each entry has the next operand to look at; the first
  // that is unknown ends the search, which spares computing a layer's weights just to learn that its input is unknown.
  std::vector<std::pair<const Node*, size_t>> pending;
  if (!evaluated_.contains(value.node)) pending.emplace_back(value.node, 0);
  while (!pending.empty()) {
    auto& [node, next] = pending.back();
    if (next == node->operands.size()) {
      evaluated_.emplace(node, evaluateNode(*node));
      pending.pop_back();
    } else if (const auto operand = evaluated_.find(node->operands[next].node); operand == evaluated_.end()) {
      pending.emplace_back(node->operands[next].node, 0);
    } else {
      next = operand->second ? next + 1 : node->operands.size();
    }
  }
  const auto& results = evaluated_.at(value.node);
  return results ? std::optional((*results)[value.index]) : std::nullopt;
}

std::optional<std::vector<Tensor>> GraphBuilder::evaluateNode(const Node& node) {
  if (node.results.size() == 1 && node.results[0].elements() == 0) return std::vector{Tensor(node.results[0], {})};
  if (node.as<op::Input>()) {
    const auto outer = outerOf_.find(node.result());
    const std::optional<Tensor> contents = outer == outerOf_.end() ? std::nullopt : parent_->evaluate(outer->second);
    return contents ? std::optional(std::vector{*contents}) : std::nullopt;
  }
  std::vector<Tensor> operands;
  for (Value operand : node.operands) {
    const auto& results = evaluated_.at(operand.node);
    if (!results) return std::nullopt;
    operands.push_back((*results)[operand.index]);
  }
  return evaluateIfCheap(node, operands);
}

}  // namespace ingot

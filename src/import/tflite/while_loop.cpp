#include "import/tflite/while_loop.h"

#include <algorithm>
#include <iterator>
#include <limits>

#include "import/tflite/calls.h"
#include "import/tflite/trip_count.h"

namespace ingot::tflite {
namespace {

/// A WHILE in some context. Its "carried" values are the arguments that the body changes, then any variables.
class WhileLoop {
 public:
  WhileLoop(const Context& context, const schema::WhileOptions& options, Bindings initial)
      : context_(context),
        options_(options),
        initial_(std::move(initial)),
        passesVariables_(context.model.bodiesAssignVariables) {
    const Subgraph& body = context.model.subgraph(options.bodySubgraph());
    if (body.inputs.size() != initial_.size() || body.outputs.size() != initial_.size()) {
      invalid("its body must take and give {} tensors", initial_.size());
    }
    for (size_t i = 0; i < initial_.size(); ++i) {
      if (initial_[i].value && body.inputs[i] != body.outputs[i]) changing_.push_back(i);
    }
  }

  Values start() const { return pack(initial_, context_.variables); }
  Bindings finish(const Values& carried) const { return unpack(carried, context_.variables); }

  Value test(GraphBuilder& builder, const Values& carried) const {
    Variables variables = context_.variables.nested();
    const Bindings outputs =
        importSubgraph(context_.inside(builder, variables), options_.conditionSubgraph(), unpack(carried, variables));
    if (outputs.size() != 1 || outputs[0].tensor().dtype() != DType::Bool) invalid("its condition must give one bool");
    return builder.reshape(outputs[0].value, {});
  }

  Values step(GraphBuilder& builder, const Values& carried) const {
    Variables variables = context_.variables.nested();
    const Bindings next =
        importSubgraph(context_.inside(builder, variables), options_.bodySubgraph(), unpack(carried, variables));
    if (!std::ranges::equal(next, initial_, {}, &Binding::variable, &Binding::variable))
      unsupported("its body changes which variable a handle stands for");
    return pack(next, variables);
  }

 private:
  Values pack(const Bindings& bindings, const Variables& variables) const {
    Values carried;
    for (const size_t i : changing_) carried.push_back(bindings[i].tensor());
    if (passesVariables_) std::ranges::copy(variables.values(), std::back_inserter(carried));
    return carried;
  }

  Bindings unpack(const Values& carried, Variables& variables) const {
    Bindings bindings = initial_;
    for (size_t i = 0; i < changing_.size(); ++i) bindings[changing_[i]] = carried[i];
    if (passesVariables_) variables.setValues(std::span(carried).subspan(changing_.size()));
    return bindings;
  }

  Context context_;
  const schema::WhileOptions& options_;
  Bindings initial_;
  bool passesVariables_;
  std::vector<size_t> changing_;
};

struct LoopSurvey {
  bool uniform = false;  ///< Whether one body serves all trips: no shape in it depends on the trip.
  std::optional<int64_t> trips;
};

/// Imports one trip into a graph of its own, to see what kind of loop it is.
LoopSurvey survey(const Operation& op, const Values& start) {
  GraphBuilder builder;
  std::vector<std::optional<Tensor>> startValues;
  Values carried;
  for (const Value value : start) {
    carried.push_back(builder.addInput("", value.type()));
    startValues.push_back(op.builder.evaluate(value));
  }
  const auto standIn = [&](Value value) {
    const std::optional<Tensor> known = op.builder.evaluate(value);
    return known ? builder.constant(*known) : builder.addInput("", value.type());
  };
  Bindings inputs = op.bindings();
  for (Binding& input : inputs) {
    if (input.value) input = standIn(input.value);
  }
  Variables variables = op.context().variables.nested();
  Values current = variables.values();
  std::ranges::transform(current, current.begin(), standIn);
  variables.setValues(current);

  UnsupportedOperators failures;
  const Context& outer = op.context();
  const WhileLoop loop({outer.model, outer.customOperators, builder, variables, failures, outer.expansion},
                       op.options<schema::WhileOptions>(), inputs);
  const Values next = loop.step(builder, carried);
  for (const Value value : next) builder.addOutput("", value);
  builder.addOutput("", loop.test(builder, carried));
  if (!failures.empty() || typesOf(next) != typesOf(carried)) return {};
  return {true, countTrips(std::move(builder).finish(), startValues)};
}

/// For a body that needs its counter as a constant, as those that slice a list of tensors do.
Values unroll(const Operation& op, const WhileLoop& loop, Values carried) {
  constexpr int maxUnrolled = 4096;
  for (int trip = 0; op.context().unsupportedOperators.empty(); ++trip) {
    const std::optional<Tensor> continues = op.builder.evaluate(loop.test(op.builder, carried));
    if (continues && continues->at(0).integer() == 0) break;
    carried = loop.step(op.builder, carried);
    if (!continues || trip == maxUnrolled) {
      unsupported("its body cannot be compiled as it stands, nor unrolled into at most {} known trips", maxUnrolled);
    }
  }
  return carried;
}

}  // namespace

Results whileLoop(Operation& op) {
  const auto& options = op.options<schema::WhileOptions>();
  if (countOperators(op.context().model, options.conditionSubgraph()).contains("ASSIGN_VARIABLE"))
    unsupported("its condition assigns a variable");
  const WhileLoop loop(op.context(), options, op.bindings());
  Values carried = loop.start();
  const LoopSurvey kind = survey(op, carried);
  if (!kind.uniform) return loop.finish(unroll(op, loop, carried));
  if (kind.trips) {
    const auto body = [&](GraphBuilder& builder, Value /*trip*/, const Values& values) {
      return loop.step(builder, values);
    };
    return loop.finish(op.builder.loop(*kind.trips, false, carried, body));
  }
  carried.insert(carried.begin(), loop.test(op.builder, carried));
  const Values results = op.builder.loop(std::numeric_limits<int32_t>::max(), true, carried,
                                         [&](GraphBuilder& builder, Value /*trip*/, const Values& values) {
                                           Values next = loop.step(builder, {values.begin() + 1, values.end()});
                                           next.insert(next.begin(), loop.test(builder, next));
                                           return next;
                                         });
  return loop.finish({results.begin() + 1, results.end()});
}

}  // namespace ingot::tflite

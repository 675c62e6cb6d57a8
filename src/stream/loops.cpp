// The part of `Signals` for loops: those that step along time, and those that treat each row alone.
#include <algorithm>
#include <utility>

#include "import/axes.h"
#include "optimize/rewriter.h"
#include "stream/failures.h"
#include "stream/node_axes.h"
#include "stream/signals.h"

namespace ingot::stream {
namespace {

/// The nodes of a loop's body that read the parameter for one of the loop's operands, or for -1 the trip's number.
std::vector<const Node*> readersOf(const op::Loop& loop, int operand) {
  const passes::Uses uses(*loop.body);
  const Node& parameter = *loop.body->inputs[operand + 1].value.node;
  std::vector<const Node*> readers(uses.users(parameter).begin(), uses.users(parameter).end());
  if (uses.escapes(parameter)) readers.push_back(&parameter);
  return readers;
}

Value integer(GraphBuilder& builder, int64_t value) { return builder.constant(Scalar::ofInteger(DType::I32, value)); }

/// The outputs of a loop's body. The trips before `firstTrip` change nothing, and cannot fail.
GraphBuilder::Values tripOnceBegun(GraphBuilder& builder, const Node& node, const GraphBuilder::Values& arguments,
                                   Value firstTrip) {
  const auto& loop = *node.as<op::Loop>();
  const Value trip = arguments[0];
  const auto run = [&](GraphBuilder& inner) { return passes::inlineBody(inner, *loop.body, arguments); };
  if (mayFail(node, [](Value) { return true; })) {
    return builder.branch(builder.map([](Expr t, Expr first) { return t >= first; }, trip, firstTrip), run,
                          [&](GraphBuilder& inner) {
                            GraphBuilder::Values collected;
                            for (const Port& output : std::span(loop.body->outputs).subspan(loop.carried))
                              collected.push_back(output.value);
                            GraphBuilder::Values next = zerosLike(inner, collected);
                            next.insert(next.begin(), arguments.begin() + 1, arguments.begin() + 1 + loop.carried);
                            return next;
                          });
  }
  GraphBuilder::Values next = run(builder);
  const auto onceBegun = [](Expr t, Expr first, Expr before, Expr after) { return select(t < first, before, after); };
  for (int i = 0; i < loop.carried; ++i) next[i] = builder.map(onceBegun, trip, firstTrip, arguments[i + 1], next[i]);
  return next;
}

}  // namespace

Signals::Results Signals::loop(const Node& node) {
  const auto& loop = *node.as<op::Loop>();
  if (loop.conditional) throw Obstacle("its number of trips is known only at run time");
  for (int i = loop.carried; i < std::ssize(node.operands); ++i) {
    const Signal* x = signalOf(node.operands[i]);
    if (x && stepsAlong(loop, i, x->axis)) return loopAlongTime(node);
  }
  return loopWithinRows(node);
}

Signals::Results Signals::loopAlongTime(const Node& node) {
  const auto& loop = *node.as<op::Loop>();
  size_t steppers = 0;
  for (int i = 0; i < std::ssize(node.operands); ++i) {
    const Signal* x = signalOf(node.operands[i]);
    if (!x) continue;
    const std::vector<const Node*> readers = readersOf(loop, i);
    const auto steps = [&](const Node* reader) { return takesRowOfTrip(loop, *reader, x->axis); };
    // Where a window's last results are cut off, so are the trips that make them.
    const bool spansSignal = model_.isOpen() ? loop.trips == x->extent : loop.trips <= x->extent;
    if (i < loop.carried || x->groups > 1 || !spansSignal || !std::ranges::all_of(readers, steps))
      throw Obstacle("a trip reads more of the signal than its own sample");
    steppers += readers.size();
  }
  if (readersOf(loop, -1).size() != steppers) throw Obstacle("a trip depends on its place in the signal");
  const WholeModel body = model_.bodyOf(node);
  if (std::ranges::any_of(body.graph().nodes, [&](const auto& inner) { return body.measuresLength(*inner); }))
    throw Obstacle("it depends on the length of the signal");

  Values operands;
  Signal x = align(node.operands, operands);
  const int64_t rows = x.rows();
  const Value count = history_.countOf(rows);
  // With a count, the first carried value says whether the loop goes on.
  const int extra = count ? 1 : 0;
  Values carried(extra, count ? builder_.map([](Expr n) { return n > 0; }, count) : Value());
  Values states;
  for (int i = 0; i < std::ssize(operands); ++i) {
    const Signal* signal = signalOf(node.operands[i]);
    operands[i] = signal ? history_.counted({operands[i], signal->axis}) : copyOf(node.operands[i]);
    if (i >= loop.carried) continue;
    const std::optional<Tensor> initial = builder_.evaluate(operands[i]);
    const Tensor zeros = Tensor::filled(operands[i].shape(), Scalar::ofInteger(operands[i].dtype(), 0));
    states.push_back(history_.addState("carried", initial.value_or(zeros)));
    const auto atFirst = [](Expr clock, Expr given, Expr kept) { return select(equal(clock, 0), given, kept); };
    carried.push_back(initial ? states[i] : builder_.map(atFirst, history_.clockOf(rows), operands[i], states[i]));
  }
  const Value firstTrip =
      x.delay > 0 ? builder_.map(std::minus(), integer(builder_, x.delay), history_.clockOf(rows)) : Value();
  const Values results =
      builder_.loop(rows, extra > 0, carried, [&](GraphBuilder& inner, Value trip, const Values& now) {
        Values arguments{trip};
        arguments.insert(arguments.end(), now.begin() + extra, now.end());
        arguments.insert(arguments.end(), operands.begin() + loop.carried, operands.end());
        Values next = firstTrip ? tripOnceBegun(inner, node, arguments, firstTrip)
                                : passes::inlineBody(inner, *loop.body, arguments);
        if (count) next.insert(next.begin(), inner.map([](Expr t, Expr n) { return t + 1 < n; }, trip, count));
        return next;
      });

  Results counterparts;
  x.axis = 0;
  x.settled = x.extent = loop.trips;
  x.ending = std::min(x.ending, x.extent);
  for (const Value result : node.allResults()) {
    x.block = results[extra + result.index];
    if (result.index >= loop.carried) {
      counterparts.emplace_back(x);
      continue;
    }
    builder_.updateState(states[result.index], x.block);
    Signal last = x;
    last.block = builder_.broadcast(insertAxis(builder_, x.block, 0), withAxis(x.block.shape(), 0, rows));
    carried_.emplace(result, last);
    counterparts.emplace_back(Obstacle("its last state depends on the whole signal"));
  }
  return counterparts;
}

Signals::Results Signals::loopWithinRows(const Node& node) {
  const auto& loop = *node.as<op::Loop>();
  if (model_.longer(node).as<op::Loop>()->trips != loop.trips)
    throw Obstacle("it runs along time, but not forwards with one sample a trip");
  Values operands;
  const Signal common = align(node.operands, operands);
  const auto along = [&](Value block, int axis, int64_t groups) {
    Signal signal = common;
    std::tie(signal.block, signal.axis, signal.groups) = std::tie(block, axis, groups);
    return signal;
  };
  // What is carried for each row usually starts as a constant, with one axis as long as the signal's.
  std::vector<std::optional<Signal>> signals;
  for (int i = 0; i < std::ssize(operands); ++i) {
    const Value operand = node.operands[i];
    const Shape& shape = operand.shape();
    const auto axis = static_cast<int>(std::ranges::find(shape, common.extent * common.groups) - shape.begin());
    if (const Signal* signal = signalOf(operand)) {
      signals.emplace_back(along(operands[i], signal->axis, signal->groups));
    } else if (i < loop.carried && axis < operand.rank()) {
      const Shape ofBlock = replaced(shape, axis, common.rows() * common.groups);
      operands[i] = builder_.broadcast(beside(operand, axis, common), ofBlock);
      signals.emplace_back(along(operands[i], axis, common.groups));
    } else {
      operands[i] = copyOf(operand);
      signals.emplace_back();
    }
  }

  const WholeModel body = model_.bodyOf(node);
  std::vector<std::optional<Signal>> outputs;
  const auto trip = [&](GraphBuilder& inner, Value number, const Values& carried) {
    Signals within(body, inner, History(inner, history_));
    within.bind(body.graph().inputs[0].value, number);
    for (int i = 0; i < std::ssize(operands); ++i) {
      const Value value = i < loop.carried ? carried[i] : operands[i];
      within.bind(body.graph().inputs[i + 1].value,
                  signals[i] ? Counterpart(along(value, signals[i]->axis, signals[i]->groups)) : value);
    }
    within.follow();
    Values next;
    for (const Port& output : body.graph().outputs) {
      const Signal* signal = within.signalOf(output.value);
      const size_t i = next.size();
      next.push_back(signal ? signal->block : within.copyOf(output.value));
      outputs.push_back(signal ? std::optional(*signal) : std::nullopt);
      const bool keepsRows =
          !signal || (signal->delay == common.delay && signal->extent == common.extent &&
                      signal->rows() == common.rows() && signal->lead.rows == 0 && signal->settled <= common.settled);
      const auto place = [](const auto& x) { return x ? std::pair(x->axis, x->groups) : std::pair(-1, int64_t{0}); };
      if (!keepsRows || (i < loop.carried && place(outputs[i]) != place(signals[i])))
        throw Obstacle("it moves samples along time from trip to trip");
    }
    return next;
  };
  Results results;
  for (const Value result :
       builder_.loop(loop.trips, false, {operands.begin(), operands.begin() + loop.carried}, trip)) {
    const std::optional<Signal>& output = outputs[result.index];
    const int newAxes = result.index < loop.carried ? 0 : 1;
    results.push_back(output ? Counterpart(along(result, output->axis + newAxes, output->groups)) : result);
  }
  return results;
}

}  // namespace ingot::stream

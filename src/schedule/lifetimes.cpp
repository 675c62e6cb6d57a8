#include "schedule/lifetimes.h"

#include <algorithm>

#include "schedule/views.h"

namespace ingot {
namespace {

void include(Range& lifetime, Range moments) {
  lifetime = lifetime.size() == 0 ? moments
                                  : Range{std::min(lifetime.begin, moments.begin), std::max(lifetime.end, moments.end)};
}

/// A task may run at the moment of any of its fellows.
Range momentsOf(const Step& step, int64_t now) {
  const auto* call = std::get_if<Call>(&step.action);
  const Task task = call ? call->task.value_or(Task{}) : Task{};
  return {now - task.index, now - task.index + task.count};
}

void includePacedOperands(const Program& program, const Block& body, Range loop, Lifetimes& lifetimes) {
  for (const Step& step : body) {
    const auto* call = std::get_if<Call>(&step.action);
    for (size_t i = 0; call && call->pace && i < operandCount(*call); ++i) {
      const int buffer = operandOf(*call, i).buffer;
      if (!program.buffers[buffer].lastsOneTrip) include(lifetimes.buffers[buffer], loop);
    }
  }
}

void walk(const Program& program, const Block& block, int depth, Lifetimes& lifetimes) {
  for (const Step& step : block) {
    const auto now = static_cast<int64_t>(lifetimes.steps.size());
    lifetimes.steps.push_back(&step);
    const auto use = [&](const View& view, Access) { include(lifetimes.buffers[view.buffer], momentsOf(step, now)); };

    if (const auto* branch = std::get_if<Branch>(&step.action)) {
      use(branch->condition, Access::Read);
      walk(program, branch->thenBlock, depth, lifetimes);
      walk(program, branch->elseBlock, depth, lifetimes);
    } else if (const auto* repeat = std::get_if<Repeat>(&step.action)) {
      if (repeat->counter) use(*repeat->counter, Access::Write);
      walk(program, repeat->body, depth + 1, lifetimes);
      lifetimes.steps.push_back(nullptr);
      const Range loop{now, static_cast<int64_t>(lifetimes.steps.size())};
      forEachView(step, [&](const View& view, Access) {
        Range& lifetime = lifetimes.buffers[view.buffer];
        if (lifetime.begin <= now || view.advance.size() > depth) include(lifetime, loop);
      });
      includePacedOperands(program, repeat->body, loop, lifetimes);
    } else {
      forEachView(step, use);
    }
  }
}

}  // namespace

Lifetimes findLifetimes(const Program& program) {
  // The first and the last moment are the caller's.
  Lifetimes lifetimes{std::vector<Range>(program.buffers.size()), {nullptr}};
  for (const Placeholder& input : program.inputs) lifetimes.buffers[input.buffer] = {0, 1};
  walk(program, program.inference, 0, lifetimes);
  lifetimes.inferenceEnd = std::ssize(lifetimes.steps);
  walk(program, program.reset, 0, lifetimes);
  lifetimes.steps.push_back(nullptr);

  const auto end = static_cast<int64_t>(lifetimes.steps.size());
  for (const Placeholder& output : program.outputs) include(lifetimes.buffers[output.buffer], {end - 1, end});
  for (const Placeholder& state : program.states) lifetimes.buffers[state.buffer] = {0, end};
  if (program.inputsSurvive) {
    for (const Placeholder& input : program.inputs) lifetimes.buffers[input.buffer] = {0, end};
  }
  return lifetimes;
}

Dims momentsOfSteps(const Program& program, const Lifetimes& lifetimes) {
  Dims moments;
  int64_t now = 0;
  for (const Step& step : program.inference) {
    while (lifetimes.steps[now] != &step) ++now;
    moments.push_back(now);
  }
  moments.push_back(lifetimes.inferenceEnd);
  return moments;
}

}  // namespace ingot

#include "schedule/calls.h"

#include <algorithm>

#include "kernels/hooks.h"
#include "target/cost_model.h"

namespace ingot {

void forEachCall(std::span<const Step> steps, const std::function<void(const Call&)>& visit) {
  for (const Step& step : steps) {
    if (const auto* call = std::get_if<Call>(&step.action)) visit(*call);
    if (const auto* loop = std::get_if<Repeat>(&step.action)) forEachCall(loop->body, visit);
    if (const auto* branch = std::get_if<Branch>(&step.action)) {
      forEachCall(branch->thenBlock, visit);
      forEachCall(branch->elseBlock, visit);
    }
  }
}

std::set<Hook> hooksOf(const Program& program) {
  std::set<Hook> hooks;
  forEachCall(program.inference, [&](const Call& call) {
    if (const std::optional<Hook> hook = call.kernel->facts().hook) hooks.insert(*hook);
  });
  if (program.yieldCycles > 0) hooks.insert(Hook::Yield);
  return hooks;
}

bool isPaced(const Step& step) {
  const auto* call = std::get_if<Call>(&step.action);
  return call && call->pace;
}

double cyclesOf(std::span<const Step> steps, const Core& core) {
  double cycles = 0;
  for (const Step& step : steps) {
    if (const auto* call = std::get_if<Call>(&step.action)) {
      cycles += call->kernel->cycles(call->rows.size()) + cyclesOfCall(core);
    } else if (const auto* branch = std::get_if<Branch>(&step.action)) {
      cycles += std::max(cyclesOf(branch->thenBlock, core), cyclesOf(branch->elseBlock, core));
    } else {
      const Repeat& loop = std::get<Repeat>(step.action);
      for (const Step& inner : loop.body) {
        const int64_t runs = isPaced(inner) ? std::get<Call>(inner.action).pace->runs : loop.trips;
        cycles += static_cast<double>(runs) * cyclesOf({&inner, 1}, core);
      }
    }
  }
  return cycles;
}

}  // namespace ingot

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

void replaceCalls(Block& block, const std::function<std::vector<Call>(Call)>& replacement) {
  Block result;
  for (Step& step : block) {
    if (auto* call = std::get_if<Call>(&step.action)) {
      for (Call& part : replacement(std::move(*call))) result.push_back({std::move(part)});
      continue;
    }
    if (auto* loop = std::get_if<Repeat>(&step.action)) replaceCalls(loop->body, replacement);
    if (auto* branch = std::get_if<Branch>(&step.action)) {
      replaceCalls(branch->thenBlock, replacement);
      replaceCalls(branch->elseBlock, replacement);
    }
    result.push_back(std::move(step));
  }
  block = std::move(result);
}

int64_t scratchOf(const Call& call) { return call.scratch ? call.scratch->layout.type.bytes() : 0; }

int64_t constantBytesOf(const Program& program, const Call& call) {
  int64_t bytes = 0;
  for (const View& input : call.inputs) {
    if (program.isConstant(input.buffer)) bytes += program.buffers[input.buffer].bytes;
  }
  return bytes;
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

double shareOfRowLoops(const Program& program, const Core& core) {
  double cycles = 0;
  for (const Step& step : program.inference) {
    const auto* loop = std::get_if<Repeat>(&step.action);
    if (loop && std::ranges::any_of(loop->body, isPaced)) cycles += cyclesOf({&step, 1}, core);
  }
  return cycles > 0 ? cycles / cyclesOf(program.inference, core) : 0;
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

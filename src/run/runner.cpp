#include "run/runner.h"

#include <algorithm>
#include <utility>

#include "kernels/val.h"
#include "run/emulated.h"
#include "run/in_process.h"
#include "run/platforms.h"
#include "schedule/calls.h"
#include "support/error.h"

namespace ingot {
namespace {

size_t countCalls(const Program& program) {
  size_t count = 0;
  forEachCall(program.inference, [&](const Call&) { ++count; });
  return count;
}

/// Code may be loaded anywhere in this process.
bool loadsHere(const Target& target) { return target.spec.positionIndependent && runsOnHost(target); }

}  // namespace

void addTimers(const Program& program, DebugPlan& plan) {
  int position = 0;
  forEachCall(program.inference, [&](const Call& call) {
    plan.probes[&call].emplace_back([at = position++](ProbeWriter& writer, const Vals&, const auto& run) {
      CodeBuilder& code = writer.code();
      const Vals operands{constant(code, Scalar::ofInteger(code.target().intType, at))};
      code.callApplication(startTimerSymbol, std::nullopt, operands);
      run();
      code.callApplication(stopTimerSymbol, std::nullopt, operands);
    });
  });
}

Runner::Runner(ObjectCode code, const Program& program, const Target& target, const RunOptions& options,
               int64_t headerBytes)
    : code_(std::move(code)),
      rowPorts_(program),
      rowPortsOffset_(headerBytes + (options.profile ? countCalls(program) * sizeof(Tally) : 0)),
      memory_(program, target, rowPortsOffset_ + rowPorts_.bytes()),
      inputs_(program.inputs),
      outputs_(program.outputs),
      checked_(options.checked),
      inputsSurvive_(program.inputsSurvive),
      hasState_(!program.states.empty()),
      needsReset_(hasState_),
      measurements_{.calls = std::vector<Tally>(options.profile ? countCalls(program) : 0)} {
  rowPorts_.place(memory_.bytes().subspan(rowPortsOffset_, rowPorts_.bytes()));
  if (!code_.customFunctions.empty()) {
    usageError("the model cannot run without the custom operator's function '{}'; give it with --custom-op-bitcode",
               code_.customFunctions.front());
  }
}

std::vector<Tensor> Runner::run(std::span<const Tensor> inputs) {
  checkInputs(inputs);
  if (checked_) memory_.scrambleActivations();
  rowPorts_.rewind();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs_[i].rows) {
      rowPorts_.put(inputs_[i], inputs[i]);
    } else {
      std::ranges::copy(inputs[i].data().span(), bytesOf(inputs_[i]).begin());
    }
  }
  std::ranges::fill(measurements_.calls, Tally());

  const int status = invoke(std::exchange(needsReset_, false), measurements_);

  if (checked_) memory_.checkGuards();
  rowPorts_.check(/*finished=*/status == 0);
  if (status == 1) invalid("the inference stopped with status 1: an index or a length is out of range");
  if (status != 0) invalid("the inference stopped with status {}, which a custom operator gave", status);
  for (size_t i = 0; checked_ && inputsSurvive_ && i < inputs.size(); ++i) {
    ensure(inputs_[i].rows || std::ranges::equal(bytesOf(inputs_[i]), inputs[i].data().span()),
           "the generated code overwrote an input");
  }
  std::vector<Tensor> outputs;
  for (const Placeholder& output : outputs_) {
    if (output.rows) {
      outputs.push_back(rowPorts_.take(output));
      continue;
    }
    const std::span<std::byte> bytes = bytesOf(output);
    outputs.emplace_back(output.type, SharedBytes({bytes.begin(), bytes.end()}));
  }
  return outputs;
}

void Runner::checkInputs(std::span<const Tensor> inputs) const {
  if (inputs.size() != inputs_.size()) invalid("the model takes {} inputs, not {}", inputs_.size(), inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].type() == inputs_[i].type) continue;
    invalid("the input '{}' must be {}, not {}", inputs_[i].name, toString(inputs_[i].type),
            toString(inputs[i].type()));
  }
}

std::span<std::byte> Runner::bytesOf(const Placeholder& placeholder) const {
  return memory_.region(placeholder.region).subspan(placeholder.offset, placeholder.type.bytes());
}

void checkRunnable(const Target& target, bool profile) {
  if (!loadsHere(target)) platformFor(target, profile);
}

std::unique_ptr<Runner> makeRunner(ObjectCode code, const Program& program, const Target& target,
                                   const RunOptions& options) {
  if (loadsHere(target)) return makeInProcessRunner(std::move(code), {runnableEntry, program}, target, options);
  return makeEmulatedRunner(std::move(code), program, target, options);
}

}  // namespace ingot

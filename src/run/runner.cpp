#include "run/runner.h"

#include <algorithm>
#include <utility>

#include "run/emulated.h"
#include "run/in_process.h"
#include "support/error.h"

namespace ingot {

Runner::Runner(const Program& program, const Target& target, const RunOptions& options, int64_t headerBytes)
    : Runner(generateObject(program, target,
                            {.layerHooks = options.profile, .object = {.customBitcode = options.customBitcode}}),
             program, target, options, headerBytes) {}

Runner::Runner(ObjectCode code, const Program& program, const Target& target, const RunOptions& options,
               int64_t headerBytes)
    : code_(std::move(code)),
      memory_(program, target, headerBytes),
      inputs_(program.inputs),
      outputs_(program.outputs),
      checked_(options.checked),
      inputsSurvive_(program.inputsSurvive),
      hasState_(!program.states.empty()),
      needsReset_(hasState_),
      measurements_{.layerCosts = std::vector<int64_t>(options.profile ? program.layers.size() : 0)} {
  if (!code_.customFunctions.empty()) {
    usageError("the model cannot run without the custom operator's function '{}'; give it with --custom-op-bitcode",
               code_.customFunctions.front());
  }
}

std::vector<Tensor> Runner::run(std::span<const Tensor> inputs) {
  checkInputs(inputs);
  if (checked_) memory_.scrambleActivations();
  for (size_t i = 0; i < inputs.size(); ++i) std::ranges::copy(inputs[i].data().span(), bytesOf(inputs_[i]).begin());
  std::ranges::fill(measurements_.layerCosts, 0);

  const int status = invoke(memory_, std::exchange(needsReset_, false), measurements_);

  if (checked_) memory_.checkGuards();
  if (status == 1) invalid("the inference stopped with status 1: an index is out of range");
  if (status != 0) invalid("the inference stopped with status {}, which a custom operator gave", status);
  for (size_t i = 0; checked_ && inputsSurvive_ && i < inputs.size(); ++i) {
    ensure(std::ranges::equal(bytesOf(inputs_[i]), inputs[i].data().span()), "the generated code overwrote an input");
  }
  std::vector<Tensor> outputs;
  for (const Placeholder& output : outputs_) {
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
  return memory_.region(Region::Mutable).subspan(placeholder.offset, placeholder.type.bytes());
}

std::unique_ptr<Runner> makeRunner(const Program& program, const Target& target, const RunOptions& options) {
  if (!runsOnHost(target)) return makeEmulatedRunner(program, target, options);
  // Code may be loaded anywhere in this process.
  Target loadable = target;
  loadable.spec.positionIndependent = true;
  loadable.spec.codeModel = CodeModel::Default;
  return makeInProcessRunner(program, loadable, options);
}

}  // namespace ingot

#include "run/runner.h"

#include <algorithm>
#include <utility>

#include "run/in_process.h"
#include "support/error.h"

namespace ingot {

Runner::Runner(const Program& program, const Target& target, const RunOptions& options)
    : code_(generateObject(program, target, {.layerHooks = options.profile})),
      inputs_(program.inputs),
      outputs_(program.outputs),
      checksInputsSurvive_(options.checked && program.inputsSurvive),
      hasState_(!program.states.empty()),
      needsReset_(hasState_) {}

std::vector<Tensor> Runner::run(std::span<const Tensor> inputs) {
  checkInputs(inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    std::ranges::copy(inputs[i].data().span(), mutableRegion().begin() + inputs_[i].offset);
  }
  if (const int status = invoke(std::exchange(needsReset_, false), measurements_)) {
    invalid("the inference stopped with status {}: an index is out of range", status);
  }
  for (size_t i = 0; checksInputsSurvive_ && i < inputs.size(); ++i) {
    ensure(read(inputs_[i]) == inputs[i], "the generated code overwrote an input");
  }
  std::vector<Tensor> outputs;
  for (const Placeholder& output : outputs_) outputs.push_back(read(output));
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

Tensor Runner::read(const Placeholder& placeholder) {
  const auto bytes = mutableRegion().subspan(placeholder.offset, placeholder.type.bytes());
  return {placeholder.type, SharedBytes({bytes.begin(), bytes.end()})};
}

std::unique_ptr<Runner> makeRunner(const Program& program, const Target& target, const RunOptions& options) {
  if (!runsOnHost(target)) unsupported("code for {} cannot run on this machine", target.spec.name);
  return makeInProcessRunner(program, target, options);
}

}  // namespace ingot

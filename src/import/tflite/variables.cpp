#include "import/tflite/variables.h"

#include <cmath>

#include "support/error.h"

namespace ingot::tflite {

void Variables::declare(const std::string& name, Tensor initial, const Encoding& encoding) {
  if (!outermost_) unsupported("the variable '{}' is first used inside IF or WHILE", name);
  if (contains(name)) unsupported("the variable '{}' is initialised after its first use", name);
  const Value state = outermost_->addState(name, std::move(initial));
  variables_[name] = {state, state};
  if (encoding.quantized() && !encoding.perChannel() && std::isnormal(encoding.scales[0]) && encoding.scales[0] > 0)
    quantizations_[name] = {.scale = encoding.scale(), .zeroPoint = encoding.zeroPoint(), .tiesToEven = false};
}

void Variables::assign(const std::string& name, Value value) {
  Value& latest = variables_.at(name).latest;
  if (value.type() != latest.type()) {
    unsupported("the variable '{}' changes from {} to {}", name, toString(latest.type()), toString(value.type()));
  }
  latest = value;
}

GraphBuilder::Values Variables::values() const {
  GraphBuilder::Values all;
  for (const auto& [name, variable] : variables_) all.push_back(variable.latest);
  return all;
}

void Variables::setValues(std::span<const Value> values) {
  ensure(values.size() == variables_.size(), "one value for each variable");
  for (size_t i = 0; auto& [name, variable] : variables_) variable.latest = values[i++];
}

Variables Variables::nested() const {
  Variables copy = *this;
  copy.outermost_ = nullptr;
  return copy;
}

void Variables::updateStates() const {
  for (const auto& [name, variable] : variables_) outermost_->updateState(variable.state, variable.latest);
}

}  // namespace ingot::tflite

#pragma once

#include <map>
#include <string>

#include "graph/builder.h"
#include "import/tflite/encoding.h"

namespace ingot::tflite {

/// The values that resource variables and variable tensors have at one point of an inference. Each is a graph state.
class Variables {
 public:
  explicit Variables(GraphBuilder& outermost) : outermost_(&outermost) {}

  bool contains(const std::string& name) const { return variables_.contains(name); }
  void declare(const std::string& name, Tensor initial, const Encoding& encoding = {});
  Value read(const std::string& name) const { return variables_.at(name).latest; }
  void assign(const std::string& name, Value value);

  /// The latest values, ordered by name.
  GraphBuilder::Values values() const;
  void setValues(std::span<const Value> values);
  /// A copy for a branch or a loop body, where no variable can be declared.
  Variables nested() const;

  /// Keeps the latest values for the next inference.
  void updateStates() const;
  /// By name, of those that have one.
  const std::map<std::string, Quantization>& quantizations() const { return quantizations_; }

 private:
  struct Variable {
    Value state;
    Value latest;
  };

  GraphBuilder* outermost_;
  std::map<std::string, Variable> variables_;
  std::map<std::string, Quantization> quantizations_;
};

}  // namespace ingot::tflite

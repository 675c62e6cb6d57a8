#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "import/custom_operators.h"
#include "import/onnx/model.h"
#include "import/onnx/operand.h"

namespace ingot::onnx {

class Call;

/// The nodes that the user has bound to C functions, and what the model declares about their tensors.
class CustomNodes {
 public:
  using Quantizations = std::unordered_map<std::string_view, Quantization>;

  CustomNodes() = default;
  /// The arguments must outlive this. `quantizations` is of the main graph.
  CustomNodes(const ModelProto& model, const CustomBindings& options, const Quantizations& quantizations);

  /// The shape that one of the model's inputs has been given, which fixes the symbols in its declaration.
  void learnInput(const PortProto& port, const Shape& shape);

  bool binds(const NodeProto& node) const { return homes_.contains(&node); }
  Operands import(const Call& call, const Attributes& attributes) const;

 private:
  using Symbols = std::map<std::string_view, int64_t>;

  struct Home {
    const GraphProto* graph;
    bool inFunction;
  };

  void findNodes(const Home& home);
  const PortProto* declarationOf(const NodeProto& node, std::string_view tensor) const;
  TensorType declaredType(const Call& call, std::string_view tensor) const;
  CustomScales scalesOf(const NodeProto& node, std::string_view tensor) const;

  const CustomBindings* options_ = nullptr;
  const Quantizations* quantizations_ = nullptr;
  std::unordered_map<const NodeProto*, Home> homes_;
  std::map<std::pair<const GraphProto*, std::string_view>, const PortProto*> declarations_;
  Symbols symbols_;
  /// An input has another shape than the model declares, so that other declarations mean nothing.
  bool reshaped_ = false;
};

}  // namespace ingot::onnx

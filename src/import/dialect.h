#pragma once

#include <string>
#include <vector>

#include "import/import.h"

namespace ingot {

namespace onnx {
struct GraphProto;
struct NodeProto;
class Scope;
}  // namespace onnx

namespace tflite {
struct Model;
}

/// Where another compiler reads a model differently. One serves one import, of either format.
class Dialect {
 public:
  virtual ~Dialect() = default;

  /// Before the import.
  virtual void prepare(const onnx::GraphProto& model, ImportOptions& options, std::vector<std::string>& notes) = 0;
  virtual void prepare(tflite::Model& model, const ImportOptions& options, std::vector<std::string>& notes) = 0;
  /// For each node of the main graph, in place of `Scope::importNode`.
  virtual void importNode(onnx::Scope& scope, const onnx::NodeProto& node) = 0;
  /// With the graph that was imported from `model`.
  virtual void finish(Graph& graph, const onnx::GraphProto& model) = 0;
  virtual void finish(Graph& graph, const tflite::Model& model) = 0;
};

}  // namespace ingot

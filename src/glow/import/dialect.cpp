#include "glow/import/dialect.h"

#include "glow/import/recurrent_states.h"
#include "import/onnx/scope.h"
#include "optimize/rewriter.h"

namespace ingot::glow {
namespace {

/// Those on which no output or state depends.
void dropUnusedInputs(Graph& graph) {
  const passes::Uses uses(graph);
  std::erase_if(graph.inputs, [&](const Port& input) { return uses.count(input.value) == 0; });
  graph = passes::rewrite(graph, nullptr);
}

class GlowDialect final : public Dialect {
 public:
  explicit GlowDialect(GlowModelOptions glow) : glow_(std::move(glow)) {}

  void prepare(const onnx::GraphProto& model, ImportOptions& options, std::vector<std::string>& notes) override {
    resolveInputs(model, glow_, options, notes);
  }

  void prepare(tflite::Model& model, const ImportOptions& options, std::vector<std::string>& notes) override {
    adaptModel(model, glow_, options, notes);
  }

  void importNode(onnx::Scope& scope, const onnx::NodeProto& node) override {
    const bool keepsState = glow_.exportRnnStates && RecurrentStates::isRecurrent(node);
    keepsState ? states_.importNode(scope, node) : scope.importNode(node);
  }

  void finish(Graph& graph, const onnx::GraphProto& model) override {
    const Graph before = graph;
    arrangePlaceholders(graph, model, glow_);
    if (glow_.onTensor) reportTensors(computedTensors(model), before, graph, glow_.onTensor);
    dropUnusedInputs(graph);
  }

  void finish(Graph& graph, const tflite::Model& model) override {
    const Graph before = graph;
    namePlaceholders(graph, model);
    if (glow_.onTensor) reportTensors(computedTensors(model), before, graph, glow_.onTensor);
    dropUnusedInputs(graph);
  }

 private:
  GlowModelOptions glow_;
  RecurrentStates states_;
};

}  // namespace

std::shared_ptr<Dialect> makeDialect(const GlowModelOptions& options) { return std::make_shared<GlowDialect>(options); }

}  // namespace ingot::glow

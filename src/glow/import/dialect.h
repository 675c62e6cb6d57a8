// How Glow reads a model.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "import/dialect.h"
#include "import/onnx/model.h"
#include "import/tflite/model.h"
#include "ingot/glow_options.h"

namespace ingot::glow {

std::shared_ptr<Dialect> makeDialect(const GlowModelOptions& options);

/// Checks -model-input and -onnx-define-symbol against the model, and puts them in the importer's terms.
void resolveInputs(const onnx::GraphProto& model, const GlowModelOptions& glow, ImportOptions& options,
                   std::vector<std::string>& notes);

/// Orders the inputs of the graph that was imported from `model`, and names its placeholders.
void arrangePlaceholders(Graph& graph, const onnx::GraphProto& model, const GlowModelOptions& options);

/// Rewrites the main subgraph as the options ask, in TFLite's own operators.
void adaptModel(tflite::Model& model, const GlowModelOptions& glow, const ImportOptions& options,
                std::vector<std::string>& notes);

/// For the graph that was imported from `model`.
void namePlaceholders(Graph& graph, const tflite::Model& model);

/// What Glow calls an operator's node, before that is made legal and unique.
std::string glowNameOf(const onnx::NodeProto& node);
/// One that gives an output is named after its type, which leaves the output's name free.
std::string glowNameOf(const tflite::Operator& op, const tflite::Subgraph& graph);

/// Without their placeholders.
std::vector<GlowTensor> computedTensors(const onnx::GraphProto& model);
std::vector<GlowTensor> computedTensors(const tflite::Model& model);
/// `before` and `after` are one graph, with the model's names and with its placeholders'.
void reportTensors(std::vector<GlowTensor> computed, const Graph& before, const Graph& after,
                   const std::function<void(const GlowTensor&)>& listener);

}  // namespace ingot::glow

#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graph/graph.h"
#include "graph/port_labels.h"
#include "ingot/outline.h"
#include "ingot/port_options.h"
#include "support/bytes.h"

namespace ingot {

class Dialect;

struct PortFormat {
  DType dtype;
  std::optional<Quantization> quantization;

  bool operator==(const PortFormat&) const = default;
};

/// The functions and results are as in the public `CustomOperatorOptions`.
struct CustomBindings {
  std::map<std::string, std::string> functions;
  std::map<std::string, std::string> results;
  /// If not empty, every other unknown TFLite custom operator calls this, by `CustomConvention::Arrays`.
  std::string fallback;
};

/// The part of a model that lies between some of its tensors.
struct Cut {
  struct Input {
    std::string name;
    std::optional<TensorType> type;  ///< Absent for the one that the file declares.
  };

  std::vector<Input> inputs;
  std::vector<std::string> outputs;  ///< Empty for the model's own.

  bool empty() const { return inputs.empty() && outputs.empty(); }
};

struct ImportOptions {
  std::map<std::string, int64_t> dimensions;                ///< By symbol.
  std::map<std::string, Shape> inputShapes;                 ///< By input name.
  std::map<std::string, std::vector<double>> inputValues;   ///< By input name: one value for all elements, or one each.
  std::vector<std::pair<std::string, std::string>> states;  ///< An input and the output that feeds it next time.
  CustomBindings customOperators;
  PortOptions ports;
  std::string signature;
  /// By input name: what the caller gives, from which the bundle converts.
  std::map<std::string, PortFormat> inputFormats;
  std::shared_ptr<Dialect> dialect;  ///< Null for Ingot's own reading.
  /// The quantiser follows, so float layers must read floats.
  bool willBeQuantized = false;
  Cut cut;
  bool updatable = false;                              ///< As `GraphBuilder::setUpdatable`.
  std::map<std::string, LengthRange> dimensionRanges;  ///< By symbol.
};

struct ImportedModel {
  Graph graph;
  ModelOutline outline;
  std::vector<std::string> notes;  ///< Choices made for the user, such as a batch size of 1.
  std::vector<std::filesystem::path> externalFiles;
  PortLabels labels;
  /// By name, of the states that a TFLite file gives a scale.
  std::map<std::string, Quantization> stateQuantizations;
};

/// Tells the format from the content. `folder` is where an ONNX model's external data may lie; empty for nowhere.
ImportedModel importModel(const SharedBytes& contents, const std::filesystem::path& folder,
                          const ImportOptions& options);

ModelOutline outlineModel(const SharedBytes& contents, const std::string& signature, const Cut& cut);

/// Errors name the file.
ImportedModel importModel(const std::filesystem::path& file, const ImportOptions& options);

}  // namespace ingot

#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graph/builder.h"
#include "import/import.h"

namespace ingot {

struct DeclaredDimension {
  std::optional<int64_t> extent;  ///< Absent if the dimension is open.
  std::string symbol;             ///< An open dimension's name, if it has one.
};

/// An input as the model's file describes it.
struct DeclaredInput {
  std::string name;
  DType dtype = DType::F32;
  std::optional<std::vector<DeclaredDimension>> dimensions;  ///< Absent if even the rank is open.
  std::optional<Quantization> quantization;
};

/// For a flag that names something which is not among the model's `names` of that `kind`.
[[noreturn]] void refuseName(std::string_view flag, const std::string& name, std::string_view kind,
                             const std::set<std::string>& names);

/// From the numbers of `--input-value`: one for all elements, or one each.
Tensor givenValue(const std::string& name, const TensorType& type, const std::vector<double>& values);

/// Applies `--dim`, `--input-shape`, `--input-value` and `--state` to a model's inputs and outputs.
class InputOptions {
 public:
  /// Refuses an option that names something which the model lacks. `options` must outlive this.
  InputOptions(const ImportOptions& options, std::vector<DeclaredInput> inputs,
               const std::vector<std::string>& outputNames);

  /// One value for each declared input: an input, a constant or a state. A state starts from its `--input-value`, or
  /// else from zero. Defaults that were taken are appended to `notes`.
  std::vector<Value> addInputs(GraphBuilder& builder, std::vector<std::string>& notes);

  /// An output that feeds a state updates it, on the scale of its input, and is no output of the graph.
  void addOutput(GraphBuilder& builder, const std::string& name, Value value,
                 std::optional<Quantization> quantization = {}) const;

 private:
  void chooseSymbols();
  Shape shapeOf(const DeclaredInput& input, std::vector<std::string>& notes) const;
  Value addInput(GraphBuilder& builder, const DeclaredInput& input, const Shape& shape);

  const ImportOptions& options_;
  std::vector<DeclaredInput> inputs_;
  std::map<std::string, int64_t> symbols_;
  std::map<std::string, Value> states_;
};

}  // namespace ingot

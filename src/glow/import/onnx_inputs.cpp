#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "glow/import/dialect.h"
#include "glow/import/recurrent_states.h"
#include "support/error.h"
#include "support/suggestion.h"

namespace ingot::glow {
namespace {

bool isOpen(const onnx::DimensionProto& dimension) { return dimension.extent.value_or(-1) == -1; }

std::vector<onnx::PortProto> placeholdersOf(const onnx::GraphProto& model) {
  std::set<std::string_view> constants;
  for (const onnx::TensorProto& initializer : model.initializers) constants.insert(initializer.name);
  std::vector<onnx::PortProto> inputs = model.inputs;
  std::erase_if(inputs, [&](const onnx::PortProto& input) { return constants.contains(input.name); });
  return inputs;
}

Shape checkedShape(const onnx::PortProto& input, const Shape& given) {
  if (!input.shape) return given;
  if (input.shape->empty() && given == Shape{1}) return {};
  if (given.size() != input.shape->size()) {
    invalid("-model-input gives {} for '{}', which has rank {}", toString(given), input.name, input.shape->size());
  }
  for (size_t axis = 1; axis < given.size(); ++axis) {
    const onnx::DimensionProto& dimension = (*input.shape)[axis];
    if (isOpen(dimension) || dimension.extent == given[axis]) continue;
    invalid(
        "-model-input gives {} for '{}', whose dimension {} is {}. It can change only dimension 0; "
        "`ingot compile --input-shape` can change any",
        toString(given), input.name, axis, *dimension.extent);
  }
  return given;
}

Shape definedShape(const onnx::PortProto& input, const std::map<std::string, int64_t>& symbols) {
  if (!input.shape) invalid("input '{0}' has no shape; add -model-input={0},TYPE,[N,N,...]", input.name);
  Shape shape;
  for (const onnx::DimensionProto& dimension : *input.shape) {
    const auto defined = symbols.find(std::string(dimension.symbol));
    if (isOpen(dimension) && defined == symbols.end()) {
      if (dimension.symbol.empty()) {
        invalid("input '{0}' has an open dimension; add -model-input={0},TYPE,[N,N,...]", input.name);
      }
      invalid("input '{0}' has the undefined symbol '{1}'; add -onnx-define-symbol={1},N", input.name,
              dimension.symbol);
    }
    shape.push_back(isOpen(dimension) ? defined->second : *dimension.extent);
  }
  return shape;
}

/// In Glow a name too many does no harm, so long as every real input is named too.
void checkInputNames(const std::vector<onnx::PortProto>& inputs, const std::vector<GlowInput>& given,
                     std::vector<std::string>& notes) {
  std::vector<std::string> names;
  for (const onnx::PortProto& input : inputs) names.emplace_back(input.name);
  const bool coversAll = std::ranges::all_of(
      names, [&](const std::string& name) { return std::ranges::count(given, name, &GlowInput::name) > 0; });
  for (const GlowInput& input : given) {
    if (std::ranges::count(given, input.name, &GlowInput::name) > 1) {
      usageError("-model-input names '{}' twice", input.name);
    }
    if (std::ranges::count(names, input.name) > 0) continue;
    const std::string mistake = fmt::format("-model-input names '{}', but the model has no such input", input.name);
    if (!coversAll) invalid("{}{}; it has '{}'", mistake, suggestion(input.name, names), fmt::join(names, "', '"));
    notes.push_back(mistake);
  }
}

void noteUnknownSymbols(const std::vector<onnx::PortProto>& inputs, const std::map<std::string, int64_t>& defined,
                        std::vector<std::string>& notes) {
  for (const auto& symbol : defined) {
    const auto hasIt = [&](const onnx::PortProto& input) {
      return input.shape && std::ranges::count(*input.shape, symbol.first, &onnx::DimensionProto::symbol) > 0;
    };
    if (std::ranges::any_of(inputs, hasIt)) continue;
    notes.push_back(fmt::format("-onnx-define-symbol names '{}', but no input has that symbol", symbol.first));
  }
}

}  // namespace

void resolveInputs(const onnx::GraphProto& model, const GlowModelOptions& glow, ImportOptions& options,
                   std::vector<std::string>& notes) {
  const std::vector<onnx::PortProto> inputs = placeholdersOf(model);
  const std::vector<GlowInput>& given = glow.inputs;
  checkInputNames(inputs, given, notes);
  for (const onnx::PortProto& input : inputs) {
    const std::string name(input.name);
    const auto described = std::ranges::find(given, name, &GlowInput::name);
    if (described != given.end() && !described->dtype.empty()) {
      options.inputShapes[name] = checkedShape(input, described->shape);
    } else if (input.isTensor && !options.inputShapes.contains(name)) {
      options.inputShapes[name] = definedShape(input, options.dimensions);
    }
  }
  noteUnknownSymbols(inputs, options.dimensions, notes);
  options.dimensions.clear();
  if (glow.exportRnnStates && std::ranges::none_of(model.nodes, RecurrentStates::isRecurrent)) {
    notes.emplace_back("-onnx-export-rnn-states has no effect, since the main graph has no RNN, GRU or LSTM");
  }
}

}  // namespace ingot::glow

#include "import/cut.h"

#include <algorithm>
#include <set>

#include "import/custom_operators.h"
#include "import/declared_tensors.h"
#include "support/error.h"
#include "support/suggestion.h"

namespace ingot {
namespace {

using Declared = std::vector<DeclaredTensor>;

const DeclaredTensor* findDeclared(const Declared& tensors, const std::string& name) {
  const auto found = std::ranges::find_if(tensors, [&](const DeclaredTensor& tensor) {
    return answersTo(tensor, name) || tensor.name.starts_with(name + ';');
  });
  return found == tensors.end() ? nullptr : &*found;
}

bool hasExtent(const Declared& tensors, const std::string& extent) {
  return std::ranges::any_of(tensors, [&](const DeclaredTensor& tensor) {
    return tensor.shape && std::ranges::count(*tensor.shape, extent) > 0;
  });
}

/// Without what concerns only the inputs that `before` has and `after` lacks.
ImportOptions withoutLostInputs(ImportOptions options, const Declared& before, const Declared& after) {
  const auto isLost = [&](const auto& entry) {
    return findDeclared(before, entry.first) && !findDeclared(after, entry.first);
  };
  std::erase_if(options.inputShapes, isLost);
  std::erase_if(options.inputValues, isLost);
  std::erase_if(options.states, isLost);
  const auto isLostSymbol = [&](const auto& entry) {
    return hasExtent(before, entry.first) && !hasExtent(after, entry.first);
  };
  std::erase_if(options.dimensions, isLostSymbol);
  std::erase_if(options.dimensionRanges, isLostSymbol);
  return options;
}

/// Whether the file's word on a tensor holds for the shapes that the model's inputs are given.
bool isSettled(const DeclaredTensor& tensor, const Declared& inputs, const ImportOptions& options) {
  if (tensor.dtype == "?") return false;
  if (options.inputShapes.contains(tensor.name)) return true;
  const auto isReshaped = [&](const auto& entry) { return findDeclared(inputs, entry.first) != nullptr; };
  const auto isKnown = [&](const std::string& extent) {
    return !isOpenExtent(extent) || (extent != "?" && hasExtent(inputs, extent));
  };
  return tensor.shape && std::ranges::all_of(*tensor.shape, isKnown) &&
         std::ranges::none_of(options.inputShapes, isReshaped);
}

/// `inputs` are those of the whole model and of the part.
TensorType computedType(const std::string& tensor, ImportOptions options, const Declared& inputs,
                        const CutModel& model) {
  options.cut = {.outputs = {tensor}};
  options.states.clear();
  options.ports = {};
  const ImportedModel front = model.import(withoutLostInputs(options, inputs, model.outline(options.cut).inputs));
  return front.graph.outputs[0].value.type();
}

}  // namespace

Cut parseCut(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs) {
  Cut cut{.outputs = outputs};
  std::set<std::string> seen;
  for (const std::string& text : inputs) {
    const size_t equals = text.rfind('=');
    const std::optional<TensorType> type =
        equals == std::string::npos ? std::nullopt : parseTensorType(text.substr(equals + 1));
    cut.inputs.push_back({type ? text.substr(0, equals) : text, type});
    if (!seen.insert(cut.inputs.back().name).second) usageError("--cut-input names '{}' twice", cut.inputs.back().name);
  }
  seen.clear();
  for (const std::string& name : outputs) {
    if (!seen.insert(name).second) usageError("--cut-output names '{}' twice", name);
  }
  return cut;
}

void refuseCut(std::string_view flag, const std::string& name, const std::vector<std::string>& tensors) {
  const bool hasType = flag == "--cut-input" && name.find('=') != std::string::npos;
  invalid("{} names '{}', but the model has no such tensor{}", flag, name,
          hasType ? "; a type is written as in NAME=float32:1x4" : suggestion(name, tensors));
}

void refuseUnusedCut(const std::string& name) { invalid("--cut-input names '{}', but no output depends on it", name); }

ImportOptions settleCut(ImportOptions options, const CutModel& model) {
  Cut& cut = options.cut;
  const ModelOutline whole = model.outline({});
  Declared inputs = model.outline(cut).inputs;
  for (const auto& [input, output] : options.states) {
    const DeclaredTensor* feeding = findDeclared(whole.outputs, output);
    if (!cut.outputs.empty() && feeding && findDeclared(inputs, input) &&
        std::ranges::count(cut.outputs, feeding->name) + std::ranges::count(cut.outputs, output) == 0) {
      cut.outputs.push_back(feeding->name);
    }
  }
  const Declared kept = model.outline(cut).inputs;
  inputs.insert(inputs.end(), whole.inputs.begin(), whole.inputs.end());

  for (auto& [name, type] : cut.inputs) {
    const DeclaredTensor* declared = findDeclared(kept, name);
    if (type || !declared || findDeclared(whole.inputs, name) || isSettled(*declared, whole.inputs, options)) continue;
    if (!options.dimensionRanges.empty())
      unsupported("--cut-input: the model does not declare how the shape of '{}' follows the ranges of --dim", name);
    try {
      type = computedType(name, options, inputs, model);
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::Unsupported && error.kind() != Error::Kind::Invalid) throw;
      if (declared->dtype != "?") continue;
      invalid(
          "the model neither declares nor can compute the type of '{0}'; give it, as in --cut-input {0}=float32:1x4",
          name);
    }
  }
  return withoutLostInputs(options, inputs, model.outline(cut).inputs);
}

}  // namespace ingot

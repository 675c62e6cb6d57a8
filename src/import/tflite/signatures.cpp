#include "import/tflite/signatures.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "support/error.h"

namespace ingot::tflite {
namespace {

std::string tensorNameFor(const std::string& given, const Subgraph& graph, const std::vector<int>& ports,
                          const std::map<std::string, int>& names) {
  const auto found = names.find(given);
  const bool isOwn = std::ranges::any_of(ports, [&](int port) { return graph.tensors[port].name == given; });
  if (isOwn || found == names.end() || std::ranges::count(ports, found->second) == 0) return given;
  return graph.tensors[found->second].name;
}

}  // namespace

std::string signatureNameOf(int tensor, const std::map<std::string, int>& names) {
  const auto found = std::ranges::find_if(names, [&](const auto& entry) { return entry.second == tensor; });
  return found == names.end() ? "" : found->first;
}

ImportOptions withTensorNames(ImportOptions options, const Model& model) {
  const Subgraph& main = model.main();
  const auto inputName = [&](const std::string& given) {
    return tensorNameFor(given, main, main.inputs, model.chosen.inputs);
  };
  const auto renameKeys = [&](auto& byInput) {
    for (auto& [given, value] : std::exchange(byInput, {})) {
      if (!byInput.emplace(inputName(given), std::move(value)).second)
        usageError("the input '{}' is given under both its names", inputName(given));
    }
  };
  renameKeys(options.inputShapes);
  renameKeys(options.inputValues);
  for (auto& [input, output] : options.states) {
    input = inputName(input);
    output = tensorNameFor(output, main, main.outputs, model.chosen.outputs);
  }
  return options;
}

std::optional<std::string> noteOnOtherSignatures(const Model& model) {
  std::vector<std::string> others;
  for (const Signature& signature : model.signatures) {
    if (signature.name != model.chosen.name) others.push_back(signature.name);
  }
  if (others.empty()) return std::nullopt;
  const std::string taken =
      model.chosen.name.empty() ? "the first subgraph" : fmt::format("the signature '{}'", model.chosen.name);
  return fmt::format("only {} is taken; choose another with --signature: '{}'", taken, fmt::join(others, "', '"));
}

}  // namespace ingot::tflite

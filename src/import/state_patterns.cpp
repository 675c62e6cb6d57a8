#include "import/state_patterns.h"

#include <algorithm>

#include "import/declared_tensors.h"
#include "support/error.h"
#include "support/wildcard.h"

namespace ingot {
namespace {

/// The output that a pair of patterns gives an input, by either of its names.
const DeclaredTensor* partnerOf(const DeclaredTensor& input, const std::string& from, const std::string& to,
                                const ModelOutline& model) {
  for (const std::string& name : {input.name, input.signatureName}) {
    const std::optional<std::string_view> text = name.empty() ? std::nullopt : matchWildcard(from, name);
    if (!text) continue;
    const std::string wanted = std::string(to).replace(to.find('*'), 1, *text);
    const auto found =
        std::ranges::find_if(model.outputs, [&](const auto& output) { return answersTo(output, wanted); });
    if (found != model.outputs.end()) return &*found;
  }
  return nullptr;
}

}  // namespace

bool hasPattern(const StatePairs& states) {
  return std::ranges::any_of(states, [](const auto& pair) { return hasWildcard(pair.first); });
}

StatePairs expandPatterns(const StatePairs& states, const ModelOutline& model) {
  StatePairs pairs;
  for (const auto& [from, to] : states) {
    const auto isThatInput = [&, &from = from](const DeclaredTensor& input) { return answersTo(input, from); };
    if (!hasWildcard(from) || std::ranges::any_of(model.inputs, isThatInput)) {
      pairs.emplace_back(from, to);
      continue;
    }
    if (std::ranges::count(from, '*') != 1 || std::ranges::count(to, '*') != 1)
      usageError("--state {}={} needs one * on each side", from, to);
    const size_t before = pairs.size();
    for (const DeclaredTensor& input : model.inputs) {
      if (const DeclaredTensor* output = partnerOf(input, from, to, model))
        pairs.emplace_back(input.name, output->name);
    }
    if (pairs.size() == before) invalid("--state {}={} matches no input that has such an output", from, to);
  }
  return pairs;
}

}  // namespace ingot

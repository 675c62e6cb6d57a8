#include "fuzz/readers.h"
#include "graph/text.h"
#include "graph/verifier.h"
#include "support/error.h"
#include "support/folding_budget.h"

namespace ingot::fuzz {
namespace {

Graph parseWithinBudget(Input input) {
  const FoldingBudget budget(foldingSteps / 16);
  return parseGraph(asText(input));
}

}  // namespace

void ir(Input input) {
  const Graph graph = parseWithinBudget(input);
  verify(graph);
  const std::string text = toString(graph);
  try {
    ensure(toString(parseGraph(text)) == text, "it reads back as another graph");
  } catch (const Error& error) {
    internalError(fmt::format("{}\n{}", error.what(), text));
  }
}

}  // namespace ingot::fuzz

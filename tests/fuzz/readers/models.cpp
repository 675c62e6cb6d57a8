#include "fuzz/readers.h"
#include "graph/verifier.h"
#include "import/import.h"
#include "support/folding_budget.h"

namespace ingot::fuzz {
namespace {

bool isTflite(Input input) { return input.size() >= 8 && asText(input).substr(4).starts_with("TFL3"); }

void importAndVerify(Input input) {
  const FoldingBudget budget(foldingSteps);
  const ImportedModel model = importModel(SharedBytes(nullptr, input), {}, {});
  verify(model.graph);
  countMacs(model.graph);
}

}  // namespace

void onnx(Input input) {
  if (!isTflite(input)) importAndVerify(input);
}

void tflite(Input input) {
  if (isTflite(input)) importAndVerify(input);
}

}  // namespace ingot::fuzz

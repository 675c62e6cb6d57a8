#include "ingot/compile.h"

#include <array>

#include "fuzz/readers.h"
#include "support/folding_budget.h"

namespace ingot::fuzz {

namespace {

void compileUpTo(Stage stage, Input input) {
  constexpr std::array presets = {"cortex-m4", "cortex-m55", "x86-64-v3"};
  const size_t choice = std::hash<std::string_view>()(asText(input));
  const CompileOptions options{.target = {presets[choice % presets.size()]},
                               .optimize = choice / presets.size() % 2 == 0 ? Optimize::Speed : Optimize::Ram};
  const FoldingBudget budget(4 * foldingSteps);
  dump(ModelSource::fromBytes({input.begin(), input.end()}), stage, options);
}

}  // namespace

void compile(Input input) { compileUpTo(Stage::Llvm, input); }

void trees(Input input) {
  if (asText(input).find("TreeEnsemble") != std::string_view::npos) compileUpTo(Stage::Program, input);
}

}  // namespace ingot::fuzz

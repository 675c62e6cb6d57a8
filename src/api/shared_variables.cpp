#include "api/shared_variables.h"

#include "support/error.h"

namespace ingot {

void SharedVariables::add(const std::filesystem::path& file, const ModelInfo& model, const Graph& imported) {
  if (model.signatures.size() < 2) return;
  for (const State& state : imported.states) {
    const Use use{file.lexically_normal(), state.name, model.signature, state.next != state.current};
    for (const Use& earlier : uses_) {
      if (earlier.file != use.file || earlier.variable != use.variable || earlier.signature == use.signature) continue;
      if (!earlier.assigns && !use.assigns) continue;
      unsupported(
          "{}: the signatures '{}' and '{}' share the variable '{}', but each model of a chain has a state of its own",
          file.string(), earlier.signature, use.signature, use.variable);
    }
    uses_.push_back(use);
  }
}

}  // namespace ingot

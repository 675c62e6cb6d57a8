#include "ingot/outline.h"

#include "import/cut.h"
#include "import/import.h"
#include "support/error.h"
#include "support/guard.h"
#include "support/mapped_file.h"

namespace ingot {

ModelOutline outline(const ModelSource& model, const ModelOptions& options) try {
  const SharedBytes contents =
      model.contents() ? SharedBytes(model.contents(), *model.contents()) : mapFile(model.path());
  return withContext(model.path().string(), [&] {
    return outlineModel(contents, options.signature, parseCut(options.cutInputs, options.cutOutputs));
  });
} catch (const std::exception&) {
  rethrowAsError();
}

}  // namespace ingot

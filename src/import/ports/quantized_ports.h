// Float ports that the model only quantises, or has only dequantised, become those integers.
#pragma once

#include "import/import.h"

namespace ingot {

/// For `quantizedInputs` and `quantizedOutputs`, and for the inputs that are to be pixels. A port that was asked for
/// but stays float gets a note.
void quantizePorts(ImportedModel& model, const ImportOptions& options);

}  // namespace ingot

// Image inputs as a camera gives them: channels last, and raw pixels.
#pragma once

#include "import/import.h"

namespace ingot {

/// For `channelsLast` and `pixels`. Where an image's shape leaves it open, its channels are first if `usuallyFirst`.
void adaptImages(ImportedModel& model, const ImportOptions& options, bool usuallyFirst);

}  // namespace ingot

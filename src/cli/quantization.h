#pragma once

#include "cli/print.h"

namespace ingot::cli {

/// Rows of two columns on what quantising has cost; none for a model that Ingot has not quantised.
void addQuantization(Table& table, const ModelInfo& model);

}  // namespace ingot::cli

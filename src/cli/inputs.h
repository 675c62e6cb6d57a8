#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "ingot/array.h"
#include "ingot/compile.h"

namespace ingot::cli {

void addInputFlag(Command& command, std::vector<std::string>& files);
void addStepsFlag(Command& command, std::optional<int64_t>& steps);

/// The model's inputs for each step, from .npy files given as NAME=FILE or, for the rest in order, as FILE. A file
/// holds one tensor for all steps, or one for each along a leading axis; leading extents of 1 may be left out.
std::vector<std::vector<Array>> readInputs(const ModelInfo& model, const std::vector<std::string>& files,
                                           int64_t steps);

}  // namespace ingot::cli

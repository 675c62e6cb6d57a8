// Runs a streamed model on signals of any length.
#pragma once

#include <vector>

#include "ingot/run.h"

namespace ingot::cli {

bool isStreamed(const ModelInfo& model);

/// The model as if its streamed inputs had no limit, for reading their files.
ModelInfo withWholeSignals(ModelInfo model);

int64_t countBlocks(const ModelInfo& model, const std::vector<Array>& inputs);

/// That block of each signal, and the other inputs as they are.
std::vector<Array> inputsOfBlock(const ModelInfo& model, const std::vector<Array>& inputs, int64_t block);

/// Cuts the signals into blocks, and joins the outputs. If there are several blocks, an output without a time axis
/// gains a leading axis for them.
std::vector<Array> runInBlocks(Session& session, const std::vector<Array>& inputs);

}  // namespace ingot::cli

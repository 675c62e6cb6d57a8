#pragma once

#include <filesystem>
#include <vector>

#include "ingot/compile.h"
#include "quantize/calibrate/samples.h"

namespace ingot {

/// Reads the samples that the options name, for a model with these inputs and their lengths. Gives the files that it
/// has read.
std::vector<std::filesystem::path> readSamples(const QuantizeOptions& options, const std::vector<TensorInfo>& inputs,
                                               const CompileOptions& listener, quantizer::Samples& samples);

}  // namespace ingot

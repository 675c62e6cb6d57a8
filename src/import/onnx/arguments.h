// What a call asks for, where both an operator's own importer and its rule in lengths/ must know. Nothing here adds a
// node to the graph.
#pragma once

#include <utility>
#include <vector>

#include "import/onnx/call.h"

namespace ingot::onnx {

/// The attribute "axes", or else all those of the first input.
Dims chosenAxes(const Call& call);
/// Those of the first input after the batch and the channels.
Dims spatialAxes(const Call& call);
Dims reducedAxes(const Call& call);
Dims paddedAxes(const Call& call);
/// Of DFT.
int transformedAxis(const Call& call);
/// The first axis whose extent Shape gives, and the one after the last.
std::pair<int, int> reportedAxes(const Call& call);

struct SlicedAxes {
  Dims axes;
  Dims steps;
};

/// For a Slice with so many starts and ends.
SlicedAxes slicedAxes(const Call& call, size_t starts, size_t ends);

/// Upsample, and Resize before opset 11, have no region of interest and only one way to place their pixels.
bool isOldResize(const Call& call);
/// Empty if it has none.
std::vector<double> resizeScales(const Call& call);
/// Empty for an input that is left out, which some exporters write as an empty tensor.
std::vector<double> knownReals(const Call& call, int index);

/// Whether a BatchNormalization takes the statistics of its own input.
bool isTraining(const Call& call);

}  // namespace ingot::onnx

// What the public API reports of graphs, programs and bundles.
#pragma once

#include <span>
#include <vector>

#include "bundle/bundle.h"
#include "import/import.h"
#include "ingot/compile.h"

namespace ingot {

/// These two keep the ports that hold lengths. `declared` gives the names that a signature has for them.
std::vector<TensorInfo> infoOf(const std::vector<Port>& ports, std::span<const DeclaredTensor> declared = {});
std::vector<TensorInfo> infoOf(const std::vector<Placeholder>& ports);

ModelInfo infoOf(const ImportedModel& model);
/// `models` has one for each entry.
BundleInfo infoOf(const Bundle& bundle, const ObjectCode& code, std::vector<ModelInfo> models);

void addLabels(ModelInfo& model, const PortLabels& labels);
PortLabels labelsOf(const ModelInfo& model);

}  // namespace ingot

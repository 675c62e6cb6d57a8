// Between the public API's types and those of the compiler's stages.
#pragma once

#include <filesystem>
#include <vector>

#include "bundle/bundle.h"
#include "import/import.h"
#include "ingot/array.h"
#include "ingot/compile.h"
#include "optimize/pipeline.h"
#include "schedule/schedule.h"

namespace ingot {

ImportedModel importWith(const ModelSource& model, const ModelOptions& options);
Target targetOf(const TargetOptions& options);
OptimizeOptions optimizeOptionsOf(const CompileOptions& options);
ScheduleOptions scheduleOptionsOf(const CompileOptions& options);
Conventions conventionsOf(const CompileOptions& options);
TensorInfo infoOf(const std::string& name, const TensorType& type, const std::optional<Quantization>& quantization);
/// With those that hold lengths.
std::vector<TensorInfo> infoOf(const std::vector<Port>& ports);
std::vector<TensorInfo> infoOf(const std::vector<Placeholder>& ports);
ModelInfo infoOf(const ImportedModel& model);
void addLabels(ModelInfo& model, const PortLabels& labels);
PortLabels labelsOf(const ModelInfo& model);
/// `models` has one for each entry.
BundleInfo infoOf(const Bundle& bundle, const ObjectCode& code, std::vector<ModelInfo> models);

/// Refuses a name that no element type has.
DType knownDtype(const std::string& name);
/// The tensor borrows the array's data.
Tensor asTensor(const Array& array);
std::vector<Tensor> asTensors(const std::vector<Array>& arrays);
Array toArray(const Tensor& tensor);

}  // namespace ingot

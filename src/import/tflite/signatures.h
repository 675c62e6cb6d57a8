// What a signature adds to its subgraph: other names for the inputs and outputs.
#pragma once

#include "import/import.h"
#include "import/tflite/model.h"

namespace ingot::tflite {

/// Empty if the signature's inputs or outputs, `names`, have none for that tensor.
std::string signatureNameOf(int tensor, const std::map<std::string, int>& names);

/// With the tensors' own names in place of the signature's. A tensor's own name always stands for that tensor.
ImportOptions withTensorNames(ImportOptions options, const Model& model);

/// Nothing unless the model has signatures beside the chosen one.
std::optional<std::string> noteOnOtherSignatures(const Model& model);

}  // namespace ingot::tflite

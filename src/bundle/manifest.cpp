#include <nlohmann/json.hpp>

#include "bundle/bundle.h"

namespace ingot {
namespace {

using Json = nlohmann::ordered_json;

Json describe(const std::vector<Placeholder>& tensors) {
  Json list = Json::array();
  for (const Placeholder& tensor : tensors) {
    Json& entry = list.emplace_back();
    entry["name"] = tensor.name;
    entry["dtype"] = nameOf(tensor.type.dtype);
    entry["shape"] = tensor.type.shape;
    entry["offset"] = tensor.offset;
    entry["bytes"] = tensor.type.bytes();
    if (!tensor.quantization) continue;
    entry["scale"] = tensor.quantization->scale;
    entry["zero_point"] = tensor.quantization->zeroPoint;
  }
  return list;
}

}  // namespace

std::string manifestOf(const Bundle& bundle) {
  const Program& program = bundle.program;
  Json manifest;
  manifest["format"] = 1;
  manifest["name"] = bundle.name;
  manifest["target"] = bundle.target.spec.name;
  manifest["memory"] = {{"constants", program.sizes.constants},     {"mutable", program.sizes.mutables},
                        {"activations", program.sizes.activations}, {"alignment", program.sizes.alignment},
                        {"stack", bundle.code.stackBytes},          {"code", bundle.code.codeBytes}};
  manifest["inputs"] = describe(program.inputs);
  manifest["outputs"] = describe(program.outputs);
  manifest["states"] = describe(program.states);
  manifest["inputs_survive"] = program.inputsSurvive;
  if (program.threads > 0) manifest["threads"] = program.threads;
  manifest["macs"] = bundle.macs;
  manifest["helpers"] = bundle.code.helpers;
  manifest["libm"] = bundle.code.libmFunctions;
  // A model's names need not be valid UTF-8.
  return manifest.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + '\n';
}

}  // namespace ingot

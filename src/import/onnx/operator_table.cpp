#include "import/onnx/operator_table.h"

#include <map>
#include <utility>

#include "import/onnx/import_onnx.h"

namespace ingot {
namespace onnx {
namespace {

struct Family {
  std::string_view name;
  OperatorTable (*operators)();
};

constexpr Family families[] = {
    {"Elementwise", elementwiseOperators},
    {"Activations", activationOperators},
    {"Constants", constantOperators},
    {"Shapes", shapeOperators},
    {"Data movement", movementOperators},
    {"Indexing", indexingOperators},
    {"Results with a length", selectionOperators},
    {"Reductions", reductionOperators},
    {"Normalisation", normalizationOperators},
    {"Convolution", convolutionOperators},
    {"Pooling", poolingOperators},
    {"Matrices", matrixOperators},
    {"Matrices", einsumOperators},
    {"Quantisation", quantizedOperators},
    {"Quantisation", quantizedWeightOperators},
    {"Recurrent networks", recurrentOperators},
    {"Recurrent networks", sequenceLayerOperators},
    {"Attention", attentionOperators},
    {"Attention", fusedAttentionOperators},
    {"Fused layers", fusedLayerOperators},
    {"Resampling", resizeOperators},
    {"Resampling", samplingOperators},
    {"Signals", signalOperators},
    {"Random numbers", randomOperators},
    {"Losses", lossOperators},
    {"Control flow", controlFlowOperators},
    {"Sequences", sequenceOperators},
    {"Classical machine learning", classicalOperators},
    {"Classical machine learning", encoderOperators},
    {"Classical machine learning", linearModelOperators},
    {"Classical machine learning", treeOperators},
};

using DomainAndType = std::pair<std::string_view, std::string_view>;

DomainAndType split(std::string_view name) {
  const size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return {"", name};
  return {name.substr(0, dot), name.substr(dot + 1)};
}

std::map<DomainAndType, const Operator*> indexOperators() {
  std::map<DomainAndType, const Operator*> index;
  for (const Family& family : families) {
    for (const Operator& entry : family.operators()) index.emplace(split(entry.name), &entry);
  }
  return index;
}

}  // namespace

const Operator* findOperator(std::string_view domain, std::string_view type) {
  static const auto index = indexOperators();
  const auto found = index.find({domain, type});
  return found == index.end() ? nullptr : found->second;
}

std::string whyUnknown(std::string_view domain, std::string_view type) {
  if (domain.empty() && type == "ImageDecoder") {
    return "the size of its output depends on the data, and a bundle's shapes are fixed; " + bindingAdvice(type);
  }
  return "Ingot does not implement this operator; " + bindingAdvice(type);
}

}  // namespace onnx

std::vector<OnnxOperatorInfo> supportedOnnxOperators() {
  std::vector<OnnxOperatorInfo> list;
  for (const onnx::Family& family : onnx::families) {
    for (const onnx::Operator& entry : family.operators()) {
      const auto [domain, type] = onnx::split(entry.name);
      list.push_back({type, domain, family.name, entry.limits});
    }
  }
  return list;
}

}  // namespace ingot

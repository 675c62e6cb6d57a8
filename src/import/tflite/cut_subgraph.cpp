#include "import/tflite/cut_subgraph.h"

#include <algorithm>
#include <set>

#include "import/cut.h"
#include "support/error.h"

namespace ingot::tflite {
namespace {

/// A tensor's own name comes before those of the signature, and those before the first of several joined names.
int tensorNamed(const Model& model, const std::string& name, std::string_view flag) {
  std::vector<std::string> names;
  for (const TensorInfo& tensor : model.main().tensors) names.push_back(tensor.name);
  if (std::ranges::count(names, name) > 1) invalid("{} names '{}', but several tensors have that name", flag, name);
  if (const auto own = std::ranges::find(names, name); own != names.end()) return static_cast<int>(own - names.begin());
  for (const auto* ports : {&model.chosen.inputs, &model.chosen.outputs}) {
    if (ports->contains(name)) return ports->at(name);
  }
  // A layer's bias may begin as its result does.
  const std::vector<TensorInfo>& tensors = model.main().tensors;
  const auto beginsSo = [&](const TensorInfo& x) { return x.data.size() == 0 && x.name.starts_with(name + ';'); };
  const auto count = std::ranges::count_if(tensors, beginsSo);
  if (count > 1) invalid("{} names '{}', but the names of several tensors begin so", flag, name);
  if (count == 1) return static_cast<int>(std::ranges::find_if(tensors, beginsSo) - tensors.begin());
  refuseCut(flag, name, names);
}

void makeInput(Subgraph& graph, int tensor, const std::optional<TensorType>& type) {
  // An operator that is needed for its other outputs writes this one to a stand-in.
  const int standIn = static_cast<int>(graph.tensors.size());
  graph.tensors.push_back(TensorInfo(graph.tensors[tensor]));
  graph.tensors.back().name += " (cut)";
  for (Operator& op : graph.operators) std::ranges::replace(op.outputs, tensor, standIn);
  std::erase(graph.inputs, tensor);
  graph.inputs.push_back(tensor);

  TensorInfo& info = graph.tensors[tensor];
  info.data = {};
  if (!type) return;
  if (type->dtype != info.encoding().dtype)
    invalid("--cut-input gives {} for '{}', which is {}", toString(*type), info.name, nameOf(info.encoding().dtype));
  info.shape = type->shape;
  info.signature.clear();
  info.rankIsOpen = false;
}

bool anyBodyUsesVariables(const Model& model) {
  const auto reads = [&](const Subgraph& graph) {
    return &graph != &model.main() && std::ranges::count(graph.operators, "READ_VARIABLE", &Operator::name) > 0;
  };
  return model.bodiesAssignVariables || std::ranges::any_of(model.subgraphs, reads);
}

/// Finds the operators that some tensors need.
class Needs {
 public:
  explicit Needs(const Model& model)
      : model_(model),
        graph_(model.main()),
        bodiesUseVariables_(anyBodyUsesVariables(model)),
        isKept_(graph_.operators.size()) {
    tensors_.insert(graph_.outputs.begin(), graph_.outputs.end());
    // An assignment comes after the read that needs it.
    for (bool grew = true; grew;) {
      grew = false;
      for (size_t i = isKept_.size(); i-- > 0;) {
        const Operator& op = graph_.operators[i];
        if (isKept_[i] || !isNeeded(op)) continue;
        isKept_[i] = grew = true;
        tensors_.insert(op.inputs.begin(), op.inputs.end());
        if (op.name == "READ_VARIABLE") variables_.insert(variableUsedBy(op));
        callsBodies_ = callsBodies_ || callsBody(op);
      }
    }
  }

  bool hasOperator(size_t position) const { return isKept_[position]; }
  bool hasTensor(int tensor) const { return tensors_.contains(tensor); }

 private:
  /// Most composites only stand for a formula, which is no reason to keep every variable.
  bool callsBody(const Operator& op) const {
    return op.name == "IF" || op.name == "WHILE" || (op.name == "STABLEHLO_COMPOSITE" && bodiesUseVariables_);
  }

  /// Empty unless the handle comes straight from VAR_HANDLE.
  std::string variableUsedBy(const Operator& op) const {
    for (const Operator& handle : graph_.operators) {
      if (handle.name == "VAR_HANDLE" && !op.inputs.empty() && handle.outputs == std::vector{op.inputs[0]})
        return variableNameOf(*handle.stored);
    }
    return {};
  }

  /// A recurrent layer updates the variable tensors among its inputs, and a custom operator may.
  bool updatesNeededTensor(const Operator& op) const {
    const bool updates =
        op.name.ends_with("LSTM") || op.name.ends_with("RNN") || op.name == "SVDF" || op.name.starts_with("CUSTOM:");
    return updates && std::ranges::any_of(op.inputs, [&](int tensor) {
             return tensor >= 0 && graph_.tensors[tensor].stored->isVariable() && hasTensor(tensor);
           });
  }

  /// A body may read or assign any variable, and a handle that has been through one may be that of any.
  bool isNeeded(const Operator& op) const {
    const bool mayReadVariables = callsBodies_ || !variables_.empty();
    if (op.name == "ASSIGN_VARIABLE") {
      const std::string variable = variableUsedBy(op);
      return variable.empty() ? mayReadVariables
                              : callsBodies_ || variables_.contains("") || variables_.contains(variable);
    }
    if (op.name == "CALL_ONCE") return mayReadVariables;
    if (callsBody(op) && model_.bodiesAssignVariables && mayReadVariables) return true;
    return updatesNeededTensor(op) || std::ranges::any_of(op.outputs, [&](int tensor) { return hasTensor(tensor); });
  }

  const Model& model_;
  const Subgraph& graph_;
  bool bodiesUseVariables_;
  std::vector<bool> isKept_;
  std::set<int> tensors_;
  std::set<std::string> variables_;
  bool callsBodies_ = false;
};

}  // namespace

void cutSubgraph(Model& model, const Cut& cut) {
  if (cut.empty()) return;
  Subgraph& graph = model.subgraphs[model.chosen.subgraph];
  std::vector<int> inputs;
  for (const Cut::Input& input : cut.inputs) inputs.push_back(tensorNamed(model, input.name, "--cut-input"));
  if (!cut.outputs.empty()) graph.outputs.clear();
  for (const std::string& name : cut.outputs) graph.outputs.push_back(tensorNamed(model, name, "--cut-output"));
  for (size_t i = 0; i < inputs.size(); ++i) makeInput(graph, inputs[i], cut.inputs[i].type);

  const Needs needs(model);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!needs.hasTensor(inputs[i])) refuseUnusedCut(cut.inputs[i].name);
  }
  std::erase_if(graph.inputs, [&](int tensor) { return !needs.hasTensor(tensor); });
  std::vector<Operator> kept;
  for (size_t i = 0; i < graph.operators.size(); ++i) {
    if (needs.hasOperator(i)) kept.push_back(std::move(graph.operators[i]));
  }
  graph.operators = std::move(kept);
}

}  // namespace ingot::tflite

#include "schedule/storage_uses.h"

#include <unordered_map>
#include <unordered_set>

namespace ingot {
namespace {

bool isView(const Node& node) {
  if (const auto* mask = node.as<op::Mask>()) return !mask->fill;
  return node.isRearrangement();
}

bool computes(const Node& node) { return !isView(node) && !node.as<op::Input>() && !node.as<op::Constant>(); }

Value viewed(Value value) {
  while (isView(*value.node)) value = value.node->operands[0];
  return value;
}

/// Tasks are added in order, so one that is on the list already is its last.
bool addOnce(std::vector<int>& tasks, int task) {
  if (!tasks.empty() && tasks.back() == task) return false;
  tasks.push_back(task);
  return true;
}

class UseFinder {
 public:
  StorageUses find(const Graph& graph, std::span<const Node* const> nodes, bool portsLieApart) && {
    for (size_t i = nodes.size(); i-- > 0;) placeParts(*nodes[i]);
    taskOf_.resize(graph.nodes.size());
    for (const Node* node : nodes) {
      if (computes(*node)) addTask(*node);
    }
    const auto addPort = [&](Value value, bool isReadAfterwards) {
      Storage& storage = uses_.storages[storageOf(value)];
      if (isReadAfterwards) ++storage.users;
      if (portsLieApart && storage.bytes == value.type().bytes()) storage.bytes = 0;
    };
    for (const Port& input : graph.inputs) addPort(input.value, false);
    for (const Port& output : graph.outputs) addPort(output.value, true);
    for (const State& state : graph.states) {
      uses_.storages[storageOf(state.current)].bytes = 0;
      addPort(state.next, true);
    }
    return std::move(uses_);
  }

 private:
  int storageOf(Value value) {
    value = viewed(value);
    const auto [entry, isNew] = storages_.emplace(value, uses_.storages.size());
    if (isNew) uses_.storages.push_back({value.stored() ? 0 : value.type().bytes(), 0, !computes(*value.node)});
    return entry->second;
  }

  void placeParts(const Node& node) {
    if (!node.as<op::Concat>() && !node.as<op::Pad>()) return;
    const int whole = storageOf(node.result());
    for (const Value part : node.operands) {
      if (computes(*part.node)) storages_.emplace(part, whole);
    }
  }

  void addTask(const Node& node) {
    const int id = taskOf_[node.id] = static_cast<int>(uses_.tasks.size());
    NodeTask task{.node = &node};
    std::unordered_set<int> used;
    const auto use = [&](int storage) {
      const bool isNew = used.insert(storage).second;
      if (isNew) task.storages.push_back(storage);
      return isNew;
    };
    for (const Value result : node.allResults()) use(task.result = storageOf(result));
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const Value operand = node.operands[i];
      const int storage = storageOf(operand);
      const bool isElementwise = expressionOf(node.op) && i >= ownOperandCount(node.op);
      if (use(storage) && isElementwise) task.overwritable.push_back(storage);
      const Node& source = *viewed(operand).node;
      if (computes(source) && addOnce(uses_.tasks[taskOf_[source.id]].successors, id)) ++task.predecessors;
    }
    for (const int storage : task.storages) ++uses_.storages[storage].users;
    uses_.tasks.push_back(std::move(task));
  }

  StorageUses uses_;
  std::unordered_map<Value, int> storages_;
  std::vector<int> taskOf_;
};

}  // namespace

StorageUses findStorageUses(const Graph& graph, std::span<const Node* const> nodes, bool portsLieApart) {
  return UseFinder().find(graph, nodes, portsLieApart);
}

}  // namespace ingot

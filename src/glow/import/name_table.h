#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/graph.h"

namespace ingot::glow {

/// Glow's placeholders, constants and nodes draw their names from one table, in the order in which it makes them. So a
/// placeholder's name follows from replaying that order.
class NameTable {
 public:
  /// Gives the name made legal in C, cut to 500 characters, and numbered "__N" if it is taken.
  std::string take(std::string_view name);
  /// An operator that becomes `nodes` nodes of this name.
  void addOperator(std::string_view name, int nodes = 1);
  void addSoftmaxHelpers();

  void nameInput(Port& input) { input.name = take(input.name); }
  void nameOutputs(std::vector<Port>& outputs);

 private:
  std::unordered_set<std::string> taken_;
  /// These keep an ending "__N" of their own when they are numbered.
  std::unordered_set<std::string> operators_;
  /// By prefix: all the numbers up to this are taken.
  std::unordered_map<std::string, int> lastNumbers_;
};

}  // namespace ingot::glow

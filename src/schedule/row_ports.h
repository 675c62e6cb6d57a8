// Inputs that the application gives a few rows at a time, and outputs that it takes so. Such a port's placeholder is
// empty. Its values lie in a working buffer that one call fills or hands over, and a row loop can make that a ring.
#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "schedule/program_builder.h"

namespace ingot {

struct RowPortNames {
  std::set<std::string> inputs;
  std::set<std::string> outputs;
};

class RowPortLowering {
 public:
  RowPortLowering(const Graph& graph, ProgramBuilder& builder) : graph_(graph), builder_(builder) {}

  /// Gives the place of the input's values.
  View addInput(const Port& input);
  /// Gives a value that has the output's elements, and the place where it is to end up.
  std::pair<Value, View> addOutput(const Port& output);
  /// Once the inference is lowered: each input is read as late as it can be, and each output written as early.
  void insertCalls();

 private:
  View add(const Port& port, std::span<const Node* const> movements, Hook hook);

  const Graph& graph_;
  ProgramBuilder& builder_;
  std::vector<Call> calls_;
};

/// The working buffers that hold the values of a hook's port: its own, and those that are only copied or converted from
/// or to it.
std::set<int> carriersOf(const Program& program, const Call& hook);

/// How a scheduled program takes a port by rows.
struct RowTraffic {
  /// The most that one call of the hook is for.
  int64_t rowsAtOnce = 0;
  bool isHeldWhole = false;
};

RowTraffic trafficOf(const Program& program, const Placeholder& port);

/// As many of a port's rows as may be in RAM at once before a schedule should take pains to hold fewer.
int64_t fewRowsOf(int64_t rows);

}  // namespace ingot

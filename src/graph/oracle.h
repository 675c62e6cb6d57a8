// Says what compiled code must give, and by how much each element may differ, judged by that element's own terms.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/interpreter.h"

namespace ingot {

struct Expectation {
  Tensor value;
  /// As in slack.h. Bools have none.
  std::optional<Tensor> slack;

  /// The first element of `actual`, which has the value's type, that differs by more than it may. An integer's slack is
  /// rounded up, so a limit on it that is below one count still lets a tie tip.
  std::optional<int64_t> firstMismatch(const Tensor& actual) const;
};

/// Runs one inference after another, as the `Interpreter` does.
class Oracle {
 public:
  Oracle(const Graph& graph, double tolerance);
  Oracle(const Oracle&) = delete;
  Oracle& operator=(const Oracle&) = delete;

  std::vector<Expectation> run(std::span<const Tensor> inputs);

 private:
  Graph graph_;
  Interpreter interpreter_{graph_};
};

/// For one node with exact operands.
std::vector<Expectation> expectationsOf(const Node& node, std::span<const Tensor> operands, double tolerance);

}  // namespace ingot

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/text.h"
#include "schedule/schedule.h"

namespace ingot {

/// A graph in text form, scheduled for a plain 32-bit processor. The tests' tensors are multiples of its alignment.
struct Scheduled {
  explicit Scheduled(std::string_view text, const ScheduleOptions& options = {})
      : graph(parseGraph(text)), program(schedule(graph, target, options)) {}

  /// The kernels of the inference's outermost steps; a loop is "repeat", and a branch "if".
  std::vector<std::string> steps() const {
    std::vector<std::string> names;
    for (const Step& step : program.inference) {
      const auto* call = std::get_if<Call>(&step.action);
      names.push_back(call                                          ? call->kernel->description()
                      : std::holds_alternative<Repeat>(step.action) ? "repeat"
                                                                    : "if");
    }
    return names;
  }

  Call& call(size_t step) { return std::get<Call>(program.inference.at(step).action); }
  Repeat& loop(size_t step = 0) { return std::get<Repeat>(program.inference.at(step).action); }
  Call& callInLoop(size_t position, size_t step = 0) { return std::get<Call>(loop(step).body.at(position).action); }

  Target target{.architecture = Architecture::RiscV, .features = {"m"}, .indexType = DType::I32};
  Graph graph;
  Program program;
};

/// Three sums over three rows each, from 32 rows of 64 bytes to as many.
inline constexpr std::string_view threeWindows = R"(
  input x: int8[32, 64]
  a = reduce_window(x, combiner=add, size=[3, 1], before=[1, 0], after=[1, 0])
  b = reduce_window(a, combiner=add, size=[3, 1], before=[1, 0], after=[1, 0])
  y = reduce_window(b, combiner=add, size=[3, 1], before=[1, 0], after=[1, 0])
  output y)";

/// Rows of 16 bytes grow to 256 and shrink again.
inline constexpr std::string_view hourglass = R"(
  input x: int8[32, 1, 16]
  w = int8[1, 16, 1] random(1, -9, 9)
  wide = map(x, w) { x * w }
  y = reduce_window(wide, combiner=add, size=[3, 16, 1], before=[1, 0, 0], after=[1, 0, 0])
  output y)";

}  // namespace ingot

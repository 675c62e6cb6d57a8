#include "optimize/passes/simplify_indexing.h"

#include <algorithm>

#include "optimize/rewriter.h"

namespace ingot::passes {
namespace {

/// Indices an equal step apart.
struct Run {
  int64_t start;
  int64_t step = 1;
  int64_t count = 1;
};

/// None if an index is out of range, which the inference has to report.
std::vector<Run> runsOf(Value indices, int64_t extent) {
  std::vector<Run> runs;
  if (!indices.constant()) return runs;
  for (int64_t index : indices.constant()->integers()) {
    if (index < 0 || index >= extent) return {};
    if (!runs.empty() && runs.back().count == 1) runs.back().step = index - runs.back().start;
    if (!runs.empty() && index == runs.back().start + runs.back().count * runs.back().step) {
      ++runs.back().count;
    } else {
      runs.push_back({index});
    }
  }
  return runs;
}

Value takeRun(Rewriter& rewriter, Value data, int axis, const Run& run) {
  Shape shape = data.shape();
  shape[axis] = run.count;
  return rewriter.broadcast(rewriter.sliceAxis(data, axis, run.start, run.step == 0 ? 1 : run.count, run.step), shape);
}

Value simplifyGather(Rewriter& rewriter, const Node& node, const op::Gather& gather) {
  // Each run becomes a loop of its own.
  constexpr int64_t mostRuns = 4;
  constexpr int64_t leastMeanLength = 8;
  const Value data = node.operands[0];
  if (elementCount({data.shape().begin(), data.shape().begin() + gather.batchAxes}) != 1) return {};
  const std::vector<Run> runs = runsOf(node.operands[1], data.shape()[gather.axis]);
  const int64_t allowed = std::clamp<int64_t>(node.operands[1].type().elements() / leastMeanLength, 1, mostRuns);
  if (runs.empty() || std::ssize(runs) > allowed) return {};
  Values parts;
  for (const Run& run : runs) parts.push_back(takeRun(rewriter, data, gather.axis, run));
  return rewriter.reshape(rewriter.concat(parts, gather.axis), node.results[0].shape);
}

/// `data` with `middle` in the place of what lies from `start` on along the axis.
Value overwrite(Rewriter& rewriter, Value data, int axis, int64_t start, Value middle) {
  const int64_t end = start + middle.shape()[axis];
  Values parts;
  if (start > 0) parts.push_back(rewriter.sliceAxis(data, axis, 0, start));
  parts.push_back(middle);
  if (end < data.shape()[axis]) parts.push_back(rewriter.sliceAxis(data, axis, end, data.shape()[axis] - end));
  return rewriter.concat(parts, axis);
}

/// With the rows laid out `width` to a line, the runs must form a rectangle.
bool isRectangle(const std::vector<Run>& runs, int64_t width, int64_t rows) {
  if (width <= 0 || rows % width != 0 || runs[0].start % width + runs[0].count > width) return false;
  for (int64_t i = 0; i < std::ssize(runs); ++i) {
    if (runs[i].start != runs[0].start + i * width || runs[i].step != 1 || runs[i].count != runs[0].count) return false;
  }
  return true;
}

Value simplifyScatter(Rewriter& rewriter, const Node& node, const op::Scatter& scatter) {
  const Shape& shape = node.results[0].shape;
  const std::vector<Run> runs = runsOf(node.operands[1], shape[0]);
  if (runs.empty() || node.operands.size() > 3) return {};
  const int64_t width = runs.size() > 1 ? runs[1].start - runs[0].start : shape[0];
  if (!isRectangle(runs, width, shape[0])) return {};

  // One run needs no second axis.
  const int axis = runs.size() > 1 ? 1 : 0;
  const auto inLines = [&](Value x, int64_t length) {
    Shape split = x.shape();
    split[0] = length;
    if (axis == 1) split.insert(split.begin(), x.shape()[0] / length);
    return rewriter.reshape(x, split);
  };
  const Value data = inLines(node.operands[0], width);
  const int64_t top = runs[0].start / width;
  const int64_t left = runs[0].start % width;
  const Value lines = axis == 1 ? rewriter.sliceAxis(data, 0, top, std::ssize(runs)) : data;
  Value middle = inLines(node.operands[2], runs[0].count);
  if (scatter.combiner) {
    const auto combine = [&](const Expr& a, const Expr& b) {
      return Expr::apply(scalarOpOf(*scatter.combiner), {a, b});
    };
    middle = rewriter.map(combine, rewriter.sliceAxis(lines, axis, left, runs[0].count), middle);
  }
  return rewriter.reshape(overwrite(rewriter, data, 0, top, overwrite(rewriter, lines, axis, left, middle)), shape);
}

}  // namespace

Graph simplifyIndexing(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    if (const auto* gather = node.as<op::Gather>()) return simplifyGather(rewriter, node, *gather);
    if (const auto* scatter = node.as<op::Scatter>()) return simplifyScatter(rewriter, node, *scatter);
    return {};
  });
}

}  // namespace ingot::passes

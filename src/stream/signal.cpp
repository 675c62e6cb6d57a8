#include "stream/signal.h"

#include <algorithm>

#include <fmt/core.h>

namespace ingot::stream {

Signal startingAt(Signal signal, int64_t first) {
  signal.extent -= first;
  signal.delay += first;
  signal.settled = std::max<int64_t>(signal.settled - first, 0);
  signal.ending -= first;
  Lead& lead = signal.lead;
  if (first >= lead.rows) lead = {};
  if (!lead.shifts.empty()) lead.shifts.erase(lead.shifts.begin(), lead.shifts.begin() + first);
  lead.rows = std::max<int64_t>(lead.rows - first, 0);
  return signal;
}

std::string describe(const Node& node) {
  if (node.sources.empty()) return fmt::format("a node ({})", nameOf(node.op));
  return fmt::format("the node '{}' ({})", node.sources.front(), nameOf(node.op));
}

}  // namespace ingot::stream

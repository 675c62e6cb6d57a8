#include "import/expansion.h"

#include <algorithm>
#include <utility>

#include "support/error.h"
#include "support/limits.h"

namespace ingot {

void Expansion::addBody(const void* identity, const std::string& description, const std::function<void()>& size) {
  const auto [entry, isNew] = bodies_.try_emplace(identity);
  Body& body = entry->second;
  if (!isNew) {
    if (body.open) invalid("{} calls itself, and a model cannot be recursive", description);
    addNodes(body.nodes);
    reach(depth_ + body.nesting);
    return;
  }
  const int64_t nodesBefore = nodes_;
  const int deepestBefore = std::exchange(deepest_, 0);
  reach(++depth_);
  addNode();
  size();
  --depth_;
  body = {false, nodes_ - nodesBefore, deepest_ - depth_};
  reach(deepestBefore);
}

void Expansion::addNodes(int64_t count) {
  nodes_ += count;
  if (nodes_ <= limits::nodes) return;
  unsupported("the model has more than {} nodes once its functions and subgraphs are inlined", limits::nodes);
}

/// The main graph has depth 1.
void Expansion::reach(int depth) {
  if (depth > limits::nesting + 1) unsupported("graphs and functions are nested more than {} deep", limits::nesting);
  deepest_ = std::max(deepest_, depth);
}

void Expansion::countImported() {
  ++imported_;
  check();
}

void Expansion::foresee(int64_t start, int64_t trips) {
  foreseen_ = std::max(foreseen_, imported_ + (imported_ - start) * trips);
  check();
}

void Expansion::check() const {
  if (std::max(imported_, foreseen_) - nodes_ <= limits::repeatedNodes) return;
  unsupported("unrolling the model's loops adds more than {} nodes", limits::repeatedNodes);
}

}  // namespace ingot

#include "import/expansion.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "support/error.h"
#include "support/limits.h"

namespace ingot {

void Expansion::addBody(const void* identity, const std::string& description, const std::function<void()>& size) {
  const auto [entry, isNew] = bodies_.try_emplace(identity);
  Body& body = entry->second;
  const int depth = static_cast<int>(open_.size());
  if (depth > 0) open_.back()->callees.push_back(&body);
  if (!isNew) {
    if (std::ranges::count(open_, &body) > 0) invalid("{} calls itself, and a model cannot be recursive", description);
    addNodes(body.nodes);
    reach(depth + body.nesting);
    return;
  }
  const int64_t nodesBefore = nodes_;
  const int deepestBefore = std::exchange(deepest_, 0);
  open_.push_back(&body);
  reach(depth + 1);
  addNode();
  size();
  open_.pop_back();
  body.nodes = nodes_ - nodesBefore;
  body.nesting = deepest_ - depth;
  reach(deepestBefore);
  calleesFirst_.push_back(&body);
  if (depth == 0) countUses();
}

void Expansion::countUses() {
  calleesFirst_.back()->uses = 1;
  for (const Body* body : std::views::reverse(calleesFirst_)) {
    for (Body* callee : body->callees) callee->uses += body->uses;
  }
}

void Expansion::addNodes(int64_t count) {
  nodes_ += count;
  if (nodes_ <= limits::nodes) return;
  overLimit("the model has more than {} nodes once its functions and subgraphs are inlined", limits::nodes);
}

/// The main graph has depth 1.
void Expansion::reach(int depth) {
  if (depth > limits::nesting + 1) overLimit("graphs and functions are nested more than {} deep", limits::nesting);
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

void Expansion::foreseePrimitives(const void* body, int64_t primitives) {
  const auto found = bodies_.find(body);
  const int64_t uses = found == bodies_.end() ? 1 : found->second.uses;
  foreseenPrimitives_ = std::max(foreseenPrimitives_, primitives * uses);
  check();
}

void Expansion::check() const {
  if (foreseenPrimitives_ > limits::nodes) {
    overLimit("the model takes more than {} primitives once it is inlined and unrolled", limits::nodes);
  }
  if (std::max(imported_, foreseen_) - nodes_ <= limits::repeatedNodes) return;
  overLimit("unrolling the model's loops adds more than {} nodes", limits::repeatedNodes);
}

}  // namespace ingot

#include "schedule/node_order.h"

#include <algorithm>
#include <random>
#include <unordered_set>

#include "graph/walks.h"
#include "schedule/storage_uses.h"

namespace ingot {
namespace {

/// The search keeps as many partial orders as let it copy about this many counters in all.
constexpr int64_t searchBudget = 30'000'000;
constexpr int64_t widestBeam = 256;
/// Each partial order is continued with at most this many of its ready tasks: the latest to become ready.
constexpr size_t mostChoices = 32;

struct Bytes {
  int64_t peak = 0;
  int64_t live = 0;

  auto operator<=>(const Bytes&) const = default;
};

/// The beginning of an order.
class PartialOrder {
 public:
  explicit PartialOrder(const StorageUses& uses)
      : uses_(&uses), served_(uses.storages.size()), met_(uses.tasks.size()) {
    for (const Storage& storage : uses.storages)
      bytes_.live += storage.isInput && storage.users > 0 ? storage.bytes : 0;
    for (int task = static_cast<int>(uses.tasks.size()); task-- > 0;) {
      if (uses.tasks[task].predecessors == 0) ready_.push_back(task);
    }
  }

  const std::vector<int>& order() const { return order_; }
  std::span<const int> choices() const { return std::span(ready_).last(std::min(ready_.size(), mostChoices)); }
  int64_t peak() const { return bytes_.peak; }

  Bytes bytesAfter(int id) const {
    const NodeTask& task = uses_->tasks[id];
    int64_t live = bytes_.live;
    int64_t freed = 0;
    for (const int storage : task.storages) {
      if (begins(storage)) live += sizeOf(storage);
      if (ends(storage)) freed += sizeOf(storage);
    }
    const auto makesRoom = [&](int storage) { return ends(storage) && sizeOf(storage) == sizeOf(task.result); };
    const bool inPlace = begins(task.result) && std::ranges::any_of(task.overwritable, makesRoom);
    return {std::max(bytes_.peak, live - (inPlace ? sizeOf(task.result) : 0)), live - freed};
  }

  /// Keeps track of the bytes alone.
  void count(int id) {
    bytes_ = bytesAfter(id);
    for (const int storage : uses_->tasks[id].storages) ++served_[storage];
  }

  /// Takes one of the choices.
  void append(int id) {
    count(id);
    order_.push_back(id);
    ready_.erase(std::find(ready_.end() - std::ssize(choices()), ready_.end(), id));
    for (const int next : uses_->tasks[id].successors) {
      if (++met_[next] == uses_->tasks[next].predecessors) ready_.push_back(next);
    }
  }

 private:
  int64_t sizeOf(int storage) const { return uses_->storages[storage].bytes; }
  bool begins(int storage) const { return served_[storage] == 0 && !uses_->storages[storage].isInput; }
  bool ends(int storage) const { return served_[storage] + 1 == uses_->storages[storage].users; }

  const StorageUses* uses_;
  Bytes bytes_;
  std::vector<int> order_;
  std::vector<int> ready_;
  /// The users of each storage, and the predecessors of each task, that have run.
  std::vector<int> served_;
  std::vector<int> met_;
};

/// A beam search, in which prefixes of the same tasks count as one.
class Beam {
 public:
  explicit Beam(const StorageUses& uses) : keys_(uses.tasks.size()), prefixes_{{PartialOrder(uses), 0}} {
    const int64_t count = std::ssize(uses.tasks);
    const int64_t copied = count * (2 * count + std::ssize(uses.storages));
    width_ = std::clamp<int64_t>(searchBudget / (copied + 1), 1, widestBeam);
    std::ranges::generate(keys_, std::mt19937_64());  // NOLINT(bugprone-random-generator-seed): the same on every run
  }

  /// Gives nothing unless it gets below `bound`.
  std::optional<PartialOrder> search(int64_t bound) && {
    for (size_t length = 0; length < keys_.size() && !prefixes_.empty(); ++length) advance(bestCandidates(bound));
    return prefixes_.empty() ? std::nullopt : std::optional(std::move(prefixes_.front().first));
  }

 private:
  struct Candidate {
    Bytes bytes;
    int task;
    size_t parent;

    auto operator<=>(const Candidate&) const = default;
  };

  uint64_t keyOf(const Candidate& candidate) const {
    return prefixes_[candidate.parent].second ^ keys_[candidate.task];
  }

  std::vector<Candidate> bestCandidates(int64_t bound) const {
    std::vector<Candidate> candidates;
    for (size_t parent = 0; parent < prefixes_.size(); ++parent) {
      const PartialOrder& prefix = prefixes_[parent].first;
      for (const int task : prefix.choices()) candidates.push_back({prefix.bytesAfter(task), task, parent});
    }
    std::ranges::sort(candidates);
    std::vector<Candidate> best;
    std::unordered_set<uint64_t> seen;
    for (const Candidate& candidate : candidates) {
      if (candidate.bytes.peak >= bound || best.size() == width_) break;
      if (seen.insert(keyOf(candidate)).second) best.push_back(candidate);
    }
    return best;
  }

  /// A prefix is copied only for a second continuation, so a beam of one takes linear time.
  void advance(const std::vector<Candidate>& candidates) {
    std::vector<int> continuations(prefixes_.size());
    for (const Candidate& candidate : candidates) ++continuations[candidate.parent];
    std::vector<std::pair<PartialOrder, uint64_t>> next;
    for (const Candidate& candidate : candidates) {
      PartialOrder& parent = prefixes_[candidate.parent].first;
      next.emplace_back(--continuations[candidate.parent] > 0 ? PartialOrder(parent) : std::move(parent),
                        keyOf(candidate));
      next.back().first.append(candidate.task);
    }
    prefixes_ = std::move(next);
  }

  int64_t width_ = 1;
  std::vector<uint64_t> keys_;
  /// Each with the key of its set of tasks.
  std::vector<std::pair<PartialOrder, uint64_t>> prefixes_;
};

/// Puts each view, input and constant just before its first use.
std::vector<const Node*> withOperands(const Graph& graph, std::span<const Node* const> wanted) {
  std::vector<bool> placed(graph.nodes.size());
  std::vector<const Node*> order;
  std::vector<const Node*> pending(wanted.rbegin(), wanted.rend());
  while (!pending.empty()) {
    const Node* node = pending.back();
    const size_t before = pending.size();
    for (const Value operand : node->operands) {
      if (!placed[operand.node->id]) pending.push_back(operand.node);
    }
    if (pending.size() > before) continue;
    pending.pop_back();
    if (!placed[node->id]) order.push_back(node);
    placed[node->id] = true;
  }
  return order;
}

}  // namespace

std::vector<const Node*> orderNodes(const Graph& graph, bool portsLieApart) {
  const NodeSet needed = neededNodes(graph);
  std::vector<const Node*> nodes;
  for (const auto& node : graph.nodes) {
    if (needed[node->id]) nodes.push_back(node.get());
  }
  const StorageUses uses = findStorageUses(graph, nodes, portsLieApart);
  PartialOrder given(uses);
  for (int task = 0; task < uses.tasks.size(); ++task) given.count(task);
  const std::optional<PartialOrder> better = Beam(uses).search(given.peak());
  if (!better) return nodes;

  std::vector<const Node*> wanted;
  for (const int task : better->order()) wanted.push_back(uses.tasks[task].node);
  wanted.insert(wanted.end(), nodes.begin(), nodes.end());
  return withOperands(graph, wanted);
}

}  // namespace ingot

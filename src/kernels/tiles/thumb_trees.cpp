// A split is a comparison of a key with a literal, and a branch. The sums, the commonest weights and the most visited
// keys stay in registers through all the trees.
#include "kernels/tiles/thumb_trees.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "kernels/tiles/assembly.h"
#include "kernels/tiles/expansion.h"
#include "kernels/trees/trees_base.h"
#include "target/cost_model.h"

namespace ingot {
namespace {

/// All but one, which serves for a weight on its way.
constexpr int64_t floatRegistersOfTrees = 31;

uint32_t bitsOfWeight(double weight) { return static_cast<uint32_t>(Scalar::ofReal(DType::F32, weight).bits()); }

/// How one tree votes. Either each distinct leaf is code that adds its weights, or it only names its row of a table.
struct Ballot {
  /// For each of the tree's leaves, the first that is equal.
  std::vector<int32_t> originals;
  /// Those of a row. Empty for leaves that are code.
  std::vector<int32_t> targets;
  /// For each original leaf, the position of its row in the table.
  Dims rows;
  Range table;
  /// Of the leaves, if they are code.
  int64_t codeBytes = 0;
};

struct Ballots {
  std::set<double> heldWeights;
  std::vector<double> table;
  std::vector<Ballot> ofTrees;
};

std::set<double> commonestWeights(const Forest& forest) {
  constexpr int64_t usesThatRepayALoad = 3;
  std::map<double, int64_t> uses;
  for (const Tree& tree : forest.trees) {
    for (const Tree::Leaf& leaf : tree.leaves) {
      for (const Tree::Vote& vote : leaf) ++uses[vote.weight];
    }
  }
  std::vector<std::pair<double, int64_t>> ranked(uses.begin(), uses.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second; });
  std::set<double> weights;
  for (const auto& [weight, count] : ranked) {
    if (count >= usesThatRepayALoad && std::ssize(weights) + forest.targets < floatRegistersOfTrees)
      weights.insert(weight);
  }
  return weights;
}

/// Takes the form with fewer bytes.
Ballot ballotOf(const Tree& tree, const std::set<double>& heldWeights, std::vector<double>& table) {
  Ballot ballot;
  std::map<Tree::Leaf, int32_t> distinct;
  std::set<int32_t> targets;
  size_t bytesAsCode = 0;
  for (const Tree::Leaf& leaf : tree.leaves) {
    const auto [entry, isNew] = distinct.try_emplace(leaf, static_cast<int32_t>(ballot.originals.size()));
    ballot.originals.push_back(entry->second);
    if (!isNew) continue;
    bytesAsCode += 2;
    for (const auto& [target, weight] : leaf) {
      targets.insert(target);
      bytesAsCode += heldWeights.contains(weight) ? 4 : 16;
    }
  }
  if (bytesAsCode <= 4 + targets.size() * (8 + 4 * distinct.size()) + 2 * tree.leaves.size()) {
    ballot.codeBytes = static_cast<int64_t>(bytesAsCode);
    return ballot;
  }

  ballot.targets.assign(targets.begin(), targets.end());
  ballot.rows.resize(tree.leaves.size());
  ballot.table.begin = std::ssize(table);
  for (const auto& [leaf, original] : distinct) {
    ballot.rows[original] = std::ssize(table);
    for (const int32_t target : targets) {
      const auto vote = std::ranges::find(leaf, target, &Tree::Vote::target);
      table.push_back(vote == leaf.end() ? 0 : vote->weight);
    }
  }
  ballot.table.end = std::ssize(table);
  return ballot;
}

Ballots ballotsOf(const Forest& forest) {
  Ballots ballots{.heldWeights = commonestWeights(forest)};
  for (const Tree& tree : forest.trees) ballots.ofTrees.push_back(ballotOf(tree, ballots.heldWeights, ballots.table));
  return ballots;
}

/// The assembly for one row.
class BranchWriter {
 public:
  using Register = Assembly::Register;
  using Kind = Assembly::Kind;

  /// `table` is null if the ballots have none.
  BranchWriter(CodeBuilder& code, const Forest& forest, const TreeKeys& keys, const Ballots& ballots, Val rowKeys,
               Val table)
      : code_(code), forest_(forest), keys_(keys), ballots_(ballots), out_(code) {
    rowKeys_ = out_.reading(rowKeys, Kind::Low);
    loadedKey_ = out_.temporary(Kind::Low);
    if (keys.dtype() != DType::U8) bound_ = out_.temporary(Kind::Low);
    if (table) {
      row_ = out_.temporary(Kind::Low);
      table_ = out_.holding(table, Kind::High);
    }
    sums_ = out_.holdingAll(Vals(forest.targets, constant(code, Scalar::ofReal(DType::F32, 0))), Kind::Float);
    weight_ = out_.temporary(Kind::Float);
  }

  /// Gives the sums.
  Vals write() && {
    holdKeys();
    for (tree_ = 0; tree_ < forest_.trees.size(); ++tree_) writeTree();
    out_.emit();
    return out_[sums_];
  }

 private:
  /// The child that stands for the end of the tree.
  static constexpr int32_t done = INT32_MAX;

  const Tree& tree() const { return forest_.trees[tree_]; }
  const Ballot& ballot() const { return ballots_.ofTrees[tree_]; }
  bool namesRow(int32_t child) const { return child < 0 && !ballot().targets.empty(); }
  std::string label(int32_t child) const {
    return fmt::format(".Ltree${{:uid}}_{}_{}", tree_, static_cast<uint32_t>(child));
  }

  /// One child stands for all equal leaves.
  int32_t canonical(int32_t child) const {
    if (child >= 0) return child;
    return tree().leaves[~child].empty() && !namesRow(child) ? done : ~ballot().originals[~child];
  }

  void holdKeys() {
    constexpr double visitsThatRepayALoad = 1.5;
    std::vector<std::pair<double, int64_t>> ranked;
    for (int64_t key = 0; key < keys_.count(); ++key) ranked.emplace_back(0, key);
    for (const Tree& tree : forest_.trees) {
      const std::vector<double> visits = visitsOf(tree);
      for (size_t i = 0; i < visits.size(); ++i) ranked[keys_.keyOf(tree.splits[i])].first += visits[i];
    }
    std::ranges::sort(ranked, std::greater());
    for (const auto& [visits, key] : ranked) {
      if (visits >= visitsThatRepayALoad && out_.hasFree()) loadKey(heldKeys_[key] = out_.temporary(), key);
    }
  }

  void loadKey(const Register& to, int64_t key) {
    const int size = sizeOf(keys_.dtype());
    out_("ldr{} {}, [{}, #{}]", size == 1 ? "b" : size == 2 ? "h" : "", to, rowKeys_, key * size);
  }

  /// It may change the flags.
  void move(const Register& to, uint64_t value) {
    out_("mov{} {}, #{}", value < 256 ? 's' : 'w', to, value & 0xffff);
    if (value > 0xffff) out_("movt {}, #{}", to, value >> 16);
  }

  void compare(const Tree::Split& split) {
    const int64_t key = keys_.keyOf(split);
    const auto held = heldKeys_.find(key);
    if (held == heldKeys_.end()) loadKey(loadedKey_, key);
    const Register& x = held == heldKeys_.end() ? loadedKey_ : held->second;
    const uint64_t bound = keys_.boundOf(split);
    if (bound < 256) return out_("cmp {}, #{}", x, bound);
    move(bound_, bound);
    out_("cmp {}, {}", x, bound_);
  }

  void nameRow(int32_t leaf) { move(row_, ballot().rows[~leaf] - tableOffset_); }

  void add(int32_t target, const Register& weight) { out_("vadd.f32 {0}, {0}, {1}", sums_[target], weight); }

  Register registerWith(double weight) {
    if (!ballots_.heldWeights.contains(weight)) {
      move(loadedKey_, bitsOfWeight(weight));
      out_("vmov {}, {}", weight_, loadedKey_);
      return weight_;
    }
    const auto [entry, isNew] = heldWeights_.try_emplace(weight);
    if (isNew) entry->second = out_.reading(constant(code_, Scalar::ofReal(DType::F32, weight)), Kind::Float);
    return entry->second;
  }

  /// Gives the child that follows if the branch is not taken: the likelier one, and one that is not yet written.
  int32_t writeSplit(const Tree::Split& split, const std::vector<double>& visits) {
    const auto preference = [&](int32_t child) {
      return child == done || written_.contains(child) ? -1 : child < 0 ? 0 : visits[child];
    };
    const int32_t low = canonical(split.low);
    const int32_t high = canonical(split.high);
    if (low == high) return low;
    const bool followsLow = preference(low) >= preference(high);
    int32_t taken = followsLow ? high : low;
    if (namesRow(taken)) nameRow(std::exchange(taken, done));
    compare(split);
    out_("b{} {}", followsLow ? "hi" : "ls", label(taken));
    pending_.push_back(taken);
    return followsLow ? low : high;
  }

  /// Writes code that runs straight on from `at`, and gives where it must jump.
  int32_t writeFrom(int32_t at, const std::vector<double>& visits) {
    while (at != done && !namesRow(at) && written_.insert(at).second) {
      out_("{}:", label(at));
      if (at >= 0) {
        at = writeSplit(tree().splits[at], visits);
        continue;
      }
      for (const auto& [target, weight] : tree().leaves[~at]) add(target, registerWith(weight));
      at = done;
    }
    if (namesRow(at)) nameRow(std::exchange(at, done));
    return at;
  }

  void writeTree() {
    // A short instruction names one of the next 256 weights.
    if (const Range rows = ballot().table; rows.end - tableOffset_ > 256 && rows.begin > tableOffset_)
      out_.add(table_, table_, 4 * (rows.begin - std::exchange(tableOffset_, rows.begin)), row_);

    const std::vector<double> visits = visitsOf(tree());
    written_.clear();
    int32_t jump = writeFrom(0, visits);
    while (!pending_.empty()) {
      const int32_t next = pending_.back();
      pending_.pop_back();
      if (next == done || written_.contains(next)) continue;
      out_("b {}", label(jump));
      jump = writeFrom(next, visits);
    }
    if (jump != done) out_("b {}", label(jump));
    out_("{}:", label(done));

    const std::vector<int32_t>& targets = ballot().targets;
    if (!targets.empty()) out_("add.w {0}, {1}, {0}, lsl #2", row_, table_);
    for (size_t i = 0; i < targets.size(); ++i) {
      out_("vldr {}, [{}, #{}]", weight_, row_, 4 * i);
      add(targets[i], weight_);
    }
  }

  CodeBuilder& code_;
  const Forest& forest_;
  const TreeKeys& keys_;
  const Ballots& ballots_;
  Assembly out_;
  Register rowKeys_;
  Register loadedKey_;
  Register bound_;
  Register row_;
  Register table_;
  Register weight_;
  std::vector<Register> sums_;
  std::map<int64_t, Register> heldKeys_;
  std::map<double, Register> heldWeights_;
  /// How many weights `table_` has moved on.
  int64_t tableOffset_ = 0;

  size_t tree_ = 0;
  std::set<int32_t> written_;
  std::vector<int32_t> pending_;
};

class ThumbTreesKernel final : public TreesBase {
 public:
  ThumbTreesKernel(const Node& node, const KernelOptions& options)
      : TreesBase(node, options, costsOn(options.target.core())), ballots_(ballotsOf(forest())) {
    if (!ballots_.table.empty())
      tableInput_ = addInput(Tensor::ofReals({DType::F32, {std::ssize(ballots_.table)}}, ballots_.table));
  }

  /// A load's offset has 12 bits.
  bool reachesItsKeys() const { return keyBytes() <= 4096; }
  /// A conditional branch may have to span its whole tree.
  bool reachesItsLeaves() const {
    constexpr int64_t reachOfBranch = 1 << 20;
    constexpr int64_t mostBytesPerSplit = 28;
    for (size_t i = 0; i < ballots_.ofTrees.size(); ++i) {
      if (std::ssize(forest().trees[i].splits) * mostBytesPerSplit + ballots_.ofTrees[i].codeBytes >= reachOfBranch)
        return false;
    }
    return true;
  }

  std::string description() const override { return "trees, branches on " + keys().description(); }
  int64_t scratchBytes(int64_t) const override { return keyBytes(); }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    const Val rowKeys = reinterpret(arguments.scratch, keys().dtype());
    const Val table = tableInput_ ? arguments.inputs[*tableInput_].base : Val();
    repeat(code, arguments.rowCount, [&](Val i) {
      const Val row = arguments.firstRow + i;
      keys().emit(code, arguments, row, rowKeys, Goal::Speed);
      const Vals sums = BranchWriter(code, forest(), keys(), ballots_, rowKeys, table).write();
      for (int64_t target = 0; target < forest().targets; ++target)
        store(arguments.outputs[0].at({row}) + target, sums[target]);
    });
  }

 private:
  /// The code runs once, so no cache holds it.
  static Costs costsOn(const Core& core) {
    return {.cyclesOfSplit = cyclesOf({.simple = 2, .loads = 0.5, .branches = 0.5}, core) + cyclesToFetch(6, core),
            .cyclesOfBoundWord = cyclesOf({.simple = 2}, core) + cyclesToFetch(8, core),
            .cyclesOfLeaf = cyclesOf({.simple = 3, .branches = 1}, core) + cyclesToFetch(8, core)};
  }

  Ballots ballots_;
  std::optional<size_t> tableInput_;
};

}  // namespace

std::unique_ptr<Kernel> makeThumbTrees(const Node& node, const KernelOptions& options) {
  // More would come near the megabyte that a large chip has.
  constexpr int64_t mostBytesAsArrays = 1 << 20;
  constexpr int64_t mostTargets = 28;
  const Target& target = options.target;
  const Forest& forest = *node.as<op::Trees>()->forest;
  if (!target.has("mclass") || target.has(expandTilesFeature) || !target.has("thumb2") ||
      !target.hasFloatUnit(DType::F32) || options.goal == Goal::Size || node.results[0].dtype != DType::F32 ||
      forest.combiner != Combiner::Add || forest.targets > mostTargets ||
      forest.bytes(DType::F32) > mostBytesAsArrays) {
    return nullptr;
  }
  auto kernel = std::make_unique<ThumbTreesKernel>(node, options);
  return kernel->reachesItsKeys() && kernel->reachesItsLeaves() ? std::move(kernel) : nullptr;
}

}  // namespace ingot

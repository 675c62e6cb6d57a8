// Walks tables without a branch that depends on the data. A core that runs out of order walks several trees at once,
// since each step waits for three loads in a row.
#include <algorithm>

#include "kernels/generators.h"
#include "kernels/scalar/scalar_op.h"
#include "kernels/tiles/thumb_trees.h"
#include "kernels/trees/index_table.h"
#include "kernels/trees/tables.h"
#include "kernels/trees/trees_base.h"
#include "target/cost_model.h"

namespace ingot {
namespace {

class TableWalkKernel final : public TreesBase {
 public:
  TableWalkKernel(const Node& node, const KernelOptions& options)
      : TreesBase(node, options, costsOn(options.target, node.results[0].dtype)),
        dtype_(node.results[0].dtype),
        goal_(options.goal),
        isWide_(!options.target.core().inOrder && options.goal != Goal::Size) {
    const TreeTables tables = tabulateTrees(forest(), keys(), dtype_, isWide_);
    depth_ = tables.depth;
    leafWidth_ = tables.leaves.width;
    splitInput_ = inputs().size();
    for (const Tensor& table : tables.splits) addInput(table);
    firstSplitInput_ = addInput(tables.firstSplits);
    if (tables.firstLeaves) firstLeafInput_ = addInput(*tables.firstLeaves);
    weightInput_ = addInput(tables.leaves.weights);
    if (tables.leaves.targets) targetInput_ = addInput(*tables.leaves.targets);
  }

  std::string description() const override { return "trees, tables of " + keys().description(); }
  int64_t scratchBytes(int64_t rowCount) const override { return std::min(rowCount, rowsAtOnce()) * keyBytes(); }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    const auto keysOf = [&](Val row) { return reinterpret(arguments.scratch, keys().dtype()) + row * keys().count(); };
    forEachBlock(code, arguments.rowCount, rowsAtOnce(), [&](Val start, int64_t rows) {
      const Val firstRow = arguments.firstRow + start;
      const auto resultsOf = [&](Val row) { return arguments.outputs[0].at({firstRow + row}); };
      repeat(code, rows, [&](Val row) {
        keys().emit(code, arguments, firstRow + row, keysOf(row), goal_);
        forEachTargets(code, [&](Val target, int lanes) {
          store(resultsOf(row) + target, constant(code, identityOf(forest().combiner, dtype_), lanes));
        });
      });
      forEachBlock(code, std::ssize(forest().trees), isWide_ ? treesAtOnce : 1, [&](Val firstTree, int64_t trees) {
        repeat(code, rows, [&](Val row) {
          Vals roots;
          for (int64_t i = 0; i < trees; ++i)
            roots.push_back(loadIndex(arguments.inputs[firstSplitInput_].base + firstTree + i));
          const Vals ends = walk(code, arguments, keysOf(row), roots);
          for (int64_t i = 0; i < trees; ++i) vote(code, arguments, firstTree + i, ends[i], resultsOf(row));
        });
      });
    });
  }

 private:
  static constexpr int64_t treesAtOnce = 8;
  /// Up to this depth, it is faster to take every step than to ask whether all walks have ended.
  static constexpr int64_t shallow = 8;

  static Costs costsOn(const Target& target, DType dtype) {
    const Core& core = target.core();
    return {.cyclesOfSplit = cyclesOf({.simple = 6, .loads = 4, .branches = 1}, core),
            .cyclesOfLeaf =
                cyclesOf({.simple = 6, .loads = 4, .stores = 1, .branches = 1}, core) + softFloatCycles(dtype, target)};
  }

  /// Rows whose keys the first cache holds take some trees in turn, which then come from memory only once.
  int64_t rowsAtOnce() const { return isWide_ ? std::clamp<int64_t>((16 << 10) / keyBytes(), 1, 128) : 1; }

  void forEachTargets(CodeBuilder& code, const std::function<void(Val, int)>& body) const {
    forEachBlock(code, forest().targets, code.target().lanes(dtype_),
                 [&](Val first, int64_t count) { body(first, static_cast<int>(count)); });
  }

  Val childAt(const KernelArguments& arguments, Val rowKeys, Val split) const {
    const auto table = [&](size_t i) { return arguments.inputs[splitInput_ + i].base; };
    const Val bounds = table(0) + split;
    const Val key = load(rowKeys + loadIndex(isWide_ ? bounds + 1 : table(1) + split));
    const Val isHigh = key > convert(load(bounds), key.dtype());
    return loadIndex((isWide_ ? bounds + 2 : table(2) + split * 2) + convert(isHigh, split.dtype()));
  }

  /// Gives the children that are leaves.
  Vals walk(CodeBuilder& code, const KernelArguments& arguments, Val rowKeys, Vals splits) const {
    const auto childOf = [&](Val split) { return childAt(arguments, rowKeys, split); };
    if (!isWide_) {
      const auto descend = [&](const Vals& at) { return Vals{at[0] + at[1], childOf(at[0] + at[1])}; };
      const Vals beforeRoot{splits[0] - 1, indexConstant(code, 1)};
      return {code.loopWhile(beforeRoot, [](const Vals& at) { return at[1] > 0; }, descend)[1]};
    }
    // A walk that has found its leaf stays at its last split. Behind the splits comes whether any has moved.
    const auto stepAll = [&](Vals at) {
      at.back() = indexConstant(code, 0);
      for (size_t i = 0; i + 1 < at.size(); ++i) {
        const Val distance = max(childOf(at[i]), 0);
        at[i] = at[i] + distance;
        at.back() = at.back() | distance;
      }
      return at;
    };
    splits.push_back(indexConstant(code, 1));
    splits = depth_ <= shallow ? repeat(code, depth_ - 1, splits, [&](Val, const Vals& at) { return stepAll(at); })
                               : code.loopWhile(splits, [](const Vals& at) { return notEqual(at.back(), 0); }, stepAll);
    splits.pop_back();
    std::ranges::transform(splits, splits.begin(), childOf);
    return splits;
  }

  void vote(CodeBuilder& code, const KernelArguments& arguments, Val tree, Val child, Val results) const {
    const Val firstLeaf =
        firstLeafInput_ ? loadIndex(arguments.inputs[*firstLeafInput_].base + tree) : indexConstant(code, 0);
    const Val leaf = (firstLeaf - child) * leafWidth_;
    const auto combine = [&](Val target, Val vote, int lanes) {
      const Val weights = load(arguments.inputs[weightInput_].base + leaf + vote, lanes);
      store(results + target, emitScalarOp(scalarOpOf(forest().combiner), {load(results + target, lanes), weights}));
    };
    if (!targetInput_) return forEachTargets(code, [&](Val target, int lanes) { combine(target, target, lanes); });
    repeat(code, leafWidth_, [&](Val i) { combine(loadIndex(arguments.inputs[*targetInput_].base + leaf + i), i, 1); });
  }

  DType dtype_;
  Goal goal_;
  bool isWide_;
  int64_t depth_ = 0;
  int64_t leafWidth_ = 1;
  size_t splitInput_ = 0;
  size_t firstSplitInput_ = 0;
  std::optional<size_t> firstLeafInput_;
  size_t weightInput_ = 0;
  std::optional<size_t> targetInput_;
};

}  // namespace

std::unique_ptr<Kernel> makeTreesKernel(const Node& node, const KernelOptions& options) {
  if (std::unique_ptr<Kernel> branches = makeThumbTrees(node, options)) return branches;
  return std::make_unique<TableWalkKernel>(node, options);
}

}  // namespace ingot

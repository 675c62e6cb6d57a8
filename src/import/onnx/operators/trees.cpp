// Tree ensembles: TreeEnsemble, and the classifier and the regressor that it replaces.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "import/axes.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"
#include "import/onnx/scores.h"
#include "import/onnx/tree_converter.h"

namespace ingot::onnx {
namespace {

/// In the order of TreeEnsemble's codes.
enum class Aggregate : uint8_t { Average, Sum, Min, Max };

Combiner combinerOf(Aggregate aggregate) {
  return aggregate == Aggregate::Min ? Combiner::Min : aggregate == Aggregate::Max ? Combiner::Max : Combiner::Add;
}

Value rowsForTrees(const Call& call) { return featureRows(call, floatTypeFor(call.input(0).dtype())); }

/// A target that no leaf has a weight for is 0.
Value aggregateTrees(GraphBuilder& builder, Value rows, Forest forest, Aggregate aggregate) {
  const int64_t trees = std::ssize(forest.trees);
  const Value scores = builder.add(op::Trees{std::make_shared<Forest>(std::move(forest))}, {rows}).result();
  const auto finish = [&](Expr x) {
    if (aggregate == Aggregate::Sum) return x;
    if (aggregate == Aggregate::Average) return x / trees;
    return select(equal(x, identityOf(combinerOf(aggregate), x.dtype())), 0, x);
  };
  return builder.map(finish, scores);
}

template <typename List>
List ofLength(List list, std::string_view name, size_t length) {
  if (list.size() != length) invalid("attribute '{}' has {} values, but must have {}", name, list.size(), length);
  return list;
}

Dims integerColumn(const Call& call, const std::string& name, size_t length) {
  return ofLength(call.integers(name), name, length);
}

Dims missingColumn(const Call& call, size_t length) {
  const std::string name = "nodes_missing_value_tracks_true";
  return call.integers(name).empty() ? Dims(length) : integerColumn(call, name, length);
}

std::vector<double> tensorReals(const Call& call, const std::string& name) {
  return call.has(name) ? call.tensor(name).converted(DType::F64).reals() : std::vector<double>();
}

/// The older operators take doubles under a second name.
std::vector<double> realsInEitherForm(const Call& call, const std::string& name) {
  return call.has(name + "_as_tensor") ? tensorReals(call, name + "_as_tensor") : call.reals(name);
}

int32_t checkedTarget(int64_t target, int64_t targets, std::string_view attribute) {
  if (target < 0 || target >= targets)
    invalid("attribute '{}' has {}, which is not in [0, {})", attribute, target, targets);
  return static_cast<int32_t>(target);
}

/// The older operators list tests and leaves together, and know each by its tree's number and its own.
class NumberedTrees {
 public:
  explicit NumberedTrees(const Call& call) : call_(call), treeIds_(call.integers("nodes_treeids")) {
    const size_t count = treeIds_.size();
    if (count == 0) invalid("it has no trees");
    const Dims ids = integerColumn(call, "nodes_nodeids", count);
    const auto modes = ofLength(call.texts("nodes_modes"), "nodes_modes", count);
    nodes_.resize(count);
    leaves_.resize(count);
    for (int64_t i = 0; i < std::ssize(ids); ++i) {
      nodes_[i].id = ids[i];
      auto& children = children_[treeIds_[i]];
      const int64_t child = modes[i] == "LEAF" ? ~i : i;
      if (children.empty()) roots_.push_back(child);
      if (!children.emplace(ids[i], child).second) invalid("tree {} has two nodes {}", treeIds_[i], ids[i]);
    }
    readTests(modes);
  }

  /// `prefix` is "class" or "target".
  void readWeights(const std::string& prefix, const Dims& targets, int64_t targetCount) {
    const Dims trees = integerColumn(call_, prefix + "_treeids", targets.size());
    const Dims ids = integerColumn(call_, prefix + "_nodeids", targets.size());
    const auto weights = ofLength(realsInEitherForm(call_, prefix + "_weights"), prefix + "_weights", targets.size());
    const std::string attribute = prefix + "_ids";
    for (size_t i = 0; i < targets.size(); ++i) {
      const int64_t child = childOf(trees[i], ids[i], "a weight");
      const int32_t target = checkedTarget(targets[i], targetCount, attribute);
      // Some converters give weights to tests too, where they mean nothing.
      if (child < 0) leaves_[~child].push_back({target, weights[i]});
    }
  }

  Forest convert(const TensorType& rows, int64_t targets, Combiner combiner) && {
    TreeConverter converter(std::move(nodes_), std::move(leaves_), rows, targets, combiner);
    for (const int64_t root : roots_) {
      const int64_t position = root < 0 ? ~root : root;
      withContext(fmt::format("tree {}", treeIds_[position]), [&] {
        converter.addTree(root);
        if (isChild_[position]) invalid("its first node is not its root");
      });
    }
    return std::move(converter).finish();
  }

 private:
  void readTests(const std::vector<std::string_view>& modes) {
    constexpr std::array<std::string_view, 6> names = {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                                       "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
    const size_t count = modes.size();
    const Dims features = integerColumn(call_, "nodes_featureids", count);
    const Dims ifTrue = integerColumn(call_, "nodes_truenodeids", count);
    const Dims ifFalse = integerColumn(call_, "nodes_falsenodeids", count);
    const Dims missing = missingColumn(call_, count);
    const auto values = ofLength(realsInEitherForm(call_, "nodes_values"), "nodes_values", count);
    isChild_.resize(count);
    for (size_t i = 0; i < count; ++i) {
      if (modes[i] == "LEAF") continue;
      const int64_t id = nodes_[i].id;
      const auto test = std::ranges::find(names, modes[i]) - names.begin();
      if (test == std::ssize(names)) invalid("tree {}: node {} has the unknown mode '{}'", treeIds_[i], id, modes[i]);
      nodes_[i] = {id,
                   static_cast<TreeNode::Test>(test),
                   features[i],
                   {values[i]},
                   missing[i] != 0,
                   childOf(treeIds_[i], ifTrue[i], "a branch"),
                   childOf(treeIds_[i], ifFalse[i], "a branch")};
      for (const int64_t child : {nodes_[i].ifTrue, nodes_[i].ifFalse}) isChild_[child < 0 ? ~child : child] = true;
    }
  }

  int64_t childOf(int64_t tree, int64_t id, std::string_view user) const {
    if (const auto children = children_.find(tree); children != children_.end()) {
      if (const auto child = children->second.find(id); child != children->second.end()) return child->second;
    }
    invalid("tree {}: {} names node {}, which does not exist", tree, user, id);
  }

  const Call& call_;
  Dims treeIds_;
  std::map<int64_t, std::map<int64_t, int64_t>> children_;
  Dims roots_;
  std::vector<bool> isChild_;
  /// Each has an entry for every position.
  std::vector<TreeNode> nodes_;
  std::vector<Tree::Leaf> leaves_;
};

Value numberedScores(const Call& call, const std::string& prefix, const Dims& targets, int64_t targetCount,
                     Aggregate aggregate, const std::vector<double>& bases) {
  GraphBuilder& builder = call.builder();
  const Value rows = rowsForTrees(call);
  NumberedTrees trees(call);
  trees.readWeights(prefix, targets, targetCount);
  Forest forest = std::move(trees).convert(rows.type(), targetCount, combinerOf(aggregate));
  const Value scores = aggregateTrees(builder, rows, std::move(forest), aggregate);
  if (bases.empty()) return scores;
  return builder.map(std::plus(), scores,
                     constantReals(builder, rows.dtype(), ofLength(bases, "base_values", targetCount)));
}

Results treeRegressor(const Call& call) {
  const std::string_view name = call.choice("aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"});
  const Aggregate aggregate = name == "SUM"   ? Aggregate::Sum
                              : name == "MIN" ? Aggregate::Min
                              : name == "MAX" ? Aggregate::Max
                                              : Aggregate::Average;
  const Value scores = numberedScores(call, "target", call.integers("target_ids"), call.count("n_targets", 1),
                                      aggregate, realsInEitherForm(call, "base_values"));
  return call.builder().cast(transformScores(call.builder(), scores, postTransformOf(call)), DType::F32);
}

/// Of two classes, exporters give weights for one only, and mean the second.
Results twoClassTrees(const Call& call, const Operand& labels, const Dims& classes) {
  const int32_t weighted = checkedTarget(classes[0], 2, "class_ids");
  std::vector<double> bases = realsInEitherForm(call, "base_values");
  if (bases.size() == 2) bases = {bases[weighted]};
  const Value score = numberedScores(call, "class", Dims(classes.size()), 1, Aggregate::Sum, bases);
  const PostTransform transform = postTransformOf(call);
  const bool isProbability = (transform == PostTransform::None || transform == PostTransform::Probit) &&
                             std::ranges::min(realsInEitherForm(call, "class_weights")) >= 0;
  return decideBetweenTwo(call, labels, score, isProbability);
}

Results treeClassifier(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Operand labels = classLabelsOf(call, "classlabels_int64s");
  const int64_t count = labels.value.shape()[0];
  const Dims classes = call.integers("class_ids");
  if (count == 2 && std::set(classes.begin(), classes.end()).size() == 1) return twoClassTrees(call, labels, classes);
  const Value scores =
      numberedScores(call, "class", classes, count, Aggregate::Sum, realsInEitherForm(call, "base_values"));
  return Operands{bestLabels(builder, labels, scores),
                  builder.cast(transformScores(builder, scores, postTransformOf(call)), DType::F32)};
}

template <typename Code>
Code checkedCode(int64_t code, Code last, std::string_view attribute) {
  if (code < 0 || code > static_cast<int64_t>(last)) invalid("attribute '{}' cannot be {}", attribute, code);
  return static_cast<Code>(code);
}

std::vector<Tree::Leaf> ensembleLeaves(const Call& call, int64_t targetCount) {
  const Dims targets = call.integers("leaf_targetids");
  const auto weights = ofLength(tensorReals(call, "leaf_weights"), "leaf_weights", targets.size());
  std::vector<Tree::Leaf> leaves;
  for (size_t i = 0; i < targets.size(); ++i)
    leaves.push_back({{checkedTarget(targets[i], targetCount, "leaf_targetids"), weights[i]}});
  return leaves;
}

std::vector<TreeNode> ensembleNodes(const Call& call, int64_t leafCount) {
  const Dims features = call.integers("nodes_featureids");
  const size_t count = features.size();
  const auto childrenOn = [&](const std::string& side) {
    Dims children = integerColumn(call, "nodes_" + side + "nodeids", count);
    const Dims isLeaf = integerColumn(call, "nodes_" + side + "leafs", count);
    for (size_t i = 0; i < count; ++i) {
      if (children[i] < 0 || children[i] >= (isLeaf[i] ? leafCount : std::ssize(features)))
        invalid("node {} names {} {}, which does not exist", i, isLeaf[i] ? "leaf" : "node", children[i]);
      if (isLeaf[i]) children[i] = ~children[i];
    }
    return children;
  };
  const Dims ifTrue = childrenOn("true");
  const Dims ifFalse = childrenOn("false");
  const Dims missing = missingColumn(call, count);
  const Dims modes = ofLength(call.tensor("nodes_modes").converted(DType::I64).integers(), "nodes_modes", count);
  const auto splits = ofLength(tensorReals(call, "nodes_splits"), "nodes_splits", count);
  const std::vector<double> members = tensorReals(call, "membership_values");

  std::vector<TreeNode> nodes;
  auto member = members.begin();
  for (int64_t i = 0; i < std::ssize(features); ++i) {
    const TreeNode::Test test = checkedCode(modes[i], TreeNode::Test::Member, "nodes_modes");
    nodes.push_back({i, test, features[i], {splits[i]}, missing[i] != 0, ifTrue[i], ifFalse[i]});
    if (test != TreeNode::Test::Member) continue;
    if (member == members.end()) invalid("attribute 'membership_values' has no set for node {}", i);
    const auto end = std::find_if(member, members.end(), [](double value) { return std::isnan(value); });
    nodes.back().values.assign(member, end);
    member = end == members.end() ? end : end + 1;
  }
  return nodes;
}

Results treeEnsemble(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value rows = rowsForTrees(call);
  const int64_t targets = call.count("n_targets", 1);
  const Aggregate aggregate = checkedCode(call.integer("aggregate_function", 1), Aggregate::Max, "aggregate_function");
  std::vector<Tree::Leaf> leaves = ensembleLeaves(call, targets);
  std::vector<TreeNode> nodes = ensembleNodes(call, std::ssize(leaves));
  const int64_t nodeCount = std::ssize(nodes);
  TreeConverter converter(std::move(nodes), std::move(leaves), rows.type(), targets, combinerOf(aggregate));
  const Dims roots = call.integers("tree_roots");
  if (roots.empty()) invalid("it has no trees");
  for (size_t i = 0; i < roots.size(); ++i) {
    if (roots[i] < 0 || roots[i] >= nodeCount)
      invalid("tree {}: its root is node {}, which does not exist", i, roots[i]);
  }
  converter.checkSize(roots);
  for (size_t i = 0; i < roots.size(); ++i)
    withContext(fmt::format("tree {}", i), [&] { converter.addTree(roots[i]); });
  const Value scores = aggregateTrees(builder, rows, std::move(converter).finish(), aggregate);
  const auto transform = checkedCode(call.integer("post_transform", 0), PostTransform::Probit, "post_transform");
  return builder.cast(transformScores(builder, scores, transform), call.input(0).dtype());
}

constexpr Operator treeTable[] = {
    {"ai.onnx.ml.TreeEnsemble", treeEnsemble,
     "aggregate_function leaf_targetids leaf_weights membership_values n_targets nodes_falseleafs nodes_falsenodeids "
     "nodes_featureids nodes_hitrates nodes_missing_value_tracks_true nodes_modes nodes_splits nodes_trueleafs "
     "nodes_truenodeids post_transform tree_roots"},
    {"ai.onnx.ml.TreeEnsembleClassifier", treeClassifier,
     "base_values base_values_as_tensor class_ids class_nodeids class_treeids class_weights class_weights_as_tensor "
     "classlabels_int64s classlabels_strings nodes_falsenodeids nodes_featureids nodes_hitrates "
     "nodes_hitrates_as_tensor nodes_missing_value_tracks_true nodes_modes nodes_nodeids nodes_treeids "
     "nodes_truenodeids nodes_values nodes_values_as_tensor post_transform"},
    {"ai.onnx.ml.TreeEnsembleRegressor", treeRegressor,
     "aggregate_function base_values base_values_as_tensor n_targets nodes_falsenodeids nodes_featureids "
     "nodes_hitrates nodes_hitrates_as_tensor nodes_missing_value_tracks_true nodes_modes nodes_nodeids nodes_treeids "
     "nodes_truenodeids nodes_values nodes_values_as_tensor post_transform target_ids target_nodeids target_treeids "
     "target_weights target_weights_as_tensor"},
};

}  // namespace

OperatorTable treeOperators() { return treeTable; }

}  // namespace ingot::onnx

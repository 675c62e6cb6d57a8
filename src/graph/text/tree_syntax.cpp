#include "graph/text/tree_syntax.h"

#include <fmt/core.h>

#include "graph/text/groups.h"

namespace ingot::text {
namespace {

std::string printChild(int32_t child) { return child < 0 ? fmt::format("leaf {}", ~child) : std::to_string(child); }

int32_t parseIndex(Reader& reader) {
  if (reader.peek() == "-") reader.fail("an index");
  return static_cast<int32_t>(reader.scalar(DType::I32).integer());
}

int32_t parseChild(Reader& reader) { return reader.accept("leaf") ? ~parseIndex(reader) : parseIndex(reader); }

Tree::Split parseSplit(Reader& reader, DType dtype) {
  Tree::Split split{.feature = parseIndex(reader)};
  reader.expect("<=");
  split.threshold = reader.scalar(dtype).real();
  split.missingIsLow = reader.accept("or");
  if (split.missingIsLow) reader.expect("nan");
  reader.expect("?");
  split.low = parseChild(reader);
  reader.expect(":");
  split.high = parseChild(reader);
  return split;
}

Tree::Vote parseVote(Reader& reader, DType dtype) {
  const int32_t target = parseIndex(reader);
  reader.expect("=");
  return {target, reader.scalar(dtype).real()};
}

}  // namespace

std::string printTrees(const std::vector<Tree>& trees, DType dtype) {
  const auto number = [&](double value) { return toString(Scalar::ofReal(dtype, value)); };
  const auto printSplit = [&](const Tree::Split& split) {
    return fmt::format("{} <= {}{} ? {} : {}", split.feature, number(split.threshold),
                       split.missingIsLow ? " or nan" : "", printChild(split.low), printChild(split.high));
  };
  const auto printVote = [&](const Tree::Vote& vote) {
    return fmt::format("{} = {}", vote.target, number(vote.weight));
  };
  const auto printLeaf = [&](const Tree::Leaf& leaf) { return printGroup(leaf, printVote); };
  return printGroup(trees, [&](const Tree& tree) {
    return printGroup(tree.splits, printSplit) + " " + printGroup(tree.leaves, printLeaf);
  });
}

std::vector<Tree> parseTrees(Reader reader, DType dtype) {
  const auto split = [&](Reader& at) { return parseSplit(at, dtype); };
  const auto vote = [&](Reader& at) { return parseVote(at, dtype); };
  const auto leaf = [&](Reader& at) { return parseGroup(at, vote); };
  return parseGroup(reader, [&](Reader& at) { return Tree{parseGroup(at, split), parseGroup(at, leaf)}; });
}

}  // namespace ingot::text

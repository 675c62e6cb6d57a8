#include "optimize/passes/merge_duplicates.h"

#include <algorithm>
#include <string_view>

#include "graph/text/printing.h"
#include "optimize/rewriter.h"

namespace ingot::passes {
namespace {

/// Of the ends only: weights that differ nearly always differ there.
size_t hashOfEnds(const Tensor& tensor) {
  const std::string_view bytes = tensor.data().text();
  const size_t length = std::min<size_t>(bytes.size(), 4096);
  const std::hash<std::string_view> hash;
  return hash(bytes.substr(0, length)) * 3 + hash(bytes.substr(bytes.size() - length));
}

uint64_t hashOf(const Expr& expr) {
  std::unordered_map<const void*, uint64_t> hashes;
  for (const Expr& part : partsOf(expr)) {
    auto hash = static_cast<uint64_t>(part.op());
    const auto mix = [&](uint64_t value) { hash = hash * 0x100000001b3 + value; };
    if (part.op() == ScalarOp::Argument) mix(part.argumentIndex());
    if (part.op() == ScalarOp::Literal) mix(part.literal().bits());
    for (const Expr& operand : part.operands()) mix(hashes.at(operand.identity()));
    hashes[part.identity()] = hash;
  }
  return hashes.at(expr.identity());
}

/// All that tells nodes apart, with expressions and contents only as hashes.
std::string keyOf(const Node& node) {
  std::string key = std::string(nameOf(node.op)) + text::join(text::printAttributes(node.op, node.operands));
  for (Value operand : node.operands)
    key += ' ' + std::to_string(operand.node->id) + '.' + std::to_string(operand.index);
  if (const auto* constant = node.as<op::Constant>())
    key += ' ' + toString(constant->value.type()) + std::to_string(hashOfEnds(constant->value));
  if (const Expr* expr = expressionOf(node.op)) key += ' ' + std::to_string(hashOf(*expr));
  return key;
}

bool sameDetails(const Node& a, const Node& b) {
  if (const auto* constant = a.as<op::Constant>()) return constant->value == b.as<op::Constant>()->value;
  const Expr* expr = expressionOf(a.op);
  return !expr || sameStructure(*expr, *expressionOf(b.op));
}

}  // namespace

Graph mergeDuplicates(const Graph& graph) {
  std::unordered_map<std::string, std::vector<const Node*>> seen;
  return rewrite(graph, [&](Rewriter&, const Node& node) -> Replacement {
    if (node.as<op::Loop>() || node.as<op::If>() || node.as<op::Custom>() || node.as<op::Trees>()) return {};
    std::vector<const Node*>& similar = seen[keyOf(node)];
    for (const Node* earlier : similar) {
      if (sameDetails(*earlier, node)) return earlier->allResults();
    }
    similar.push_back(&node);
    return {};
  });
}

}  // namespace ingot::passes

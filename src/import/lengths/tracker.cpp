#include "import/lengths/tracker.h"

#include <algorithm>

#include "import/lengths/contents.h"
#include "import/lengths/length_builder.h"
#include "import/lengths/primitives.h"

namespace ingot {

const Node& LengthTracker::addUntracked(GraphBuilder& builder, Op op, std::vector<Value> operands) {
  const Node& node = builder.addAsIs(std::move(op), std::move(operands));
  // It may have the address of a node of a body that was given up.
  for (int i = 0; quantities.hasLengths() && i < std::ssize(node.results); ++i) {
    extents.erase(node.result(i));
    contents.erase(node.result(i));
  }
  return node;
}

const Node& LengthTracker::add(GraphBuilder& builder, Op op, std::vector<Value> operands) {
  if (!quantities.hasLengths()) return builder.addAsIs(std::move(op), std::move(operands));
  LengthBuilder lengths(builder);
  const bool hasBody = std::holds_alternative<op::Loop>(op) || std::holds_alternative<op::If>(op);
  if (hasBody || std::ranges::any_of(operands, [&](Value x) { return extents.contains(x); })) {
    return addWithLengths(lengths, op, std::move(operands));
  }
  if (std::ranges::any_of(operands, [&](Value x) { return contents.contains(x); })) {
    return addWithContents(lengths, op, operands);
  }
  return addUntracked(builder, std::move(op), std::move(operands));
}

void LengthTracker::bind(Value parameter, Value outer, bool isCarried) {
  if (extents.contains(outer)) extents.insert_or_assign(parameter, extents.at(outer));
  if (contents.contains(outer) && !isCarried) contents.insert_or_assign(parameter, contents.at(outer));
}

Value LengthTracker::leave(GraphBuilder& builder, Value value) {
  return extents.contains(value) ? LengthBuilder(builder).masked(value) : value;
}

}  // namespace ingot

#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace ingot::text {

std::string quote(std::string_view name);
std::string join(const std::vector<std::string>& items);
std::string printTensor(const Tensor& tensor, bool abridged);
/// An argument beyond `names` is written `$i`.
std::string printExpr(const Expr& expr, std::span<const std::string> names, bool abridged);
/// Each as "name=value"; those with their default value are left out, as are expressions, bodies and contents.
std::vector<std::string> printAttributes(const Op& op, std::span<const Value> operands);

}  // namespace ingot::text

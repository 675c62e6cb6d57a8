#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include "graph/graph.h"
#include "graph/text/reader.h"

namespace ingot::text {

/// Reads one mention of an argument: a name, `acc`, `$i` or a constant.
using ArgumentReader = std::function<Expr(Reader&)>;
/// Reads `{ name = expr; ... expr }`.
Expr parseExpr(Reader& reader, const ArgumentReader& readArgument);

/// For each attribute, where its value is written.
using Attributes = std::map<std::string_view, Reader>;
/// The primitive with these attributes, but still without its expression or bodies.
Op parsePrimitive(std::string_view name, Attributes attributes, std::span<const Value> operands);

}  // namespace ingot::text

// The trees of a `trees` node. Each is its splits and then its leaves:
//
//   forest=((2 <= 0.5 ? 1 : leaf 0, 0 <= 3 or nan ? leaf 1 : leaf 2) ((0 = 1.5), (), (0 = 1, 1 = -2)), ...)
#pragma once

#include <string>
#include <vector>

#include "graph/forest.h"
#include "graph/text/reader.h"

namespace ingot::text {

std::string printTrees(const std::vector<Tree>& trees, DType dtype);
std::vector<Tree> parseTrees(Reader reader, DType dtype);

}  // namespace ingot::text

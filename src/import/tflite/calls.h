// Walks over a subgraph and all those that it calls.
#pragma once

#include <map>
#include <set>
#include <string>

#include "import/expansion.h"
#include "import/tflite/model.h"

namespace ingot::tflite {

/// The subgraph itself, and all that it calls at any depth.
std::set<int> subgraphsReachedFrom(const Model& model, int subgraph);

/// By name. A subgraph counts once, however often it is called.
std::map<std::string, int> countOperators(const Model& model, int subgraph);

void addToExpansion(const Model& model, int subgraph, Expansion& expansion);

}  // namespace ingot::tflite

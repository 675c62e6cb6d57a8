// Walks over a subgraph and all those that it calls.
#pragma once

#include <map>
#include <string>

#include "import/expansion.h"
#include "import/tflite/model.h"

namespace ingot::tflite {

/// By name. A subgraph counts once, however often it is called.
std::map<std::string, int> countOperators(const Model& model, int subgraph);

void addToExpansion(const Model& model, int subgraph, Expansion& expansion);

}  // namespace ingot::tflite

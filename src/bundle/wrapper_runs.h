// The wrapper's functions that run an entry, restart it and seed it.
#pragma once

#include <string>
#include <vector>

#include "bundle/bundle.h"

namespace ingot {

std::vector<std::string> runSymbolsOf(const BundleEntry& entry);
std::string declareRuns(const Bundle& bundle, const BundleEntry& entry);
/// Each run calls the object's `stamp`.
std::string defineRuns(const Bundle& bundle, const BundleEntry& entry, const std::string& stamp);

}  // namespace ingot

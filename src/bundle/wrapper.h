// One instance of a bundle in static memory, with typed arrays for its inputs and outputs.
#pragma once

#include <string>
#include <vector>

#include "bundle/bundle.h"

namespace ingot {

/// The names that its files define, but for those of the tensors, which give way.
std::vector<std::string> wrapperSymbolsOf(const Bundle& bundle);

std::string wrapperHeaderOf(const Bundle& bundle, const ObjectCode& code);
std::string wrapperSourceOf(const Bundle& bundle, const ObjectCode& code);

}  // namespace ingot

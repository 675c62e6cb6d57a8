#pragma once

#include <string>

#include "bundle/bundle.h"

namespace ingot {

/// One HTML page that needs no other file: where flash and RAM go, the working memory over time, and the layers.
std::string reportOf(const Bundle& bundle, const ObjectCode& code);

}  // namespace ingot

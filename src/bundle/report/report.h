#pragma once

#include <filesystem>
#include <string>

#include "bundle/bundle.h"

namespace ingot {

/// One HTML page that needs no other file: where flash and RAM go, the working memory over time, and the layers.
std::string reportOf(const Bundle& bundle, const ObjectCode& code);

/// Whether the file is such a page, and not one of the user's own.
bool isReport(const std::filesystem::path& file);

}  // namespace ingot

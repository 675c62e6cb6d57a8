#pragma once

#include <string>
#include <vector>

#include "bundle/bundle.h"

namespace ingot {

struct ListedConstant {
  const Buffer* buffer = nullptr;
  /// The model's name for the first node that reads it.
  std::string reader;
};

/// Each stored constant once, by offset.
std::vector<ListedConstant> listConstants(const Bundle& bundle);

}  // namespace ingot

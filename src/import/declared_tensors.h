// Questions about the tensors of a model's outline.
#pragma once

#include <string>

#include "ingot/outline.h"

namespace ingot {

/// Whether that is its own name, or its signature's for it.
inline bool answersTo(const DeclaredTensor& tensor, const std::string& name) {
  return name == tensor.name || (!name.empty() && name == tensor.signatureName);
}

/// Whether it is a symbol or "?", and not a number.
inline bool isOpenExtent(const std::string& extent) {
  return extent.find_first_not_of("0123456789") != std::string::npos;
}

}  // namespace ingot

#pragma once

#include <cstddef>
#include <vector>

#include "codegen/codegen.h"

namespace ingot {

/// Takes an object file as the back end wrote it, and fills in all but `stackBytes`.
ObjectCode readObject(std::vector<std::byte> file);

}  // namespace ingot

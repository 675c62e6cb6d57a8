// Changes that keep a file well formed, and so get past its parser to the operators.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "fuzz/mutators/dice.h"

namespace ingot::fuzz {

// Each gives nothing for a file that is not of its format. `donor` may be empty, or else lends a part.
std::optional<std::string> mutateOnnx(std::string_view file, std::string_view donor, Dice& dice);
std::optional<std::string> mutateTflite(std::string_view file, Dice& dice);

}  // namespace ingot::fuzz

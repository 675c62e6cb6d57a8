// From the model's names, which may hold any bytes, to C's.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/identifier.h"

namespace ingot {

/// A legal identifier that can also name a function of the user's: a keyword, say, gains "_model".
std::string legalBundleName(std::string_view name);
/// Of C or C++.
bool isKeyword(const std::string& name);

/// "NET_" for the bundle "net".
std::string macroPrefix(std::string_view bundle);

/// The name itself, or else with the first of `__1`, `__2`, ... that makes it free in place of any such ending.
std::string firstFree(std::string name, const std::function<bool(const std::string&)>& isFree);

struct TensorMacros {
  std::string offset;
  /// Free with each suffix. It is the offset's name, unless another macro is in the way.
  std::string stem;
};

/// Each tensor gets the prefix, its legal name and, where that is taken, the first free one of `__1`, `__2`, ...
/// No macro equals one of `reserved` or of <stdint.h>.
std::vector<TensorMacros> chooseMacros(const std::string& prefix, std::span<const std::string> tensors,
                                       std::span<const std::string> reserved,
                                       std::span<const std::string_view> suffixes);

}  // namespace ingot

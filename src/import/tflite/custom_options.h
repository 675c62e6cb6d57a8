#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "graph/custom_call.h"
#include "import/tflite/model.h"

namespace ingot::tflite {

/// The entries of a custom operator's options, if those are a FlexBuffer map. One in an inner map is named
/// "OUTER.INNER". Nulls, and lists that are mixed or nested, are left out.
std::vector<CustomAttribute> attributesInOptions(std::string_view options);

/// The single numbers among the options of a custom operator that is built in.
class NumericOptions {
 public:
  explicit NumericOptions(std::string_view options);

  std::optional<double> find(std::string_view name) const;
  /// One that is missing counts as `fallback`. Refuses one out of range.
  int64_t integer(std::string_view name, int64_t lowest, int64_t highest, int64_t fallback = 0) const;

 private:
  std::vector<CustomAttribute> attributes_;
};

}  // namespace ingot::tflite

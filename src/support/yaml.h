#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// A scalar, a list or a map.
struct YamlNode {
  std::string text;
  /// Of an item of a map.
  std::string key;
  std::vector<YamlNode> items;
  int line = 0;

  /// Null if there is none.
  const YamlNode* find(std::string_view name) const;
};

/// The documents of a file. Refuses aliases, and what is beyond the limits.
std::vector<YamlNode> parseYaml(std::string_view text);

/// As a scalar in double quotes.
std::string yamlString(std::string_view text);

}  // namespace ingot

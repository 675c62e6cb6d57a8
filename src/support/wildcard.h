#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ingot {

inline bool hasWildcard(std::string_view pattern) { return pattern.find('*') != std::string_view::npos; }

/// What the first `*` of the pattern stands for in the name, if that matches. Without one, the name must be the
/// pattern.
inline std::optional<std::string_view> matchWildcard(std::string_view pattern, std::string_view name) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) return name == pattern ? std::optional(std::string_view()) : std::nullopt;
  const std::string_view tail = pattern.substr(star + 1);
  if (name.size() < star + tail.size() || !name.starts_with(pattern.substr(0, star)) || !name.ends_with(tail))
    return std::nullopt;
  return name.substr(star, name.size() - star - tail.size());
}

}  // namespace ingot

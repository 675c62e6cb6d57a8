#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/lengths.h"
#include "support/error.h"
#include "support/number.h"

namespace ingot::cli {

/// A flag's NAME=VALUE. The name may hold an equals sign of its own. Whatever does not have the form is a usage error.
class Assignment {
 public:
  Assignment(const std::string& text, std::string_view form) : text_(text), form_(form), equals_(text.rfind('=')) {
    require(equals_ != std::string::npos && equals_ > 0);
  }

  void require(bool holds) const {
    if (!holds) usageError("'{}' does not have the form {}", text_, form_);
  }

  std::string name() const { return text_.substr(0, equals_); }
  std::string value() const { return text_.substr(equals_ + 1); }

  template <typename Number>
  Number number(std::string_view part) const {
    const std::optional read = numberIn<Number>(part);
    require(read.has_value());
    return read.value_or(0);
  }

  template <typename Number>
  std::vector<Number> numbers(std::string_view part, char separator) const {
    std::vector<Number> list;
    for (size_t start = 0, end = 0; !part.empty() && end != std::string_view::npos; start = end + 1) {
      end = part.find(separator, start);
      list.push_back(number<Number>(part.substr(start, end - start)));
    }
    return list;
  }

  /// N, or A..B
  LengthRange range() const {
    const std::string text = value();
    const size_t dots = text.find("..");
    const LengthRange range{number<int64_t>(text.substr(0, dots)),
                            number<int64_t>(dots == std::string::npos ? text : text.substr(dots + 2))};
    require(range.least >= 0 && range.most >= 0);
    return range;
  }

  /// Such as 1x3x48x192.
  std::vector<int64_t> extents() const {
    std::vector<int64_t> list = numbers<int64_t>(value(), 'x');
    for (const int64_t extent : list) require(extent >= 0);
    return list;
  }

 private:
  const std::string& text_;
  std::string_view form_;
  size_t equals_;
};

}  // namespace ingot::cli

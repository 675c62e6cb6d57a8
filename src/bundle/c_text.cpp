#include "bundle/c_text.h"

#include <fmt/format.h>

namespace ingot {
namespace {

std::string parenthesizedIfNegative(const std::string& number) {
  return number.starts_with('-') ? "(" + number + ")" : number;
}

}  // namespace

std::string integerLiteral(int64_t value) { return parenthesizedIfNegative(std::to_string(value)); }

std::string floatLiteral(double value) {
  const std::string digits = fmt::format("{}", static_cast<float>(value));
  return parenthesizedIfNegative(digits + (digits.find_first_of(".e") == std::string::npos ? ".0f" : "f"));
}

std::string describeType(const TensorType& type, const std::vector<VaryingAxis>& varying) {
  std::string text = toString(type);
  for (const auto& [axis, length, least] : varying) {
    text += fmt::format(", valid along axis {} up to \"{}\" ({} or more)", axis, forComment(length), least);
  }
  return text;
}

}  // namespace ingot

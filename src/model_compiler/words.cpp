#include "model_compiler/words.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <memory>
#include <utility>

#include "support/error.h"
#include "support/mapped_file.h"

namespace ingot::model_compiler {
namespace {

constexpr int mostResponseFiles = 100;

void expandInto(std::vector<std::string>& result, const std::vector<std::string>& words, int& files) {
  for (const std::string& word : words) {
    if (!word.starts_with('@')) {
      result.push_back(word);
      continue;
    }
    if (++files > mostResponseFiles) usageError("{} includes itself, or too many other response files", word);
    const SharedBytes contents = mapFile(word.substr(1));
    expandInto(result, splitWords(contents.text()), files);
  }
}

template <typename Number, typename... Base>
std::optional<Number> parseWhole(std::string_view text, Base... base) {
  Number number{};
  const char* end = std::to_address(text.end());
  const auto [next, error] = std::from_chars(std::to_address(text.begin()), end, number, base...);
  return error == std::errc() && next == end ? std::optional(number) : std::nullopt;
}

}  // namespace

std::vector<std::string> splitWords(std::string_view text) {
  std::vector<std::string> words;
  std::string word;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\' && i + 1 < text.size()) {
      if (text[++i] != '\n') word += text[i];
    } else if (quote ? c == quote : c == '"' || c == '\'') {
      quote = quote ? '\0' : c;
    } else if (quote || !std::isspace(static_cast<unsigned char>(c))) {
      word += c;
    } else if (!word.empty()) {
      words.push_back(std::exchange(word, {}));
    }
  }
  if (!word.empty()) words.push_back(word);
  return words;
}

std::vector<std::string> splitAtCommas(std::string_view text) {
  std::vector<std::string> parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(',', start), text.size());
    parts.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::vector<std::string> expandResponseFiles(const std::vector<std::string>& words) {
  std::vector<std::string> result;
  int files = 0;
  expandInto(result, words, files);
  return result;
}

std::optional<int64_t> parseInteger(std::string_view text) {
  const bool isHexadecimal = text.starts_with("0x") || text.starts_with("0X");
  return isHexadecimal ? parseWhole<int64_t>(text.substr(2), 16) : parseWhole<int64_t>(text);
}

std::optional<double> parseReal(std::string_view text) {
  const std::optional<double> number = parseWhole<double>(text.substr(text.starts_with('+') ? 1 : 0));
  return number && std::isfinite(*number) ? number : std::nullopt;
}

}  // namespace ingot::model_compiler

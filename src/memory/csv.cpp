#include "memory/csv.h"

#include <algorithm>

#include "memory/text_encoding.h"
#include "support/error.h"

namespace ingot::memory {
namespace {

constexpr std::string_view spaces[] = {" ", "\t", "\u00a0"};

std::string_view trimmed(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (std::string_view space : spaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

class Parser {
 public:
  Parser(std::string_view text, char separator, int line) : rest_(text), stops_{separator, '\n'}, line_(line) {}

  bool done() const { return rest_.empty(); }

  CsvRow row() {
    CsvRow row{line_};
    do {
      row.cells.push_back(cell());
    } while (skip(stops_[0]));
    skip('\n');
    ++line_;
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    return row;
  }

 private:
  bool skip(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view takeUntil(std::string_view stops) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(stops));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string cell() {
    const std::string_view start = rest_;
    const std::string_view plain = trimmed(takeUntil(stops_));
    if (!plain.starts_with('"')) return std::string(plain);

    rest_ = start.substr(start.find('"') + 1);
    std::string text;
    while (true) {
      text += takeUntil("\"");
      if (!skip('"')) invalid("line {}: a quote is never closed", line_);
      if (!skip('"')) break;
      text += '"';
    }
    if (!trimmed(takeUntil(stops_)).empty()) {
      invalid("line {}: text follows a closing quote; write a quote inside quotes as \"\"", line_);
    }
    line_ += static_cast<int>(std::ranges::count(text, '\n'));
    return std::string(trimmed(text));
  }

  std::string_view rest_;
  std::string stops_;
  int line_;
};

}  // namespace

std::string normalizeText(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    const std::optional<std::string> text = recode(bytes, "UTF-16", "UTF-8");
    if (!text) invalid("the file starts as UTF-16, but is not");
    return normalizeText(*text);
  }
  if (constexpr std::string_view mark = "\ufeff"; bytes.starts_with(mark)) bytes.remove_prefix(mark.size());
  if (bytes.find('\0') != std::string_view::npos) invalid("this is not a text file; save it as CSV in UTF-8");
  std::string text;
  char previous = 0;
  for (const char c : bytes) {
    if (c != '\n' || previous != '\r') text += c == '\r' ? '\n' : c;
    previous = c;
  }
  return text;
}

std::vector<CsvRow> parseCsv(std::string_view text, char separator, int firstLine) {
  std::vector<CsvRow> rows;
  for (Parser parser(text, separator, firstLine); !parser.done();) {
    CsvRow row = parser.row();
    const bool isComment = row.cells.size() == 1 && row.cells[0].starts_with('#');
    if (!row.cells.empty() && !isComment) rows.push_back(std::move(row));
  }
  return rows;
}

std::string csvLine(std::span<const std::string> cells) {
  std::string line;
  for (const std::string& cell : cells) {
    if (&cell != cells.data()) line += ',';
    if (cell.find_first_of(",\"\n") == std::string::npos) {
      line += cell;
      continue;
    }
    line += '"';
    for (const char c : cell) line.append(c == '"' ? 2 : 1, c);
    line += '"';
  }
  return line + '\n';
}

}  // namespace ingot::memory

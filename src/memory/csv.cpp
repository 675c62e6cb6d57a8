#include "memory/csv.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include <csv.h>
#include <utf8.h>

#include "support/byte_order.h"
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

/// A spreadsheet computes such a cell unless an apostrophe comes first. Apostrophes are looked past, so that adding one
/// can be undone.
bool looksLikeFormula(std::string_view cell) {
  const bool isNegativeNumber =
      cell.size() > 1 && cell.starts_with('-') && cell.find_first_not_of("0123456789.", 1) == cell.npos;
  const size_t first = cell.find_first_not_of('\'');
  return !isNegativeNumber && first != cell.npos && first == cell.find_first_of("=+-@\n");
}

/// Receives what libcsv finds.
struct RowCollector {
  int line;
  CsvRow row{line};
  std::vector<CsvRow> rows;

  static void addCell(void* text, size_t size, void* collector) {
    std::string_view cell = trimmed({static_cast<const char*>(text), size});
    if (cell.starts_with('\'') && looksLikeFormula(cell)) cell.remove_prefix(1);
    static_cast<RowCollector*>(collector)->row.cells.emplace_back(cell);
  }

  static void endRow(int /*terminator*/, void* collector) {
    RowCollector& self = *static_cast<RowCollector*>(collector);
    CsvRow row = std::exchange(self.row, {self.line + 1});
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    const bool isComment = row.cells.size() == 1 && row.cells[0].starts_with('#');
    if (!row.cells.empty() && !isComment) self.rows.push_back(std::move(row));
  }
};

std::string fromUtf16(std::string_view bytes) try {
  std::u16string units(bytes.size() / 2, 0);
  std::memcpy(units.data(), bytes.data(), 2 * units.size());
  if (units[0] != u'\ufeff') swapByteOrder(std::as_writable_bytes(std::span(units)), 2);
  if (bytes.size() % 2 != 0) throw utf8::not_enough_room();
  return utf8::utf16to8(units);
} catch (const utf8::exception&) {
  invalid("the file starts as UTF-16, but is not");
}

}  // namespace

std::string normalizeText(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) return normalizeText(fromUtf16(bytes));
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
  csv_parser parser{};
  csv_init(&parser, 0);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> cleanUp(&parser, csv_free);
  csv_set_delim(&parser, separator);
  RowCollector found{firstLine};
  for (const char& c : text) {
    // A quote inside a plain cell is text, as in 5" wide.
    csv_set_opts(&parser, CSV_REPALL_NL | (parser.quoted ? CSV_STRICT : 0));
    if (csv_parse(&parser, &c, 1, RowCollector::addCell, RowCollector::endRow, &found) != 1) {
      invalid("line {}: text follows a closing quote; write a quote inside quotes as \"\"", found.line);
    }
    found.line += c == '\n' ? 1 : 0;
  }
  csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
  if (csv_fini(&parser, RowCollector::addCell, RowCollector::endRow, &found) != 0) {
    invalid("line {}: a quote is never closed", found.row.line);
  }
  return std::move(found.rows);
}

std::string csvLine(std::span<const std::string> cells) {
  std::string line;
  for (const std::string& cell : cells) {
    if (&cell != cells.data()) line += ',';
    const std::string text = looksLikeFormula(cell) ? '\'' + cell : cell;
    std::string quoted(2 * text.size() + 2, 0);
    quoted.resize(csv_write(quoted.data(), quoted.size(), text.data(), text.size()));
    // Some spreadsheets split at any of these.
    line += text.find_first_of(",;\t\"\n") == std::string::npos ? text : quoted;
  }
  return line + '\n';
}

}  // namespace ingot::memory

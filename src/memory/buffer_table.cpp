#include "ingot/buffer_table.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "memory/csv.h"
#include "memory/validate.h"
#include "support/error.h"
#include "support/guard.h"

namespace ingot {
namespace {

constexpr std::array<std::string_view, 4> neededColumns = {"id", "lower", "upper", "size"};
constexpr std::array<std::string_view, 3> otherKnownColumns = {"alignment", "offset", "evicted"};

bool isKnown(std::string_view name) {
  return std::ranges::count(neededColumns, name) + std::ranges::count(otherKnownColumns, name) > 0;
}

std::string lowerCase(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

/// Those that Ingot knows are put in lower case.
std::vector<std::string> columnNames(std::vector<std::string> cells) {
  for (std::string& cell : cells) {
    if (isKnown(lowerCase(cell))) cell = lowerCase(cell);
  }
  return cells;
}

/// Nothing, if the line is not CSV: a title may hold a stray quote.
std::vector<std::string> columnNamesOn(std::string_view line, char separator) {
  try {
    const std::vector<CsvRow> rows = memory::parseCsv(line, separator, 1);
    return rows.empty() ? std::vector<std::string>() : columnNames(rows[0].cells);
  } catch (const Error&) {
    return {};
  }
}

/// The rows from the header on. That is the first line with all the needed columns, and it settles the separator.
std::vector<CsvRow> rowsFromHeader(std::string_view text) {
  std::string complaint = "no line is a header";
  size_t fewestMissing = neededColumns.size();
  for (int line = 1; !text.empty(); ++line) {
    const std::string_view first = text.substr(0, text.find('\n'));
    for (const char separator : {',', ';', '\t', '|'}) {
      const std::vector<std::string> names = columnNamesOn(first, separator);
      std::vector<std::string_view> missing(neededColumns.begin(), neededColumns.end());
      std::erase_if(missing, [&](std::string_view name) { return std::ranges::count(names, name) > 0; });
      if (missing.empty()) return memory::parseCsv(text, separator, line);
      if (missing.size() < fewestMissing) {
        fewestMissing = missing.size();
        complaint = fmt::format("line {}: the header has no column '{}'", line, missing[0]);
      }
    }
    text.remove_prefix(std::min(first.size() + 1, text.size()));
  }
  invalid("{}; it needs id, lower, upper and size, separated by commas, semicolons or tabs", complaint);
}

/// Decimal or hexadecimal. A spreadsheet's "64.0" or "64,00" is 64, but "64.000" could be 64 or 64000.
int64_t parseNumber(std::string_view column, std::string_view cell) {
  if (cell.empty()) invalid("the {} is missing", column);
  std::string_view digits = cell;
  int base = 10;
  if (digits.size() > 1 && digits[0] == '+' && digits[1] != '-') digits.remove_prefix(1);
  if (digits.size() > 2 && (digits.starts_with("0x") || digits.starts_with("0X")) && digits[2] != '-') {
    digits.remove_prefix(2);
    base = 16;
  }
  for (std::string_view zeros : {".0", ".00", ",0", ",00"}) {
    if (!digits.ends_with(zeros)) continue;
    digits.remove_suffix(zeros.size());
    break;
  }
  int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  if (error == std::errc::result_out_of_range) invalid("the {} {} is too large", column, cell);
  if (error != std::errc() || end != digits.data() + digits.size()) {
    invalid("the {} '{}' is not a whole number; write it in plain digits, without separators or a unit", column, cell);
  }
  return value;
}

size_t indexOf(const BufferTable& table, std::string_view column) {
  return std::ranges::find(table.columns, column) - table.columns.begin();
}

/// Also rewrites the row's numbers in plain digits.
LiveBuffer readBuffer(const BufferTable& table, std::vector<std::string>& cells) {
  const auto number = [&](std::string_view column) {
    std::string& cell = cells[indexOf(table, column)];
    const int64_t value = parseNumber(column, cell);
    cell = std::to_string(value);
    return value;
  };
  LiveBuffer buffer{number("lower"), number("upper"), number("size")};
  if (const size_t column = indexOf(table, "alignment"); column < cells.size() && !cells[column].empty()) {
    buffer.alignment = number("alignment");
  }
  memory::validate(buffer);
  return buffer;
}

/// A spreadsheet's last row may add up the others, and would pass for one more buffer.
void rejectTotals(const BufferTable& table) {
  if (table.buffers.size() < 3) return;
  const std::string id = lowerCase(table.ids.back());
  if (id.find("total") == std::string::npos && !id.starts_with("sum")) return;
  int64_t rest = table.buffers.back().size;
  for (size_t i = 0; i + 1 < table.buffers.size() && rest >= 0; ++i) rest -= table.buffers[i].size;
  if (rest != 0) return;
  invalid("line {}: '{}' looks like a row of totals; delete it, or give it another id if it is a buffer",
          table.rows.back().line, table.ids.back());
}

}  // namespace

BufferTable readBufferTable(std::string_view bytes) try {
  std::vector<CsvRow> rows = rowsFromHeader(memory::normalizeText(bytes));
  BufferTable table{.columns = columnNames(rows[0].cells)};
  for (const std::string& name : table.columns) {
    if (isKnown(name) && std::ranges::count(table.columns, name) > 1) {
      invalid("line {}: the header has two columns '{}'", rows[0].line, name);
    }
  }
  std::map<std::string, int> lineOfId;
  for (CsvRow& row : std::span(rows).subspan(1)) {
    withContext(fmt::format("line {}", row.line), [&] {
      if (row.cells.size() > table.columns.size()) {
        invalid("there are {} cells, but the header has {}", row.cells.size(), table.columns.size());
      }
      row.cells.resize(table.columns.size());
      const std::string& id = table.ids.emplace_back(row.cells[indexOf(table, "id")]);
      if (id.empty()) invalid("the id is missing");
      table.buffers.push_back(readBuffer(table, row.cells));
      if (const auto [earlier, isNew] = lineOfId.emplace(id, row.line); !isNew) {
        invalid("the id '{}' is also on line {}", id, earlier->second);
      }
    });
    table.rows.push_back(std::move(row));
  }
  rejectTotals(table);
  return table;
} catch (const std::exception&) {
  rethrowAsError();
}

void BufferTable::setColumn(const std::string& name, const std::vector<std::string>& cells) {
  if (cells.size() != rows.size()) usageError("{} cells cannot fill a column of {} rows", cells.size(), rows.size());
  const size_t column = indexOf(*this, name);
  if (column == columns.size()) columns.push_back(name);
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i].cells.resize(columns.size());
    rows[i].cells[column] = cells[i];
  }
}

std::string BufferTable::toCsv() const try {
  std::string text = memory::csvLine(columns);
  for (const CsvRow& row : rows) text += memory::csvLine(row.cells);
  return text;
} catch (const std::exception&) {
  rethrowAsError();
}

}  // namespace ingot

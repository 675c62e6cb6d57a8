#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::memory {

struct CsvRow {
  int line = 0;  ///< Where it starts, from 1.
  /// Without their quotes and the spaces around them, and without the empty ones at the end.
  std::vector<std::string> cells;
};

/// A file's bytes as UTF-8 without a byte-order mark, and with plain line feeds.
std::string normalizeText(std::string_view bytes);

/// Leaves out the rows that are empty, or only a comment that starts with '#'. The text starts on `firstLine`.
std::vector<CsvRow> parseCsv(std::string_view text, char separator, int firstLine);

/// With commas, quotes where they are needed, and a line feed.
std::string csvLine(std::span<const std::string> cells);

}  // namespace ingot::memory

#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/buffer_table.h"

namespace ingot::memory {

/// A file's bytes as UTF-8 without a byte-order mark, and with plain line feeds.
std::string normalizeText(std::string_view bytes);

/// Leaves out empty cells at a row's end, and the rows that are empty or only a comment that starts with '#'. The text
/// starts on `firstLine`.
std::vector<CsvRow> parseCsv(std::string_view text, char separator, int firstLine);

/// With commas, quotes where they are needed, and a line feed. What a spreadsheet would take for a formula gets an
/// apostrophe in front, which `parseCsv` takes off.
std::string csvLine(std::span<const std::string> cells);

}  // namespace ingot::memory

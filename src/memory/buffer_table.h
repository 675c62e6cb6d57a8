// The CSV files of `ingot plan`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ingot/offset_planner.h"
#include "memory/csv.h"

namespace ingot::memory {

/// `rows`, `ids` and `buffers` run in parallel.
struct BufferTable {
  std::vector<std::string> columns;
  std::vector<CsvRow> rows;
  std::vector<std::string> ids;
  std::vector<LiveBuffer> buffers;

  /// Replaces the column of that name, or adds it.
  void setColumn(const std::string& name, const std::vector<std::string>& cells);
  std::string toCsv() const;
};

/// Needs the columns `id`, `lower`, `upper` and `size`, reads `alignment` if it is there, and keeps any others.
BufferTable readBufferTable(std::string_view bytes);

}  // namespace ingot::memory

// The files of `ingot plan`: buffers as CSV, and their placement as SVG.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/offset_planner.h"

namespace ingot {

struct CsvRow {
  int line = 0;  ///< Where it starts, from 1.
  /// Without their quotes and the spaces around them.
  std::vector<std::string> cells;
};

/// `rows`, `ids` and `buffers` run in parallel.
struct BufferTable {
  std::vector<std::string> columns;
  std::vector<CsvRow> rows;
  std::vector<std::string> ids;
  std::vector<LiveBuffer> buffers;

  /// Replaces the column of that name, or adds it. There is a cell for each row.
  void setColumn(const std::string& name, const std::vector<std::string>& cells);
  std::string toCsv() const;
};

/// Needs the columns `id`, `lower`, `upper` and `size`, reads `alignment` if it is there, and keeps any others.
BufferTable readBufferTable(std::string_view bytes);

struct Drawing {
  std::string title;
  /// These three run in parallel. A name may hold any bytes.
  std::span<const LiveBuffer> buffers;
  std::span<const int64_t> offsets;
  std::span<const std::string> names;
  int64_t height = 0;
  int64_t lowerBound = 0;
};

/// An SVG image with time to the right and addresses upwards. Pointing at a buffer shows its details.
std::string toSvg(const Drawing& drawing);

}  // namespace ingot

// What the commands' output has in common.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cli/terminal.h"
#include "ingot/array.h"
#include "ingot/compile.h"

namespace ingot::cli {

/// "2,656,768"
std::string grouped(int64_t number);
/// "int8[1, 49, 10, 1]"
std::string typeText(const std::string& dtype, const std::vector<int64_t>& shape);
/// Such as "PartitionedCall:0 (scores)".
std::string bothNames(const std::string& name, const std::string& signatureName);
/// Such as "labels 'cat', 'dog'".
std::string labelsText(const std::vector<std::string>& labels);

int64_t elementsOf(const Array& array);

class Table {
 public:
  /// One letter a column: 'l' or 'r' for its alignment, or 'k' for keys, which stand out on the left.
  explicit Table(std::string_view alignments) : alignments_(alignments) {}

  void add(std::vector<std::string> row, Style style = Style::Plain);
  void print() const;

 private:
  struct Row {
    std::vector<std::string> cells;
    Style style;
  };

  std::string alignments_;
  std::vector<Row> rows_;
};

/// One row of two columns for each input, output and state.
void addTensors(Table& table, const ModelInfo& model);
/// To standard error.
void printNotes(const ModelInfo& model);

}  // namespace ingot::cli

// What the commands' output has in common.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/compile.h"

namespace ingot::cli {

/// With control characters escaped, so that a model's text cannot drive the terminal.
std::string printable(std::string_view text, bool keepNewlines = false);
/// "2,656,768"
std::string grouped(int64_t number);
/// "int8[1, 49, 10, 1]"
std::string typeText(const std::string& dtype, const std::vector<int64_t>& shape);

class Table {
 public:
  /// One letter a column: 'l' or 'r' for its alignment.
  explicit Table(std::string_view alignments) : alignments_(alignments) {}

  void add(std::vector<std::string> row);
  void print() const;

 private:
  std::string alignments_;
  std::vector<std::vector<std::string>> rows_;
};

/// One row of two columns for each input, output and state.
void addTensors(Table& table, const ModelInfo& model);
/// To standard error.
void printNotes(const ModelInfo& model);

}  // namespace ingot::cli

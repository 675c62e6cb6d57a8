#include "cli/print.h"

#include <algorithm>

#include <fmt/format.h>

namespace ingot::cli {

std::string printable(std::string_view text, bool keepNewlines) {
  std::string safe;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool isControl = c == '\n' ? !keepNewlines : byte < ' ' || byte == 0x7F;
    safe += isControl ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return safe;
}

std::string grouped(int64_t number) {
  std::string text = std::to_string(number);
  for (int64_t at = std::ssize(text) - 3; at > (number < 0 ? 1 : 0); at -= 3) text.insert(at, ",");
  return text;
}

std::string typeText(const std::string& dtype, const std::vector<int64_t>& shape) {
  return fmt::format("{}[{}]", dtype, fmt::join(shape, ", "));
}

void Table::add(std::vector<std::string> row) {
  row.resize(alignments_.size());
  for (std::string& cell : row) cell = printable(cell);
  rows_.push_back(std::move(row));
}

void Table::print() const {
  std::vector<size_t> widths(alignments_.size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      line += (alignments_[i] == 'r' ? padding + row[i] : row[i] + padding) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    fmt::print("{}\n", line);
  }
}

void addTensors(Table& table, const ModelInfo& model) {
  const auto add = [&](const char* role, const std::vector<TensorInfo>& tensors) {
    for (const TensorInfo& tensor : tensors) {
      std::string text = fmt::format("{}: {}", tensor.name, typeText(tensor.dtype, tensor.shape));
      if (tensor.scale) text += fmt::format(", scale {:.7g}, zero point {}", *tensor.scale, tensor.zeroPoint);
      table.add({role, text});
    }
  };
  add("input", model.inputs);
  add("output", model.outputs);
  add("state", model.states);
}

void printNotes(const ModelInfo& model) {
  for (const std::string& note : model.notes) fmt::print(stderr, "ingot: note: {}\n", printable(note));
}

}  // namespace ingot::cli

#include "cli/print.h"

#include <algorithm>
#include <numeric>
#include <span>

#include <fmt/format.h>

#include "cli/messages.h"

namespace ingot::cli {

std::string grouped(int64_t number) {
  std::string text = std::to_string(number);
  for (int64_t at = std::ssize(text) - 3; at > (number < 0 ? 1 : 0); at -= 3) text.insert(at, ",");
  return text;
}

std::string typeText(const std::string& dtype, const std::vector<int64_t>& shape) {
  return fmt::format("{}[{}]", dtype, fmt::join(shape, ", "));
}

std::string labelsText(const std::vector<std::string>& labels) {
  constexpr size_t mostShown = 12;
  const std::span shown(labels.data(), std::min(labels.size(), mostShown));
  return fmt::format("labels '{}'{}", fmt::join(shown, "', '"),
                     labels.size() > mostShown ? fmt::format(" and {} more", labels.size() - mostShown) : "");
}

std::string bothNames(const std::string& name, const std::string& signatureName) {
  return signatureName.empty() || signatureName == name ? name : fmt::format("{} ({})", name, signatureName);
}

int64_t elementsOf(const Array& array) {
  return std::reduce(array.shape.begin(), array.shape.end(), int64_t{1}, std::multiplies());
}

void Table::add(std::vector<std::string> row, Style style) {
  row.resize(alignments_.size());
  for (std::string& cell : row) cell = printable(cell);
  rows_.push_back({std::move(row), style});
}

void Table::print() const {
  std::vector<size_t> widths(alignments_.size());
  for (const Row& row : rows_) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], lengthOf(row.cells[i]));
  }
  for (const Row& row : rows_) {
    std::string line;
    for (size_t i = 0; i < widths.size(); ++i) {
      const std::string padding(widths[i] - lengthOf(row.cells[i]), ' ');
      const std::string cell = styled(row.cells[i], alignments_[i] == 'k' ? Style::Accent : Style::Plain);
      line += (alignments_[i] == 'r' ? padding + cell : cell + padding) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    fmt::print("{}\n", styled(line, row.style));
  }
}

void addTensors(Table& table, const ModelInfo& model) {
  const auto add = [&](const char* role, const std::vector<TensorInfo>& tensors) {
    for (const TensorInfo& tensor : tensors) {
      std::string text =
          fmt::format("{}: {}{}", bothNames(tensor.name, tensor.signatureName), tensor.dtype, shapeText(tensor));
      if (tensor.scale) text += fmt::format(", scale {:.7g}, zero point {}", *tensor.scale, tensor.zeroPoint);
      if (!tensor.labels.empty()) text += ", " + labelsText(tensor.labels);
      if (const std::optional<Streaming>& streaming = tensor.streaming) {
        if (streaming->axis) text += fmt::format(", streamed along axis {}", *streaming->axis);
        if (streaming->delay > 0) text += fmt::format(", delay {}", streaming->delay);
        if (streaming->window > 0) text += fmt::format(", of the newest {} samples", streaming->window);
      }
      table.add({role, text});
    }
  };
  add("input", model.inputs);
  add("output", model.outputs);
  add("state", model.states);
}

void printNotes(const ModelInfo& model) {
  for (const std::string& note : model.notes) printNote(note);
}

}  // namespace ingot::cli

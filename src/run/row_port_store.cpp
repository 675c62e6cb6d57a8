#include "run/row_port_store.h"

#include <algorithm>
#include <cstring>

#include "run/driver/row_ports.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot {
namespace {

/// Visits the runs of bytes that adjoin both in the dense tensor and in its rows, with their offsets in each.
template <typename Visit>
void forEachRun(const Placeholder& port, const Visit& visit) {
  const Shape& shape = port.type.shape;
  const int64_t outer = elementCount(Shape(shape.begin(), shape.begin() + port.rows->axis));
  const int64_t rows = shape[port.rows->axis];
  const int64_t bytes = port.type.bytes() / (outer * rows);
  for (int64_t i = 0; i < outer; ++i) {
    for (int64_t row = 0; row < rows; ++row) visit((i * rows + row) * bytes, (row * outer + i) * bytes, bytes);
  }
}

}  // namespace

RowPortStore::RowPortStore(const Program& program) {
  const auto add = [&](const Placeholder& port, size_t position) {
    if (!port.rows) return;
    const int64_t rows = port.type.shape[port.rows->axis];
    slots_.resize(std::max(slots_.size(), position + 1));
    slots_[position] = {.rows = rows, .rowBytes = port.type.bytes() / rows};
  };
  for (size_t i = 0; i < program.inputs.size(); ++i) add(program.inputs[i], 2 * i);
  for (size_t i = 0; i < program.outputs.size(); ++i) add(program.outputs[i], 2 * i + 1);
  bytes_ = std::ssize(slots_) * int64_t{sizeof(RowPort)};
  for (Slot& slot : slots_) {
    slot.offset = bytes_;
    bytes_ += roundUp(slot.rows * slot.rowBytes, 8);
  }
  if (bytes_ > INT32_MAX) unsupported("the ports that go by rows are too large to run here");
}

RowPort* RowPortStore::table() const { return reinterpret_cast<RowPort*>(block_.data()); }

void RowPortStore::rewind() const {
  RowPort* port = table();
  for (const auto& [offset, rows, rowBytes] : slots_) {
    *port++ = {static_cast<uint32_t>(offset), static_cast<uint32_t>(rowBytes), static_cast<uint32_t>(rows), 0};
  }
}

void RowPortStore::put(const Placeholder& input, const Tensor& values) const {
  std::byte* rows = block_.data() + slots_[2 * input.rows->index].offset;
  forEachRun(input, [&](int64_t dense, int64_t inRows, int64_t bytes) {
    std::memcpy(rows + inRows, values.data().data() + dense, bytes);
  });
}

Tensor RowPortStore::take(const Placeholder& output) const {
  const std::byte* rows = block_.data() + slots_[2 * output.rows->index + 1].offset;
  std::vector<std::byte> values(output.type.bytes());
  forEachRun(output,
             [&](int64_t dense, int64_t inRows, int64_t bytes) { std::memcpy(&values[dense], rows + inRows, bytes); });
  return {output.type, SharedBytes(std::move(values))};
}

void RowPortStore::check(bool finished) const {
  for (const RowPort& port : std::span(table(), slots_.size())) {
    ensure(finished ? port.next == port.rows : port.next <= port.rows,
           "the generated code did not move each row of a port once, in order");
  }
}

}  // namespace ingot

#include "api/true_lengths.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "graph/reference/reference.h"
#include "graph/valid_part.h"
#include "support/error.h"

namespace ingot {
namespace {

bool isLengthOfAny(const TensorInfo& port, std::span<const TensorInfo> ports) {
  return std::ranges::any_of(ports, [&](const TensorInfo& other) {
    return std::ranges::count(other.varying, port.name, &VaryingAxis::length) > 0;
  });
}

void checkExtents(const TensorInfo& port, const Tensor& x) {
  if (nameOf(x.dtype()) == port.dtype && allowsShape(port, x.shape())) return;
  invalid("the input '{}' must be {}{}, not {}", port.name, port.dtype, shapeText(port), toString(x.type()));
}

/// NaN, or an index that is out of range.
Tensor withGarbageUpTo(const Tensor& x, const Shape& shape) {
  const uint64_t bits = x.dtype() == DType::Bool ? 1 : ~uint64_t{0} >> (65 - 8 * sizeOf(x.dtype()));
  const op::Pad pad{Dims(shape.size(), 0), {}, Scalar::ofBits(x.dtype(), bits)};
  return x.shape() == shape ? x : reference::pad(x, pad, shape);
}

}  // namespace

std::string shapeText(const TensorInfo& tensor) {
  std::vector<std::string> extents;
  for (const int64_t extent : tensor.shape) extents.push_back(std::to_string(extent));
  for (const VaryingAxis& varying : tensor.varying) extents[varying.axis].insert(0, fmt::format("{}..", varying.least));
  return fmt::format("[{}]", fmt::join(extents, ", "));
}

bool allowsShape(const TensorInfo& port, const Shape& shape) {
  std::vector<LengthRange> ranges;
  for (const int64_t extent : port.shape) ranges.push_back({extent, extent});
  for (const VaryingAxis& varying : port.varying) ranges[varying.axis].least = varying.least;
  const auto holds = [](LengthRange range, int64_t extent) { return extent >= range.least && extent <= range.most; };
  return std::ranges::equal(ranges, shape, holds);
}

std::vector<TensorInfo> withoutLengths(std::vector<TensorInfo> ports) {
  const std::vector<TensorInfo> all = ports;
  std::erase_if(ports, [&](const TensorInfo& port) { return isLengthOfAny(port, all); });
  return ports;
}

std::vector<Tensor> withLargestShapes(std::span<const TensorInfo> ports, std::span<const Tensor> given) {
  const auto count = std::ranges::count_if(ports, [&](const TensorInfo& port) { return !isLengthOfAny(port, ports); });
  if (std::ssize(given) != count) invalid("the model takes {} inputs, not {}", count, given.size());
  std::vector<Tensor> tensors(ports.size());
  // With the input that has said so first.
  std::map<std::string, std::pair<int64_t, std::string>> lengths;
  auto x = given.begin();
  for (size_t i = 0; i < ports.size(); ++i) {
    if (isLengthOfAny(ports[i], ports)) continue;
    if (!ports[i].varying.empty()) checkExtents(ports[i], *x);
    for (const VaryingAxis& varying : ports[i].varying) {
      const int64_t extent = x->shape()[varying.axis];
      const auto& [known, source] = lengths.try_emplace(varying.length, extent, ports[i].name).first->second;
      if (known != extent)
        invalid("the length '{}' is {} in the input '{}', but {} in '{}'", varying.length, known, source, extent,
                ports[i].name);
    }
    tensors[i] = ports[i].varying.empty() ? *x : withGarbageUpTo(*x, ports[i].shape);
    ++x;
  }
  for (size_t i = 0; i < ports.size(); ++i) {
    const auto length = lengths.find(ports[i].name);
    if (length != lengths.end()) tensors[i] = Tensor::filled({}, Scalar::ofInteger(DType::I32, length->second.first));
  }
  return tensors;
}

std::vector<Tensor> withTrueShapes(std::span<const TensorInfo> ports, std::span<const Tensor> all) {
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (!isLengthOfAny(ports[i], ports)) tensors.push_back(validPart(all[i], ports, i, all));
  }
  return tensors;
}

}  // namespace ingot

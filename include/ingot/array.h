#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "ingot/error.h"

namespace ingot {

/// A dense row-major tensor in the host's byte order.
struct Array {
  std::string dtype;  ///< NumPy's name, such as "float32".
  std::vector<int64_t> shape;
  std::vector<std::byte> data;
};

/// The same values as another element type. Floats may round; any other change of a value is refused.
Array convert(const Array& array, const std::string& dtype);
/// The element at a row-major position, as the shortest text that reads back the same.
std::string elementText(const Array& array, int64_t position);

/// NumPy's .npy format, in either byte order and either axis order.
Array decodeNpy(std::span<const std::byte> file);
std::vector<std::byte> encodeNpy(const Array& array);

}  // namespace ingot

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

/// NumPy's .npz format: a zip archive of .npy files, stored or deflated. It borrows the file's bytes.
class NpzArchive {
 public:
  explicit NpzArchive(std::span<const std::byte> file);

  /// In the archive's order, without ".npy".
  const std::vector<std::string>& names() const { return names_; }
  /// A member that would unpack to more than `mostBytes` is refused before any memory is taken for it.
  Array read(size_t member, int64_t mostBytes = int64_t{1} << 31) const;

 private:
  std::span<const std::byte> file_;
  std::vector<std::string> names_;
};

enum class ArrayFormat : uint8_t { Npy, Npz, Raw };

/// By the first bytes.
ArrayFormat arrayFormatOf(std::span<const std::byte> file);

}  // namespace ingot

// Arrays that are read a part at a time, however large their files are.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "graph/types.h"
#include "ingot/array.h"

namespace ingot {

/// Bytes that can be read anywhere.
struct ByteSource {
  uint64_t size = 0;
  /// All of `to` lies within the size.
  std::function<void(uint64_t position, std::span<std::byte> to)> read;

  /// It borrows the bytes.
  static ByteSource of(std::span<const std::byte> bytes);
  static ByteSource ofFile(const std::filesystem::path& path);
};

/// Fills `to` with the next bytes, and gives their number, which is smaller only at the end.
using ByteStream = std::function<size_t(std::span<std::byte> to)>;
ByteStream streamOf(ByteSource source);

/// In the archive's order, without ".npy".
std::vector<std::string> npzNames(const ByteSource& archive);
/// A member that would unpack to more than `mostBytes` is refused. Its checksum is checked at its end.
ByteStream openNpzMember(const ByteSource& archive, size_t member, int64_t mostBytes = INT64_MAX);

class NpyStream {
 public:
  explicit NpyStream(ByteStream bytes);

  const TensorType& type() const { return type_; }
  /// The next elements, in row-major order.
  Array next(const Shape& shape);
  /// Refuses bytes that are left.
  void finish();

 private:
  void fill(std::span<std::byte> to);

  ByteStream bytes_;
  TensorType type_;
  bool swapsBytes_ = false;
};

}  // namespace ingot

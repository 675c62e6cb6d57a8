#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace ingot {

/// Immutable bytes that keep their owner, such as a mapped file, alive. Cheap to copy; not aligned.
class SharedBytes {
 public:
  SharedBytes() = default;
  SharedBytes(std::shared_ptr<const void> owner, std::span<const std::byte> bytes)
      : owner_(std::move(owner)), bytes_(bytes) {}
  explicit SharedBytes(std::vector<std::byte> bytes) {
    auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
    bytes_ = *owner;
    owner_ = std::move(owner);
  }

  std::span<const std::byte> span() const { return bytes_; }
  const std::byte* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size(); }

  /// `part` must lie within these bytes.
  SharedBytes share(std::span<const std::byte> part) const { return {owner_, part}; }

 private:
  std::shared_ptr<const void> owner_;
  std::span<const std::byte> bytes_;
};

}  // namespace ingot

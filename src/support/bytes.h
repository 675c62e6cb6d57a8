#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace ingot {

inline std::string_view asText(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline std::span<const std::byte> asBytes(std::string_view text) { return std::as_bytes(std::span(text)); }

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
  std::string_view text() const { return asText(bytes_); }
  const std::byte* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size(); }

  /// `part` must lie within these bytes.
  SharedBytes share(std::span<const std::byte> part) const { return {owner_, part}; }

 private:
  std::shared_ptr<const void> owner_;
  std::span<const std::byte> bytes_;
};

}  // namespace ingot

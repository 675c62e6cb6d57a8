#pragma once

#include <concepts>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <utility>
#include <vector>

namespace ingot {

/// An ONNX or TFLite model: a file, or a file's contents. Cheap to copy.
class ModelSource {
 public:
  template <std::convertible_to<std::filesystem::path> Path>
  ModelSource(const Path& file) : path_(file) {}  // NOLINT(google-explicit-constructor)

  /// `name` stands for the file's in messages, and gives the bundle's. Such a model cannot have external data.
  static ModelSource fromBytes(std::vector<std::byte> contents, const std::filesystem::path& name = "model") {
    ModelSource source(name);
    source.contents_ = std::make_shared<const std::vector<std::byte>>(std::move(contents));
    return source;
  }

  const std::filesystem::path& path() const { return path_; }
  /// Null for a file.
  const std::shared_ptr<const std::vector<std::byte>>& contents() const { return contents_; }

 private:
  std::filesystem::path path_;
  std::shared_ptr<const std::vector<std::byte>> contents_;
};

}  // namespace ingot

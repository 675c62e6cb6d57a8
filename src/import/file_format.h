// Tells a model's format from its content, and names the files that are mistaken for models.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "support/bytes.h"

namespace ingot {

enum class FileFormat : uint8_t { Onnx, Tflite };

/// Refuses any other file, and a `signature` for an ONNX model.
FileFormat formatOf(const SharedBytes& contents, const std::string& signature);

/// Refuses a folder that holds a TensorFlow SavedModel.
void refuseSavedModel(const std::filesystem::path& path);

}  // namespace ingot
